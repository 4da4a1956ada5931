//! Commands see only the disk, so this tells which buffers differ from it, and saves them.
//!
//! A save may run the user's formatter. So that it never sees half of a reply's edits, saves are made only
//! once those have all landed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;
use pillion_text::{Rope, line_edits, with_endings_of};

use crate::baseline::{Baseline, Standing};
use crate::client::{Client, Written};
use crate::disk::DiskFile;
use crate::disk::writing::{self, Content};
use crate::landing::Landed;
use crate::{Diff, Error, Failure, Ledger, Workspace};

/// Long enough for a formatter that starts cold.
pub(crate) const SAVE_LIMIT: Duration = Duration::from_secs(20);

/// The buffers that Pillion has changed and not yet had saved, each with whether a formatter may run.
#[derive(Default)]
pub(crate) struct DueSaves(Mutex<BTreeMap<PathBuf, bool>>);

impl DueSaves {
    pub fn add(&self, path: PathBuf, may_format: bool) {
        self.0.lock().insert(path, may_format);
    }
}

/// What came of saving.
#[derive(Default)]
pub struct Saved {
    /// What formatters have done.
    pub formatted: Vec<Diff>,
    /// Files whose held edits an ACP client has not taken.
    pub failures: Vec<Failure>,
    /// Why the formatters' changes could not be stored yet.
    pub unrecorded: Option<String>,
}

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
        self.buffers.disk_reads.finished().await;
        for path in self.buffers.paths() {
            let relevant = self.buffers.open.lock().get(&path).is_some_and(|buffer| {
                (buffer.baseline.holds_agent_edit || path.starts_with(&self.root))
                    && buffer.baseline.has_changed(&buffer.text)
            });
            if !relevant {
                continue;
            }
            let Ok(disk) = self.read_disk_text(&path).await else { continue };
            let disk = disk.map(|disk| disk.text);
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

    /// Saves a buffer whatever it holds. Also returns what a formatter has done, which is yet to be stored.
    pub async fn save(&self, path: &Path) -> Result<(SavedBy, Vec<Diff>), Error> {
        let _turn = self.turnstile.lock().await;
        self.buffers.disk_reads.finished().await;
        match self.have_editor_save(path, true).await {
            Some(formatted) => Ok((SavedBy::Editor, formatted?)),
            None => self.write_buffer(path).await.map(|()| (SavedBy::Pillion, Vec::new())),
        }
    }

    pub fn has_due_saves(&self) -> bool {
        !self.due_saves.0.lock().is_empty() || !self.held_paths().is_empty()
    }

    pub(crate) fn held_paths(&self) -> Vec<PathBuf> {
        self.client.as_ref().map(Client::held_paths).unwrap_or_default()
    }

    /// Sends an ACP client the edits that were held back. A plugin is asked to save each buffer that Pillion
    /// has changed, unless the user has typed something there that is unsaved.
    pub async fn save_edits(&self, ledger: &dyn Ledger) -> Saved {
        let _turn = self.turnstile.lock().await;
        let mut saved = Saved::default();
        for path in self.held_paths() {
            match self.send_held(&path).await {
                Ok(formatted) => saved.formatted.extend(formatted),
                Err(error) => saved.failures.push(error.at(&path)),
            }
        }
        let due = std::mem::take(&mut *self.due_saves.0.lock());
        for (path, may_format) in due {
            self.buffers.disk_reads.finished().await;
            let is_untyped = self.buffers.open.lock().get(&path).is_some_and(|buffer| {
                buffer.baseline.holds_agent_edit && buffer.baseline.is_free_of_typing(&buffer.text)
            });
            let outcome = if is_untyped { self.have_editor_save(&path, may_format).await } else { None };
            match outcome {
                Some(Ok(formatted)) => saved.formatted.extend(formatted),
                Some(Err(error)) => tracing::debug!(path = %path.display(), %error, "an edit stays unsaved"),
                None => {}
            }
        }
        if !saved.formatted.is_empty() {
            saved.unrecorded = self.store_journal(ledger).await.err();
        }
        saved
    }

    async fn send_held(&self, path: &Path) -> Result<Option<Diff>, Error> {
        let Some(client) = &self.client else { return Ok(None) };
        let loaded = self.load(path).await;
        client.forget_held(path);
        let draft = loaded?;
        let text = draft.old_real().ok_or(Error::Gone)?;
        let written =
            tokio::time::timeout(SAVE_LIMIT, self.write_to_client(client, &draft, &text, true)).await;
        let Written::Formatted(formatted) = written.map_err(|_| Error::Client("nothing".to_owned()))?? else {
            return Ok(None);
        };
        Ok(Some(self.credit_formatter(path, text, formatted).await))
    }

    /// Writes a buffer's text to disk, since plain LSP has no way to ask the editor to. It never replaces
    /// a disk that has changes of its own.
    async fn write_buffer(&self, path: &Path) -> Result<(), Error> {
        let old = self.read_disk_text(path).await?;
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
        let format = old.as_ref().map(|old| old.format).or_else(|| self.buffers.encodings.of(path));
        let content = Content { bytes: format.unwrap_or_default().encode(&new)?, mode: None };
        old.as_ref().map_or(Ok(()), |old| writing::check_writable(path, &old.raw))?;
        if !self.replace_on_disk(path, old.map(|old| old.raw), Some(content)).await? {
            return Err(Error::Diverged);
        }
        self.buffers.update(path, |buffer| buffer.baseline = Baseline::of(text));
        Ok(())
    }

    /// Brings a clean buffer up to a newer disk.
    pub(crate) async fn reload(&self, path: &Path) -> Result<(), Error> {
        if !self.buffers.is_open(path) {
            return Ok(());
        }
        let Some(DiskFile { text: disk, .. }) = self.read_disk_text(path).await? else { return Ok(()) };
        let behind = self.buffers.open.lock().get_mut(path).and_then(|buffer| {
            (buffer.standing(Some(&disk)) == Standing::Behind)
                .then(|| (buffer.cursor, buffer.settled().to_string()))
        });
        let Some((cursor, text)) = behind else { return Ok(()) };
        let batch = line_edits(&text, &with_endings_of(&text, &disk));
        if let Landed::Yes(_) = self.buffers.land(path, cursor, batch).await? {
            self.buffers.update(path, |buffer| buffer.baseline = Baseline::of(Rope::from_str(&disk)));
        }
        Ok(())
    }
}
