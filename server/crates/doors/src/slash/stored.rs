//! Finds the stored session that a command is about.

use pillion_engine::Session;
use pillion_engine::history::Summary;

use super::chat::Failure;

#[derive(Debug, thiserror::Error)]
#[error("There is no conversation yet.")]
struct NotStoredYet;

/// An open session as the history has it. It is stored from its first prompt on.
pub async fn summary(session: &Session) -> Result<Summary, Failure> {
    match session.services().history.find(session.id()).await {
        Err(pillion_engine::Error::NoSuchSession(_)) => Err(NotStoredYet.into()),
        found => Ok(found?),
    }
}
