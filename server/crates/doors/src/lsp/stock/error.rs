//! Why something that the user asked for has failed. The editor shows it as a message.

use crate::{page_files, slash};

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
    Hub(#[from] pillion_engine::Error),
    #[error(transparent)]
    Slash(#[from] slash::Error),
    #[error(transparent)]
    Session(#[from] pillion_engine::SessionError),
}
