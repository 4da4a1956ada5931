//! The open documents as one editor or one session sees them. Changes are applied as they arrive and never wait on
//! anything.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use pillion_text::{Columns, Rope, same_text};
use tokio::sync::watch;

use super::baseline::Baseline;
use super::buffer::{Buffer, Change};
use super::editor::{ClientId, Editor};
use super::editors::{Editors, Selection};
use super::problems::{Problem, Reports};
use crate::files::disk::{DiskFile, Raw};

/// Has at most one buffer for each file. An editor sees its own. A session sees the one that counts: that which
/// holds unsaved text, and otherwise that of the client which it works for.
#[derive(Default)]
pub struct Buffers {
    editors: Arc<Editors>,
    client: Mutex<ClientId>,
    is_sessions: bool,
    /// The opening of the client's buffer that is being given a change of the agent's.
    taking_in: Mutex<Option<u64>>,
}

impl std::ops::Deref for Buffers {
    type Target = Editors;

    fn deref(&self) -> &Editors {
        &self.editors
    }
}

impl Buffers {
    /// Adds a client, and returns its own buffers. One without `editor` opens no documents.
    pub fn connect(editors: Arc<Editors>, client: ClientId, editor: Option<Arc<dyn Editor>>) -> Arc<Self> {
        editors.add(client, editor);
        Arc::new(Self {
            editors,
            client: Mutex::new(client),
            is_sessions: false,
            taking_in: Mutex::default(),
        })
    }

    /// The buffers of a session that works for this client at first.
    pub(crate) fn for_session(&self) -> Arc<Self> {
        let client = Mutex::new(self.client());
        Arc::new(Self {
            editors: self.editors.clone(),
            client,
            is_sessions: true,
            taking_in: Mutex::default(),
        })
    }

    pub(super) fn editors(&self) -> &Arc<Editors> {
        &self.editors
    }

    /// The client whose buffers these are, or which the session works for.
    pub(crate) fn client(&self) -> ClientId {
        *self.client.lock()
    }

    pub(crate) fn prefer(&self, client: ClientId) {
        if std::mem::replace(&mut *self.client.lock(), client) != client {
            self.changed.send_replace(());
        }
    }

    /// Whether the client is an editor that reports its documents, and is still connected.
    pub(crate) fn has_editor(&self) -> bool {
        self.editor(self.client()).is_some()
    }

    /// The editor of the buffer that counts.
    pub(crate) fn editor_of(&self, path: &Path) -> Option<Arc<dyn Editor>> {
        self.editor(self.with(path, |buffer| buffer.owner)?)
    }

