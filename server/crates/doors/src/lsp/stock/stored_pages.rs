//! A workspace's pages as they lie on disk, whether or not an editor shows them now.

use std::path::{Path, PathBuf};

use pillion_text::Rope;
use pillion_workspace::read_text;

use super::chat::FILE_NAME;
use super::chat_text::{DRAFT_HEADING, draft};
use super::pages::{folder_name, write};
use pillion_config::folders::PAGES;

/// The folder of one editor's pages.
pub struct StoredPages(PathBuf);

impl StoredPages {
    /// There is one for each editor that the workspace has been open in at the same time.
    pub fn of(data_folder: &Path, workspace: &Path) -> Vec<Self> {
        let name = folder_name(workspace);
        let folders = std::fs::read_dir(data_folder.join(PAGES)).into_iter().flatten().flatten();
        let own = folders.filter(|folder| folder.file_name().to_string_lossy().starts_with(&name));
        own.map(|folder| Self(folder.path())).collect()
    }

    fn chat(&self) -> String {
        read_text(&self.0.join(FILE_NAME)).ok().flatten().unwrap_or_default()
    }

    pub fn chat_has_any(&self, parts: &[&str]) -> bool {
        let chat = self.chat();
        parts.iter().any(|part| chat.contains(part))
    }

    /// Leaves only what the user has typed and not yet sent.
    pub fn clear(&self) -> Result<(), String> {
        let unsent = draft(&Rope::from_str(&self.chat()));
        write(&self.0.join(FILE_NAME), &format!("{DRAFT_HEADING}\n{unsent}\n"))?;
        let pages = std::fs::read_dir(&self.0).into_iter().flatten().flatten().map(|page| page.path());
        pages.filter(|page| !page.ends_with(FILE_NAME)).try_for_each(|page| {
            std::fs::remove_file(&page).map_err(|error| format!("Cannot remove {}: {error}.", page.display()))
        })
    }
}
