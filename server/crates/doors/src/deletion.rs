//! Deletes sessions, with the copies of their conversations that an editor was shown.

use pillion_engine::history::Summary;
use pillion_engine::{Hub, Services};

use crate::page_files::{self, StoredPages};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    History(#[from] pillion_engine::Error),
    #[error("The session is deleted, but its chat file is left. {0}")]
    ChatLeft(page_files::Error),
}

pub async fn delete(hub: &Hub, session: &Summary) -> Result<(), Error> {
    hub.close_if_idle(&session.id).await?;
    let shown = pages_showing(hub, session).await?;
    hub.history.delete(session).await?;
    clear(shown).await
}

/// Passes over any whose turn is running, and returns how many it deleted.
pub async fn prune(services: &Services, sessions: &[Summary]) -> Result<usize, Error> {
    let mut shown = Vec::new();
    for session in sessions {
        shown.extend(pages_showing(services, session).await?);
    }
    let count = services.history.prune(sessions).await?;
    clear(shown).await.map(|()| count)
}

/// The chat file does not say which session it shows, so that is told by the prompts in it.
async fn pages_showing(services: &Services, session: &Summary) -> Result<Vec<StoredPages>, Error> {
    let mut pages = StoredPages::of(services.settings_files.data_folder(), session.workspace.as_ref()).await;
    if pages.is_empty() {
        return Ok(pages);
    }
    let typed = services.history.typed_texts(&session.id).await?;
    let typed = typed.iter().filter_map(|text| text.trim().lines().next());
    // The chat shows a prompt as it was typed, and the history has it masked.
    let starts: Vec<_> = typed.map(|line| line.split('[').next().unwrap_or(line)).collect();
    pages.retain(|pages| pages.chat_has_any(&starts));
    Ok(pages)
}

async fn clear(shown: Vec<StoredPages>) -> Result<(), Error> {
    for pages in shown {
        pages.clear().await.map_err(Error::ChatLeft)?;
    }
    Ok(())
}
