//! Finds out what the agent's commands do to the files, and makes hunks and steps of that.
//!
//! Before a command, the workspace makes sure that it could bring back every file that is not ignored.
//! While the command runs, its `Witness` is told of each write, where the sandbox can see them. Afterwards
//! a look compares the files, and gives each change its author.

mod displaced;
mod ignoring;
mod keeping;
mod look;
mod moved_in;
mod repository;
mod rewrites;
mod tree;
mod version;
mod witness;
mod writes;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::future::BoxFuture;

use self::displaced::Displaced;
pub use self::ignoring::is_output_folder;
pub use self::keeping::KeptFile;
use self::look::Look;
use self::rewrites::{Contents, Rewriter, Rewrites};
use self::witness::Shared;
pub use self::witness::Witness;
use crate::{Cause, Diff, Ledger, Workspace, blocking};

/// The bytes of a larger file are not kept.
pub const LARGEST_KEPT_FILE: u64 = crate::disk::MOST_BYTES;

/// Which files are watched.
#[derive(Clone)]
pub struct Scope {
    pub roots: Vec<PathBuf>,
    /// Picks the files and folders that must never be copied into the history.
    pub is_hidden: Arc<dyn Fn(&Path) -> bool + Send + Sync>,
    /// Of the files that git lacks, together.
    pub most_bytes: u64,
}

impl Scope {
    fn is_same(&self, other: &Self) -> bool {
        self.roots == other.roots && Arc::ptr_eq(&self.is_hidden, &other.is_hidden)
    }
}

/// Where the bytes of the files that git lacks are kept.
pub trait Keeper: Ledger {
    /// Stores all of it or nothing.
    fn keep<'a>(&'a self, update: KeptFiles) -> BoxFuture<'a, Result<(), String>>;
}

pub struct KeptFiles {
    /// All that was kept before is out of date.
    pub starts_anew: bool,
    pub added: Vec<KeptFile>,
    pub dropped: Vec<PathBuf>,
    /// A command runs or is about to, so after a kill any of the files may have changed.
    pub is_command_running: bool,
}

/// What a look has found of the commands' work.
#[derive(Default)]
pub struct CommandChanges {
    pub diffs: Vec<Diff>,
    /// These came while a command ran, and somebody else may have made them.
    pub unsure: Vec<Diff>,
    /// These have changed and cannot be taken back, since their bytes were not kept.
    pub not_kept: Vec<PathBuf>,
    /// These have only gone from one commit's text to another's.
    pub switched: Vec<PathBuf>,
    /// The workspace has more files, or more bytes outside of git, than are kept.
    pub is_too_large: bool,
    /// Why the changes, or the files' present bytes, could not be stored.
    pub unrecorded: Option<String>,
}

#[derive(Default)]
pub(crate) struct Commands {
    shared: Arc<Shared>,
    /// Held during a look.
    looking: tokio::sync::Mutex<Looking>,
}

#[derive(Default)]
struct Looking {
    /// The history has the tree's files. Until it has, there is nothing to compare with.
    is_kept: bool,
    /// The history says that a command is running.
    is_marked_running: bool,
    displaced: Displaced,
    /// When the last look began, in nanoseconds since 1970.
    last_look_at: i64,
}

impl Drop for Commands {
    fn drop(&mut self) {
        self.shared.stirred.notify_one();
    }
}

impl Workspace {
    /// For a process that the agent starts, which should come after `before_command`.
    pub fn witness(&self) -> Witness {
        Witness::new(self.commands.shared.clone(), self.buffers.known_writes.clone())
    }

    /// Resolves once a command has ended or finished a write, or the workspace is gone.
    pub fn commands_stirred(&self) -> impl Future<Output = ()> + Send + use<> {
        let shared = self.commands.shared.clone();
        async move { shared.stirred.notified().await }
    }

    /// Whether a change at or below this path may be a command's, and so is not to be taken for the user's.
    pub fn may_be_commands(&self, path: &Path) -> bool {
        let shared = &self.commands.shared;
        let is_written = shared.writes.lock().has_at_or_below(path);
        let activity = shared.activity.lock();
        let was_changed = activity
            .last_changed
            .range(path.to_owned()..)
            .next()
            .is_some_and(|first| first.starts_with(path));
        is_written || was_changed || activity.known_writes.is_some()
    }

    /// Makes sure that every file in the scope can be brought back. Returns what running commands have
    /// changed since the last look. If that has `unrecorded`, no command may start.
    pub async fn before_command(&self, scope: Scope, keeper: &dyn Keeper) -> CommandChanges {
        let mut looking = self.commands.looking.lock().await;
        self.look(&mut looking, Some(scope), true, keeper).await
    }

    /// Makes hunks and steps of what commands have changed since the last look. `is_attended` says that the
    /// user has been waiting for the agent meanwhile, and not working on with a server left running.
    pub async fn after_command(&self, is_attended: bool, keeper: &dyn Keeper) -> CommandChanges {
        let mut looking = self.commands.looking.lock().await;
        let shared = &self.commands.shared;
        let has_seen_writes = !shared.writes.lock().is_empty();
        if looking.is_kept && (has_seen_writes || shared.activity.lock().known_writes.is_some()) {
            return self.look(&mut looking, None, is_attended, keeper).await;
        }
        let unrecorded = self.keep_files(&mut looking, Look::default(), false, keeper).await.err();
        CommandChanges { unrecorded, ..CommandChanges::default() }
    }

