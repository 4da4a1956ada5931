//! Commands see only the disk, so this tells which buffers differ from it, and saves them.

use std::path::{Path, PathBuf};

use pillion_text::with_endings_of;
use tokio::sync::watch;

use crate::baseline::{Baseline, Standing};
use crate::files::replace_on_disk;
use crate::{Error, Workspace, blocking, disk, read_text};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unsaved {
    pub path: PathBuf,
    pub holds_agent_edit: bool,
    pub holds_typing: bool,
}

impl Workspace {
    /// The open files whose buffers have changes that the disk lacks.
    pub async fn unsaved(&self) -> Vec<Unsaved> {
        let mut unsaved = Vec::new();
        for path in self.buffers.paths() {
            let relevant = self.buffers.open.lock().get(&path).is_some_and(|buffer| {
                (buffer.baseline.holds_agent_edit || path.starts_with(&self.root))
                    && buffer.baseline.has_changed(&buffer.text)
            });
            if !relevant {
                continue;
            }
            let owned = path.clone();
            let Ok(disk) = blocking(move || read_text(&owned)).await else { continue };
            if let Some(buffer) = self.buffers.open.lock().get_mut(&path)
                && matches!(buffer.standing(disk.as_deref()), Standing::Unsaved | Standing::Diverged)
            {
                let holds_typing = !buffer.baseline.is_free_of_typing(&buffer.text);
                unsaved.push(Unsaved {
                    path,
                    holds_agent_edit: buffer.baseline.holds_agent_edit,
                    holds_typing,
                });
            }
        }
        unsaved.sort_by(|a, b| a.path.cmp(&b.path));
        unsaved
    }

    /// Writes a buffer's text to disk, since LSP has no way to ask the editor to. It never replaces a
    /// disk that has changes of its own.
    pub async fn save(&self, path: &Path) -> Result<(), Error> {
        let _turn = self.turnstile.lock().await;
        let owned = path.to_owned();
        let old = blocking(move || disk::read(&owned)).await?;
        let old_text = old.as_ref().map(|old| old.text.as_str());
        let text = match self.buffers.open.lock().get_mut(path) {
            None => return Ok(()),
            Some(buffer) if !buffer.trusted => return Err(Error::Untrusted),
            Some(buffer) if !buffer.baseline.decodes_alike() => return Err(Error::OtherEncoding),
            Some(buffer) => match buffer.standing(old_text) {
                Standing::Same | Standing::Behind => return Ok(()),
                Standing::Diverged => return Err(Error::Diverged),
                Standing::Unsaved => buffer.text.clone(),
            },
        };
        let new = with_endings_of(old_text.unwrap_or_default(), &text.to_string());
        if !replace_on_disk(path, old, Some(new)).await? {
            return Err(Error::Diverged);
        }
        self.buffers.update(path, |buffer| buffer.baseline = Baseline::of(text));
        Ok(())
    }

    /// Changes whenever any buffer does.
    pub fn watch_buffers(&self) -> watch::Receiver<()> {
        self.buffers.watch()
    }
}
