//! Reads and writes pages on the pool of blocking threads.

use std::io;
use std::path::{Path, PathBuf};

use pillion_process::system::private;
use pillion_text::Rope;
use pillion_workspace::off_thread;
use pillion_workspace::read_text;

use super::chat_text::draft;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Lease(#[from] pillion_engine::Error),
    #[error("Cannot create {}: {source}.", .folder.display())]
    Create { folder: PathBuf, source: io::Error },
    #[error("Cannot write {}: {source}.", .page.display())]
    Write { page: PathBuf, source: io::Error },
    #[error("Cannot remove {}: {source}.", .page.display())]
    Remove { page: PathBuf, source: io::Error },
}

/// Writes all of the text or none, since the chat's file may hold the only copy of a draft.
pub async fn write(page: &Path, text: String) -> Result<(), Error> {
    let page = page.to_owned();
    off_thread(move || {
        private::replace(&page, text.as_bytes()).map_err(|source| Error::Write { page, source })
    })
    .await
}

/// A page that is missing or cannot be read counts as empty.
pub(super) async fn read(page: &Path) -> String {
    let page = page.to_owned();
    off_thread(move || read_text(&page).ok().flatten().unwrap_or_default()).await
}

/// The unsent message in a chat file.
pub async fn read_draft(chat: &Path) -> String {
    draft(&Rope::from(read(chat).await))
}

/// The paths in a folder, as far as it can be read. This blocks.
pub(super) fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

pub async fn exists(page: &Path) -> bool {
    let page = page.to_owned();
    off_thread(move || page.exists()).await
}
