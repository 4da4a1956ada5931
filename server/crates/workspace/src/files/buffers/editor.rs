//! What the workspace asks of an editor that speaks LSP.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::future::BoxFuture;
use pillion_text::{Edit, Rope};

use super::symbols::{SymbolAnswers, SymbolRequest};

/// Tells apart the clients of one process. The default is no client's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClientId(u64);

impl ClientId {
    pub fn next() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

pub trait Editor: Send + Sync {
    /// Whether the editor can be asked to `apply` anything. If not, an open file is changed on disk, and only
    /// while its buffer has nothing unsaved.
    fn takes_edits(&self) -> bool;

    /// Asks for a batch to be applied to `text`, which is the document at `version`.
    fn apply(
        &self,
        path: &Path,
        version: i32,
        text: &Rope,
        batch: &[Edit],
    ) -> BoxFuture<'static, EditorReply>;

    /// Asks the editor to save a document, unless it has moved past `version`. `None` if it has no way to.
    fn save(&self, path: &Path, version: i32, may_format: bool) -> Option<BoxFuture<'static, SaveReply>>;

    /// Says that a document with unsaved typing now has all of `disk_text`'s changes too, so that saving it
    /// overwrites nothing.
    fn merged(&self, path: &Path, disk_text: &str);

    /// Says that a document is known by another spelling of its path from now on.
    fn respelled(&self, from: &Path, to: &Path);

    /// Tells the user of something in a document that they should look at.
    fn warn(&self, message: &str);

    /// Whether the editor passes questions on to its other language servers.
    fn has_language_servers(&self) -> bool;

    /// Dropping the future cancels the request.
    fn ask_language_servers(&self, request: SymbolRequest) -> BoxFuture<'static, SymbolAnswers>;
}

pub enum EditorReply {
    Applied,
    /// The editor says "applied", but it says that of a stale edit too.
    AppliedUnlessStale,
    Refused(String),
}

pub enum SaveReply {
    /// With the versions before and after the formatter's changes, if the editor says. Otherwise all that
    /// changed during the save is the formatter's.
    Saved(Option<(i32, i32)>),
    Failed(String),
}