    /// Picks among the buffers that the editors have of one file.
    pub(super) fn pick<'a>(&self, buffers: &'a mut [Buffer]) -> Option<&'a mut Buffer> {
        let own = buffers.iter().position(|buffer| buffer.owner == self.client());
        if !self.is_sessions || own.is_some() && buffers.len() == 1 && !buffers[0].is_outdated() {
            return buffers.get_mut(own?);
        }
        let index = (buffers.iter().position(|buffer| buffer.landing.is_some()))
            .or_else(|| own.filter(|&own| buffers[own].has_unsaved_text()))
            .or_else(|| buffers.iter().position(Buffer::has_unsaved_text))
            .or_else(|| own.filter(|&own| !buffers[own].is_outdated() || self.is_taking_in(&buffers[own])));
        buffers.get_mut(index?)
    }

    /// The agent has changed a file on disk from the text `old`. If the client's buffer has that text, it is not
    /// passed over as outdated until the guard is dropped, so that it can be given the change. Any look at the disk
    /// may have found it outdated by that very change. The caller holds the change lock.
    pub(crate) fn take_in_change(&self, path: &Path, old: &str) -> impl Drop + use<'_> {
        struct Guard<'a>(&'a Buffers);
        impl Drop for Guard<'_> {
            fn drop(&mut self) {
                *self.0.taking_in.lock() = None;
            }
        }
        let open = self.open.lock();
        let own = open.get(path).into_iter().flatten().find(|buffer| buffer.owner == self.client());
        let with_old_text = own.filter(|buffer| same_text(&buffer.text.to_string(), old));
        *self.taking_in.lock() = with_old_text.map(|buffer| buffer.cursor.opening);
        Guard(self)
    }

    fn is_taking_in(&self, buffer: &Buffer) -> bool {
        *self.taking_in.lock() == Some(buffer.cursor.opening)
    }

    /// An edit has gone to the buffer that counts. This tells each other editor that has unsaved text of the file.
    pub(crate) fn warn_other_editors(&self, path: &Path) {
        let counting = self.with(path, |buffer| buffer.owner);
        let open = self.open.lock();
        let others = open.get(path).into_iter().flatten().filter(|buffer| Some(buffer.owner) != counting);
        let owners =
            Vec::from_iter(others.filter(|buffer| buffer.has_unsaved_text()).map(|buffer| buffer.owner));
        drop(open);
        let name = path.file_name().unwrap_or_default().display();
        for editor in owners.into_iter().filter_map(|owner| self.editor(owner)) {
            editor.warn(&format!(
                "{name} was edited in another editor. Your unsaved text here lacks that edit."
            ));
        }
    }

    pub fn open(self: &Arc<Self>, path: PathBuf, text: &str, version: i32) {
        let rope = Rope::from_str(text);
        let owner = self.client();
        let takes_edits = self.editor(owner).is_none_or(|editor| editor.takes_edits());
        let buffer = Buffer::new(owner, rope.clone(), version, takes_edits, self.reports_so_far());
        let opening = buffer.cursor.opening;
        self.close(&path);
        self.open.lock().entry(path.clone()).or_default().push(buffer);
        self.changed.send_replace(());
        // The file is read now, or a buffer that opens with unsaved text could later pass for a clean one.
        let encodings = self.encodings.clone();
        let file = path.clone();
        let read = move || match encodings.read_text_file(&file) {
            Ok(disk) => Baseline::at_opening(disk, &rope),
            Err(_) => Baseline::of(rope),
        };
        let buffers = self.clone();
        self.disk_reads
            .start(read, move |found| buffers.update_baseline(&path, opening, |baseline| *baseline = found));
    }

    /// Returns false if this made the buffer untrusted.
    pub fn change(&self, path: &Path, version: i32, changes: Vec<Change>, columns: Columns) -> bool {
        let reports_so_far = self.reports_so_far();
        self.update(path, |buffer| buffer.change(version, changes, columns, reports_so_far)).unwrap_or(true)
    }

    /// `text` is what was saved, which may be older than the buffer: some editors save in the background.
    pub fn save(self: &Arc<Self>, path: &Path, text: Option<&str>) {
        let Some((opening, text)) = self.update(path, |buffer| {
            buffer.saves += 1;
            buffer.last_saved = text.map_or_else(|| buffer.text.clone(), Rope::from_str);
            (buffer.cursor.opening, buffer.last_saved.clone())
        }) else {
            return;
        };
        let encodings = self.encodings.clone();
        let file = path.to_owned();
        let buffers = self.clone();
        let path = path.to_owned();
        let apply = move |disk: Option<DiskFile>| {
            let Some(disk) = disk else { return };
            let saved = text.to_string();
            // A command may have written the file again already.
            let is_as_saved = !disk.format.is_utf8() || same_text(&disk.text, &saved);
            let saved = Raw { bytes: saved.into_bytes().into(), mode: disk.raw.mode };
            buffers.known_writes.add(&path, Some(if is_as_saved { disk.raw.clone() } else { saved }));
            let on_disk = disk.text.clone();
            buffers.update_baseline(&path, opening, |baseline| baseline.saved(disk, &text));
            // Another editor's clean buffer is outdated from now on, and the hunks must not follow it.
            buffers.compare_with_disk(&path, Some(&on_disk));
        };
        self.disk_reads.start(move || encodings.read_text_file(&file).ok().flatten(), apply);
    }

    /// Does nothing if the document has been closed since that opening.
    fn update_baseline(&self, path: &Path, opening: u64, update: impl FnOnce(&mut Baseline)) {
        self.update(path, |buffer| {
            if buffer.cursor.opening == opening {
                update(&mut buffer.baseline);
            }
        });
    }

    /// Replaces a buffer's whole text with one that is known for certain, which makes it trusted again.
    pub fn heal(&self, path: &Path, text: String) {
        self.update(path, |buffer| buffer.apply_change(Change { range: None, text }, Columns::default()));
    }

    pub fn close(&self, path: &Path) {
        let mut open = self.open.lock();
        let Some(buffers) = open.get_mut(path) else { return };
        buffers.retain(|buffer| buffer.owner != self.client());
        if buffers.is_empty() {
            open.remove(path);
        }
        drop(open);
        self.changed.send_replace(());
    }

    /// Marks a buffer as untrusted, because a change to it was lost.
    pub fn distrust(&self, path: &Path) {
        self.update(path, |buffer| buffer.trusted = false);
    }

    /// The newest text of an open document.
    pub fn text(&self, path: &Path) -> Option<Rope> {
        self.with(path, |buffer| buffer.text.clone())
    }

    pub fn version(&self, path: &Path) -> Option<i32> {
        self.with(path, |buffer| buffer.version)
    }

    pub(crate) fn is_open(&self, path: &Path) -> bool {
        self.with(path, |_| ()).is_some()
    }

    pub fn select(&self, selection: Option<Selection>) {
        self.set_selection(self.client(), selection);
    }

    pub fn selection(&self) -> Option<Selection> {
        self.selection_of(self.client())
    }

    /// Replaces the list of files that have unsaved changes in this editor's notebook editor.
    pub fn report_unsaved_notebooks(&self, paths: Vec<PathBuf>) {
        self.set_unsaved_notebooks(self.client(), paths);
    }

    /// Replaces a file's problems.
    pub fn report(&self, path: PathBuf, version: Option<i32>, problems: Vec<Problem>) {
        self.add_report(self.client(), path, version, problems);
    }

    /// How many reports had come when an open document last changed. Later ones may be of its new text.
    pub fn reports_at_change(&self, path: &Path) -> Option<u64> {
        self.with(path, |buffer| buffer.reports_at_change)
    }

    pub fn reports(&self) -> watch::Receiver<Reports> {
        self.reports_of(self.client())
    }

    /// Calls `look` with an open document, under the lock of all buffers. Unlike `update`, it wakes no watcher.
    pub(crate) fn with<T>(&self, path: &Path, look: impl FnOnce(&mut Buffer) -> T) -> Option<T> {
        self.pick(self.open.lock().get_mut(path)?).map(look)
    }

    pub(crate) fn update<T>(&self, path: &Path, update: impl FnOnce(&mut Buffer) -> T) -> Option<T> {
        let outcome = self.with(path, update)?;
        self.changed.send_replace(());
        Some(outcome)
    }

    pub(crate) fn paths(&self) -> Vec<PathBuf> {
        let mut open = self.open.lock();
        open.iter_mut().filter_map(|(path, buffers)| self.pick(buffers).map(|_| path.clone())).collect()
    }
}
