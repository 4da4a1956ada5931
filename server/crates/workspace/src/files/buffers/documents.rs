//! All of the editor's open documents. Changes are applied as they arrive and never wait on anything.

use std::collections::{HashMap, VecDeque};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use pillion_text::{Columns, Rope, same_text};
use tokio::sync::watch;

use super::baseline::Baseline;
use super::buffer::{Buffer, Change};
use super::disk_reads::DiskReads;
use super::editor::Editor;
use super::problems::{Problem, Reports};
use crate::files::disk::{DiskFile, Encodings, Raw};
use crate::files::known_writes::KnownWrites;
use crate::files::watcher::SharedWatcher;

const MOVES_KEPT: usize = 1000;

#[derive(Default)]
pub struct Buffers {
    pub(crate) editor: Option<Arc<dyn Editor>>,
    pub(super) open: Mutex<HashMap<PathBuf, Buffer>>,
    pub(super) changed: watch::Sender<()>,
    reports: watch::Sender<Reports>,
    pub(crate) disk_reads: DiskReads,
    pub(crate) known_writes: KnownWrites,
    pub(crate) watcher: Arc<SharedWatcher>,
    pub encodings: Encodings,
    selection: Mutex<Option<Selection>>,
    /// The latest moves that any session made, which must not pass for the user's renames.
    moves: Mutex<VecDeque<(PathBuf, PathBuf)>>,
}

/// What the user had selected when the editor last said.
#[derive(Clone, Debug)]
pub struct Selection {
    pub path: PathBuf,
    /// The selected lines, counted from one.
    pub lines: RangeInclusive<usize>,
    pub text: String,
}

impl Buffers {
    pub fn with_editor(editor: Arc<dyn Editor>) -> Self {
        Self { editor: Some(editor), ..Self::default() }
    }

    pub fn open(self: &Arc<Self>, path: PathBuf, text: &str, version: i32) {
        let rope = Rope::from_str(text);
        let takes_edits = self.editor.as_ref().is_none_or(|editor| editor.takes_edits());
        let buffer = Buffer::new(rope.clone(), version, takes_edits, self.reports.borrow().count);
        let opening = buffer.cursor.opening;
        self.open.lock().insert(path.clone(), buffer);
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
        let reports_so_far = self.reports.borrow().count;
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
            buffers.update_baseline(&path, opening, |baseline| baseline.saved(disk, &text));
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
        self.open.lock().remove(path);
        self.changed.send_replace(());
    }

    /// Marks a buffer as untrusted, because a change to it was lost.
    pub fn distrust(&self, path: &Path) {
        self.update(path, |buffer| buffer.trusted = false);
    }

    /// Changes whenever any buffer does.
    pub fn watch(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    /// The newest text of an open document.
    pub fn text(&self, path: &Path) -> Option<Rope> {
        self.open.lock().get(path).map(|buffer| buffer.text.clone())
    }

    pub fn version(&self, path: &Path) -> Option<i32> {
        self.open.lock().get(path).map(|buffer| buffer.version)
    }

    pub(crate) fn is_open(&self, path: &Path) -> bool {
        self.open.lock().contains_key(path)
    }

    pub(crate) fn note_move(&self, from: &Path, to: &Path) {
        let mut moves = self.moves.lock();
        moves.push_front((from.to_owned(), to.to_owned()));
        moves.truncate(MOVES_KEPT);
    }

    pub fn is_own_move(&self, from: &Path, to: &Path) -> bool {
        self.moves.lock().iter().any(|(old, new)| old == from && new == to)
    }

    pub fn select(&self, selection: Option<Selection>) {
        *self.selection.lock() = selection;
    }

    pub fn selection(&self) -> Option<Selection> {
        self.selection.lock().clone()
    }

    /// Replaces a file's problems.
    pub fn report(&self, path: PathBuf, version: Option<i32>, problems: Vec<Problem>) {
        self.reports.send_modify(|reports| reports.insert(path, version, problems));
    }

    /// How many reports had come when an open document last changed. Later ones may be of its new text.
    pub fn reports_at_change(&self, path: &Path) -> Option<u64> {
        self.open.lock().get(path).map(|buffer| buffer.reports_at_change)
    }

    pub fn reports(&self) -> watch::Receiver<Reports> {
        self.reports.subscribe()
    }

    /// Calls `look` with an open document, under the lock of all buffers. Unlike `update`, it wakes no watcher.
    pub(crate) fn with<T>(&self, path: &Path, look: impl FnOnce(&mut Buffer) -> T) -> Option<T> {
        self.open.lock().get_mut(path).map(look)
    }

    pub(crate) fn update<T>(&self, path: &Path, update: impl FnOnce(&mut Buffer) -> T) -> Option<T> {
        let outcome = self.open.lock().get_mut(path).map(update)?;
        self.changed.send_replace(());
        Some(outcome)
    }

    pub(crate) fn paths(&self) -> Vec<PathBuf> {
        self.open.lock().keys().cloned().collect()
    }
}
