//! The files as the agent sees them: the editor's buffers over the disk, with its own proposals in
//! place. Every edit goes through here, and so does every decision on one.

mod baseline;
mod buffers;
mod changes;
mod client;
mod commands;
mod credit;
mod decisions;
mod departed;
mod disk;
mod disk_reads;
mod draft;
mod error;
mod files;
mod folders;
mod formatter;
mod git;
mod index;
mod known_writes;
mod landing;
mod late;
mod ledger;
mod outside;
mod paths;
mod platform;
mod problems;
mod recovery;
mod review;
mod rewind;
mod saving;
mod search;
mod steps;
mod transaction;
mod watch;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

pub use buffers::{Buffers, Change, Cursor, Selection};
pub use changes::{Changed, Diff, FileChange, Way};
pub use client::ClientFiles;
pub use commands::{
    CommandChanges, Keeper, KeptFile, KeptFiles, LARGEST_KEPT_FILE, Scope, Witness, is_output_folder,
};
pub use decisions::{Decided, Decision, Decisions};
pub use disk::{EncodingRule, Encodings, Form, Format, Raw, decode, read_text, write_text};
pub use error::{Error, Failure};
pub use files::{Stamp, View};
pub use git::{git_output, git_output_for, work_tree};
pub use index::FileIndex;
pub use landing::{Editor, EditorReply, SaveReply};
pub use late::LateEdit;
pub use ledger::{Ledger, Records};
pub use outside::Refreshed;
use paths::is_behind_link;
pub use paths::{expand_home, path_as_text, path_from_text, path_outside, resolve, search_path_outside};
pub use problems::{Problem, Report, Reports};
pub use recovery::Undone;
pub use review::{Fate, Opaque, ReviewedFile};
pub use rewind::{FileRewind, Kept, TurnChanges};
pub use saving::{Saved, SavedBy, Unsaved};
pub use search::{Found, Match, Query, compile_glob};
pub use steps::{Cause, Step};
pub use transaction::Operation;
pub use watch::Noticed;

/// One session's view of a folder. Sessions share the editor's buffers, and each has its own review.
///
/// Every path given to it must come from `resolve`, so that one file has one name.
pub struct Workspace {
    root: PathBuf,
    buffers: Arc<Buffers>,
    client: Option<client::Client>,
    is_reviewed: AtomicBool,
    review: Mutex<BTreeMap<PathBuf, review::FileReview>>,
    /// Edits and decisions take turns, since each may wait on the editor.
    turnstile: tokio::sync::Mutex<()>,
    journal: Mutex<ledger::Journal>,
    commands: commands::Commands,
    made_folders: folders::MadeFolders,
    due_saves: saving::DueSaves,
    late_edits: Mutex<Vec<LateEdit>>,
    watch: watch::Watch,
}

impl Workspace {
    pub fn new(root: PathBuf, buffers: Arc<Buffers>, client: Option<Arc<dyn ClientFiles>>) -> Self {
        Self {
            root,
            is_reviewed: buffers.editor.is_some().into(),
            watch: watch::Watch::new(buffers.watcher.clone()),
            buffers,
            client: client.map(client::Client::new),
            review: Mutex::default(),
            turnstile: tokio::sync::Mutex::default(),
            journal: Mutex::default(),
            commands: commands::Commands::default(),
            made_folders: folders::MadeFolders::default(),
            due_saves: saving::DueSaves::default(),
            late_edits: Mutex::default(),
        }
    }

    /// The disk alone, with the review that an editor left pending.
    pub fn with_review(root: PathBuf) -> Self {
        Self { is_reviewed: true.into(), ..Self::new(root, Arc::default(), None) }
    }

    /// The same buffers and disk, with no review and no ACP client.
    fn without_review(&self) -> Self {
        Self { is_reviewed: false.into(), ..Self::new(self.root.clone(), self.buffers.clone(), None) }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn require_root(&self) -> Result<(), Error> {
        if self.root.is_dir() { Ok(()) } else { Err(Error::WorkspaceGone(self.root.clone())) }
    }

    /// Whether a change to the files is under way.
    pub fn is_changing(&self) -> bool {
        self.turnstile.try_lock().is_err()
    }

    pub fn buffers(&self) -> &Buffers {
        &self.buffers
    }

    /// Whether somebody can decide on hunks. Without that, no review is kept.
    pub fn is_reviewed(&self) -> bool {
        self.is_reviewed.load(Ordering::Relaxed)
    }

    /// Where no review is kept, keeps one until this is dropped.
    pub fn review_for_now(&self) -> impl Drop {
        struct Until<'a>(&'a Workspace);
        impl Drop for Until<'_> {
            fn drop(&mut self) {
                self.0.is_reviewed.store(false, Ordering::Relaxed);
                self.0.review.lock().clear();
            }
        }
        self.is_reviewed.store(true, Ordering::Relaxed);
        Until(self)
    }

    pub fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        resolve(&self.root.join(expand_home(path.as_ref())))
    }

    /// The path as people and models are shown it: relative if it is inside the workspace.
    pub fn name(&self, path: &Path) -> String {
        match path.strip_prefix(&self.root) {
            Ok(inside) if inside.as_os_str().is_empty() => ".".to_owned(),
            inside => inside.unwrap_or(path).to_string_lossy().into_owned(),
        }
    }
}

/// Runs disk work off the thread that serves the editor.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(value) => value,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and will drop this task.
        Err(_) => std::future::pending().await,
    }
}
