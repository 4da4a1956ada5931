//! Commands see only the disk, so this tells which buffers differ from it, and saves them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use pillion_text::with_endings_of;

use crate::baseline::{Baseline, Standing};
use crate::buffers::Buffer;
use crate::{Error, Workspace, blocking, disk, read_text};

/// Long enough for a formatter that runs on save.
const SAVE_LIMIT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SavedBy {
    Editor,
    /// Behind the editor's back, so that it takes the file for changed.
    Pillion,
}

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

    pub async fn save(&self, path: &Path) -> Result<SavedBy, Error> {
        let _turn = self.turnstile.lock().await;
        match self.buffers.version(path).and_then(|version| self.ask_to_save(path, version)) {
            Some(answer) => answer.await.map(|()| SavedBy::Editor),
            None => self.write_buffer(path).await.map(|()| SavedBy::Pillion),
        }
    }

    /// Has the editor save an agent's edit, if it can, and if the user has typed nothing that is unsaved.
    pub(crate) async fn save_if_untyped(&self, path: &Path) {
        let untyped = |buffer: &&Buffer| {
            buffer.baseline.holds_agent_edit && buffer.baseline.is_free_of_typing(&buffer.text)
        };
        let version = self.buffers.open.lock().get(path).filter(untyped).map(|buffer| buffer.version);
        if let Some(answer) = version.and_then(|version| self.ask_to_save(path, version))
            && let Err(error) = answer.await
        {
            tracing::debug!(path = %path.display(), %error, "an edit stays unsaved");
        }
    }

    fn ask_to_save(
        &self,
        path: &Path,
        version: i32,
    ) -> Option<impl Future<Output = Result<(), Error>> + use<>> {
        let answer = self.buffers.editor.as_ref()?.save(path, version)?;
        Some(async {
            let answer = tokio::time::timeout(SAVE_LIMIT, answer).await;
            answer.unwrap_or(Err("nothing".to_owned())).map_err(Error::Client)
        })
    }

    /// Writes a buffer's text to disk, since plain LSP has no way to ask the editor to. It never replaces
    /// a disk that has changes of its own.
    async fn write_buffer(&self, path: &Path) -> Result<(), Error> {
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
        let owned = path.to_owned();
        if !blocking(move || disk::replace(&owned, old.as_ref(), Some(&new), None)).await? {
            return Err(Error::Diverged);
        }
        self.buffers.update(path, |buffer| buffer.baseline = Baseline::of(text));
        Ok(())
    }
}
