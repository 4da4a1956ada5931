//! What a slash command may ask of the place where it was typed.

use std::path::Path;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use pillion_engine::{Services, Session};
use tokio_util::sync::CancellationToken;

/// Why a command failed: an error of the command's own module, or of the engine or the door that it called.
/// Doors only show it.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

/// The kind of interface that text was typed into. It decides which commands are offered.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Surface {
    /// The chat file, or a command, of an editor that has no plugin.
    StockChat,
    /// A plugin's chat. The plugin itself decides which session it shows.
    Plugin,
    /// An ACP editor, which has its own controls for sessions, approvals and cancelling.
    AcpEditor,
    /// `pillion exec`, which runs one turn and so takes only what stands for a prompt.
    Script,
}

impl Surface {
    pub fn is_chat(self) -> bool {
        matches!(self, Self::StockChat | Self::Plugin)
    }
}

/// The place where text is typed, and the sessions that can be reached from there.
pub trait Chat: Send + Sync {
    fn surface(&self) -> Surface;

    fn services(&self) -> &Services;

    /// The workspace whose stored sessions can be listed and resumed.
    fn folder(&self) -> &Path;

    /// The session that the user sees, if there is one yet.
    fn shown(&self) -> Option<Arc<Session>>;

    fn shown_or_new(&self) -> Result<Arc<Session>, Failure>;

    /// For a command about past turns. A chat that shows no session turns to the workspace's latest.
    fn shown_or_latest(&self) -> BoxFuture<'_, Result<Arc<Session>, Failure>> {
        Box::pin(async { self.shown_or_new() })
    }

    /// Every open session that a command typed here may be about.
    fn sessions(&self) -> Vec<Arc<Session>> {
        Vec::from_iter(self.shown())
    }

    /// The session that takes an inline edit of a file, or with `None` a further instruction for the last edit.
    fn session_for_edit(&self, _path: Option<&Path>) -> Result<Arc<Session>, Failure> {
        self.shown_or_new()
    }

    /// Logs in to an MCP server through a page that the client opens, or returns `None` if it opens none. The
    /// future gives what to tell the user, or `None` once it is cancelled.
    fn log_in_with_page<'a>(
        &'a self,
        _server: &'a str,
        _cancel: &'a CancellationToken,
    ) -> Option<BoxFuture<'a, Result<Option<String>, Failure>>> {
        None
    }
}

/// A chat in which everything is about one given session.
pub struct OneSession {
    pub session: Arc<Session>,
    pub surface: Surface,
}

impl Chat for OneSession {
    fn surface(&self) -> Surface {
        self.surface
    }

    fn services(&self) -> &Services {
        self.session.services()
    }

    fn folder(&self) -> &Path {
        self.session.workspace().root()
    }

    fn shown(&self) -> Option<Arc<Session>> {
        Some(self.session.clone())
    }

    fn shown_or_new(&self) -> Result<Arc<Session>, Failure> {
        Ok(self.session.clone())
    }
}
