//! Why something that the user asked for has failed. The editor shows it as a message.

use crate::{page_files, slash};

type Cause = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("The chat is not open.")]
    ChatNotOpen,
    #[error("Cannot change the chat: {0}.")]
    ChatNotChanged(pillion_workspace::Error),
    #[error("Sent, but cannot clear the draft: {0}.")]
    DraftNotCleared(pillion_workspace::Error),
    #[error("This workspace has no earlier session.")]
    NoEarlierSession,
    #[error("Cancelled before it was sent.")]
    Cancelled,
    #[error("The editor has disconnected.")]
    Disconnected,
    #[error(transparent)]
    Page(#[from] page_files::Error),
    #[error(transparent)]
    Engine(#[from] pillion_engine::Error),
    #[error(transparent)]
    Slash(#[from] slash::Error),
    /// A session has refused an inline edit, a decision or a rewind.
    #[error(transparent)]
    Refused(Cause),
}

impl Error {
    pub fn refused(cause: impl Into<Cause>) -> Self {
        Self::Refused(cause.into())
    }
}
