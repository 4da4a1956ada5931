//! One session's access to the real files, wherever their text lives.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pillion_text::{Rope, line_edits, with_endings_of};

use super::buffers::{Baseline, Buffers, ClientId, Landed, SyncState};
use super::client::{Client, ClientFiles};
use super::disk::writing::{self, Content};
use super::disk::{self, DiskFile};
use super::made_folders::MadeFolders;
use super::platform;
use super::unsaved::{DueSaves, LateEdits, Unsaved};
use crate::blocking::off_thread;
use crate::error::Error;

/// How long the editor may take to report a version that its plugin has already named.
const REPORT_LIMIT: Duration = Duration::from_secs(2);

/// Reads and writes the real files. It knows nothing of proposals, hunks or steps.
pub(crate) struct Files {
    pub root: PathBuf,
    pub buffers: Arc<Buffers>,
    /// The client whose prompt the session works on, or last did.
    prompting: Mutex<ClientId>,
    /// The ACP clients that serve this session's files. Only the prompting one is asked.
    clients: Mutex<HashMap<ClientId, Arc<Client>>>,
    pub made_folders: MadeFolders,
    pub due_saves: DueSaves,
    pub late_edits: LateEdits,
}

impl Files {
    pub fn new(root: PathBuf, buffers: Arc<Buffers>) -> Self {
        // The root of a stored session has not been resolved in this process.
        super::reach::reach_share_of(&root);
        Self {
            root,
            prompting: Mutex::new(buffers.client()),
            buffers,
            clients: Mutex::default(),
            made_folders: MadeFolders::default(),
            due_saves: DueSaves::default(),
            late_edits: LateEdits::default(),
        }
    }

    pub fn prompting(&self) -> ClientId {
        *self.prompting.lock()
    }

    pub fn work_for(&self, client: ClientId) {
        *self.prompting.lock() = client;
        self.buffers.prefer(client);
    }

    /// `None` for a client that serves no files, or has left.
    pub fn set_client_files(&self, client: ClientId, files: Option<Arc<dyn ClientFiles>>) {
        match files {
            Some(files) => {
                self.clients.lock().entry(client).or_insert_with(|| Arc::new(Client::new(files)));
            }
            None => drop(self.clients.lock().remove(&client)),
        }
    }

    /// The prompting client, if it serves files.
    pub fn client(&self) -> Option<Arc<Client>> {
        self.clients.lock().get(&self.prompting()).cloned()
    }

    /// Clients serve only their own folders, and only as UTF-8, so any other file goes to disk.
    pub fn client_for(&self, path: &Path, disk: Option<&DiskFile>) -> Option<Arc<Client>> {
        let is_utf8 = disk.is_none_or(|disk| disk.format.is_utf8() && disk.lack_of_text().is_none());
        self.client().filter(|client| is_utf8 && client.serves(path))
    }

    pub async fn read_disk_text(&self, path: &Path) -> Result<Option<DiskFile>, Error> {
        let encodings = self.buffers.encodings.clone();
        let owned = path.to_owned();
        self.buffers.disk_reads.read_after(move || encodings.read_text_file(&owned)).await
    }

    /// Returns false, and does nothing, if the file is no longer as expected.
    pub async fn replace_on_disk(
        &self,
        path: &Path,
        expected: Option<disk::Raw>,
        content: Option<Content>,
    ) -> Result<bool, Error> {
        let owned = path.to_owned();
        let known_writes = self.buffers.known_writes.clone();
        off_thread(move || {
            let is_replaced = disk::writing::replace(&owned, expected.as_ref(), content.as_ref())?;
            if is_replaced && known_writes.are_wanted() {
                known_writes.add(&owned, disk::read_raw(&owned).ok().flatten());
            }
            Ok(is_replaced)
        })
        .await
    }