    /// Lets go of all that is known of the files, unless a command runs. Returns whether it did.
    pub async fn stop_watching(&self) -> bool {
        let mut looking = self.commands.looking.lock().await;
        let shared = self.commands.shared.clone();
        if shared.activity.lock().running > 0 {
            return false;
        }
        *looking = Looking::default();
        blocking(move || drop(shared.tree.lock().take())).await;
        true
    }

    async fn look(
        &self,
        looking: &mut Looking,
        scope: Option<Scope>,
        is_attended: bool,
        keeper: &dyn Keeper,
    ) -> CommandChanges {
        // The editor's saves so far must be among the known writes.
        self.buffers.disk_reads.finished().await;
        let (shared, starts_anew, starts_command) =
            (self.commands.shared.clone(), !looking.is_kept, scope.is_some());
        let began_at = crate::disk::nanoseconds_now();
        let mut look = blocking(move || {
            if starts_anew {
                *shared.tree.lock() = None;
            }
            look::look(&shared, scope)
        })
        .await;
        let mut found = CommandChanges {
            is_too_large: look.is_partial || look.kept.is_over_budget,
            ..Default::default()
        };
        look.changes.retain(|changes| changes.were_seen || !self.is_being_saved(&changes.path));
        if !look.changes.is_empty() {
            let rewrites;
            (look, rewrites) = self.rewrites(looking, look, is_attended, keeper).await;
            (found.not_kept, found.switched) = (rewrites.not_kept, rewrites.switched);
            let _turn = self.turnstile.lock().await;
            for (path, of_file) in rewrites.files {
                let (first, last) = (&of_file[0], &of_file[of_file.len() - 1]);
                let list = if first.cause == Cause::Unsure { &mut found.unsure } else { &mut found.diffs };
                list.push(Diff { new: last.new.clone(), ..first.diff(&path) });
                self.credit(&path, of_file).await;
            }
            self.watch_reviewed_files();
            // Before the old bytes are let go.
            found.unrecorded = self.store_journal(keeper).await.err();
        }
        looking.last_look_at = began_at;
        match found.unrecorded {
            Some(_) => looking.is_kept = false,
            None => found.unrecorded = self.keep_files(looking, look, starts_command, keeper).await.err(),
        }
        found
    }

    /// Whether a file has just got the text that its buffer had already. The editor is about to report that save.
    fn is_being_saved(&self, path: &Path) -> bool {
        let Some((text, typed_at)) =
            self.buffers.open.lock().get(path).map(|buffer| (buffer.text.clone(), buffer.changed_at))
        else {
            return false;
        };
        let is_later =
            crate::platform::look_at(path).is_some_and(|found| typed_at < found.identity.changed_at);
        is_later
            && self.buffers.encodings.read_text(path).is_ok_and(|disk| disk.is_some_and(|disk| text == disk))
    }

    async fn rewrites(
        &self,
        looking: &mut Looking,
        look: Look,
        is_attended: bool,
        keeper: &dyn Keeper,
    ) -> (Look, Rewrites) {
        let just_read =
            look.kept.files.iter().map(|file| (file.hash.as_str().into(), file.raw.bytes.clone()));
        let mut contents: Contents = just_read.collect();
        for hash in rewrites::stored_hashes(&look) {
            // A content that cannot be read is named to the user as not kept.
            if !contents.contains_key(hash)
                && let Ok(Some(bytes)) = keeper.content(hash).await
            {
                contents.insert(hash.into(), bytes.into());
            }
        }
        // An LSP editor reports the user's saves, so any other change is the command's.
        let unseen_cause =
            if is_attended && self.buffers.editor.is_some() { Cause::Command } else { Cause::Unsure };
        let (encodings, mut displaced) =
            (self.buffers.encodings.clone(), std::mem::take(&mut looking.displaced));
        let last_look_at = looking.last_look_at;
        let (look, rewrites, displaced) = blocking(move || {
            let mut rewrites =
                Rewriter { contents, encodings, displaced: &mut displaced, unseen_cause }.rewrites(&look);
            moved_in::spare(&mut rewrites, &look, last_look_at);
            (look, rewrites, displaced)
        })
        .await;
        looking.displaced = displaced;
        (look, rewrites)
    }

    async fn keep_files(
        &self,
        looking: &mut Looking,
        look: Look,
        starts_command: bool,
        keeper: &dyn Keeper,
    ) -> Result<(), String> {
        let is_command_running = starts_command || self.commands.shared.activity.lock().running > 0;
        let (added, dropped) = (look.kept.files, look.dropped);
        let is_as_stored =
            added.is_empty() && dropped.is_empty() && is_command_running == looking.is_marked_running;
        let is_needed = if looking.is_kept { !is_as_stored } else { starts_command };
        if !is_needed {
            return Ok(());
        }
        let kept = keeper
            .keep(KeptFiles { starts_anew: !looking.is_kept, added, dropped, is_command_running })
            .await;
        (looking.is_kept, looking.is_marked_running) = (kept.is_ok(), is_command_running);
        kept
    }
}
