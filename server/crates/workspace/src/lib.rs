//! The files as the agent sees them: the editor's buffers over the disk, with its own proposals in
//! place. Every edit goes through here, and so does every decision on one.

mod baseline;
mod buffers;
mod disk;
mod encoding;
mod error;
mod files;
mod landing;
mod paths;
mod review;
mod saving;
mod search;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

pub use buffers::{Buffers, Change, Cursor};
pub use disk::{read_text, write_text};
pub use encoding::decode;
pub use error::Error;
pub use files::{ClientFiles, View};
pub use landing::{Editor, EditorReply, Landed};
pub use paths::{expand_home, resolve};
pub use review::{Decided, Decision, FileChange, ReviewedFile};
pub use saving::Unsaved;
pub use search::{Found, Match, Query, compile_glob};

/// One session's view of a folder. Sessions share the editor's buffers, and each has its own review.
///
/// Every path given to it must come from `resolve`, so that one file has one name.
pub struct Workspace {
    root: PathBuf,
    buffers: Arc<Buffers>,
    client: Option<Arc<dyn ClientFiles>>,
    review: Mutex<BTreeMap<PathBuf, review::FileReview>>,
    /// Edits and decisions take turns, since each may wait on the editor.
    turnstile: tokio::sync::Mutex<()>,
}

impl Workspace {
    pub fn new(root: PathBuf, buffers: Arc<Buffers>, client: Option<Arc<dyn ClientFiles>>) -> Self {
        Self { root, buffers, client, review: Mutex::default(), turnstile: tokio::sync::Mutex::default() }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Whether somebody can decide on hunks. Without that, no review is kept.
    pub fn is_reviewed(&self) -> bool {
        self.buffers.editor.is_some()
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