    /// The open files whose buffers have changes that the disk lacks.
    pub async fn unsaved(&self) -> Vec<Unsaved> {
        let mut unsaved = Vec::new();
        self.buffers.disk_reads.finished().await;
        for path in self.buffers.paths() {
            let is_relevant = self.buffers.with(&path, |buffer| {
                (buffer.baseline.holds_agent_edit || path.starts_with(&self.root))
                    && buffer.baseline.has_changed(&buffer.text)
            });
            if is_relevant != Some(true) {
                continue;
            }
            let Ok(disk) = self.read_disk_text(&path).await else { continue };
            let disk = disk.map(|disk| disk.text);
            let found = self.buffers.with(&path, |buffer| {
                let is_unsaved =
                    matches!(buffer.sync_state(disk.as_deref()), SyncState::Unsaved | SyncState::Diverged);
                is_unsaved.then(|| Unsaved {
                    path: path.clone(),
                    holds_agent_edit: buffer.baseline.holds_agent_edit,
                    holds_typing: !buffer.baseline.is_free_of_typing(&buffer.text),
                })
            });
            unsaved.extend(found.flatten());
        }
        unsaved.sort_by(|a, b| a.path.cmp(&b.path));
        unsaved
    }

    pub fn has_due_saves(&self) -> bool {
        !self.due_saves.is_empty() || !self.held_paths().is_empty()
    }

    pub fn held_paths(&self) -> Vec<PathBuf> {
        self.client().map(|client| client.held_paths()).unwrap_or_default()
    }

    /// Writes a buffer's text to disk, since plain LSP has no way to ask the editor to. It never replaces
    /// a disk that has changes of its own.
    pub async fn write_buffer(&self, path: &Path) -> Result<(), Error> {
        let old = self.read_disk_text(path).await?;
        let old_text = old.as_ref().map(|old| old.text.as_str());
        let unsaved_text = self.buffers.with(path, |buffer| {
            if !buffer.trusted {
                return Err(Error::Untrusted);
            } else if !buffer.baseline.decodes_alike() {
                return Err(Error::OtherEncoding);
            }
            match buffer.sync_state(old_text) {
                SyncState::Same | SyncState::Behind => Ok(None),
                SyncState::Diverged => Err(Error::Diverged),
                SyncState::Unsaved => Ok(Some(buffer.text.clone())),
            }
        });
        let Some(text) = unsaved_text.transpose()?.flatten() else { return Ok(()) };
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
    pub async fn reload(&self, path: &Path) -> Result<(), Error> {
        if !self.buffers.is_open(path) {
            return Ok(());
        }
        let Some(DiskFile { text: disk, .. }) = self.read_disk_text(path).await? else { return Ok(()) };
        let behind = self.buffers.with(path, |buffer| {
            (buffer.sync_state(Some(&disk)) == SyncState::Behind)
                .then(|| (buffer.cursor, buffer.settled().to_string()))
        });
        let Some((cursor, text)) = behind.flatten() else { return Ok(()) };
        let batch = line_edits(&text, &with_endings_of(&text, &disk));
        if let Landed::Yes(_) = self.buffers.land(path, cursor, batch).await? {
            self.buffers.update(path, |buffer| buffer.baseline = Baseline::of(Rope::from_str(&disk)));
        }
        Ok(())
    }

    /// A document's texts at two versions, if those are still kept.
    pub async fn texts_at(&self, path: &Path, from: i32, to: i32) -> Option<(String, String)> {
        let mut changed = self.buffers.watch();
        let reported = changed.wait_for(|()| self.buffers.version(path).is_none_or(|version| version >= to));
        let _ = tokio::time::timeout(REPORT_LIMIT, async { reported.await.is_ok() }).await;
        self.buffers
            .with(path, |buffer| Some((buffer.text_at(from)?.to_string(), buffer.text_at(to)?.to_string())))?
    }

    /// Whether a file has just got the text that its buffer had already. The editor is about to report that save.
    pub fn is_being_saved(&self, path: &Path) -> bool {
        let Some((text, typed_at)) =
            self.buffers.with(path, |buffer| (buffer.text.clone(), buffer.changed_at))
        else {
            return false;
        };
        let is_later = platform::look_at(path).is_some_and(|found| typed_at < found.identity.changed_at);
        is_later
            && self.buffers.encodings.read_text(path).is_ok_and(|disk| disk.is_some_and(|disk| text == disk))
    }
}
