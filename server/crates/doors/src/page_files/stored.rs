//! A workspace's pages as they lie on disk, whether or not an editor shows them now.

use std::path::{Path, PathBuf};

use pillion_config::folders::PAGES;
use pillion_workspace::off_thread;

use super::chat_text::DRAFT_HEADING;
use super::disk::{self, Error, entries};
use super::folder::{CHAT_FILE, folder_name};

/// The folder of one editor's pages.
pub struct StoredPages {
    folder: PathBuf,
    /// The text of its chat file when it was found.
    chat: String,
}

impl StoredPages {
    /// Finds a workspace's folders. It has one for each editor that it has been open in at the same time.
    pub async fn of(data_folder: &Path, workspace: &Path) -> Vec<Self> {
        let parent = data_folder.join(PAGES);
        let name = folder_name(workspace);
        let is_own = move |folder: &PathBuf| {
            folder.file_name().is_some_and(|own| own.to_string_lossy().starts_with(&name))
        };
        let mut found = Vec::new();
        for folder in off_thread(move || Vec::from_iter(entries(&parent).filter(is_own))).await {
            let chat = disk::read(&folder.join(CHAT_FILE)).await;
            found.push(Self { folder, chat });
        }
        found
    }

    pub fn chat_has_any(&self, parts: &[&str]) -> bool {
        parts.iter().any(|part| self.chat.contains(part))
    }

    /// Leaves only what the user has typed and not yet sent.
    pub async fn clear(self) -> Result<(), Error> {
        let chat = self.folder.join(CHAT_FILE);
        let unsent = disk::read_draft(&chat).await;
        disk::write(&chat, format!("{DRAFT_HEADING}\n{unsent}\n")).await?;
        let remove =
            |page: PathBuf| std::fs::remove_file(&page).map_err(|source| Error::Remove { page, source });
        off_thread(move || entries(&self.folder).filter(|page| *page != chat).try_for_each(remove)).await
    }
}
