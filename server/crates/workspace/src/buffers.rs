//! The editor's open documents. Changes are applied as they arrive and never wait on anything.
//!
//! Buffers know nothing of reviews. Each keeps a short journal of its edits, and a review catches up
//! from its own cursor when it is next looked at.

use std::collections::{HashMap, VecDeque};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use pillion_text::{Columns, Edit, Position, Rope, Span, line_ending, same_text};
use tokio::sync::watch;

use crate::baseline::{Baseline, Standing};
use crate::disk::{self, DiskFile, Encodings, Raw};
use crate::disk_reads::DiskReads;
use crate::known_writes::KnownWrites;
use crate::landing::{Editor, Landing};
use crate::problems::Reports;
use crate::watch::SharedWatcher;

/// A review that falls further behind than this catches up by a diff.
const JOURNAL_LENGTH: usize = 256;
/// A plugin tells of a formatter's changes just after they were made, so few versions need keeping.
const VERSIONS_KEPT: usize = 32;
const MOVES_KEPT: usize = 1000;

/// A change as editors describe it. Without a range it replaces the whole text.
pub struct Change {
    pub range: Option<(Position, Position)>,
    pub text: String,
}

/// A point in the life of one opening of one document.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor {
    opening: u64,
    edits: usize,
}

#[derive(Default)]
pub struct Buffers {
    pub(crate) editor: Option<Arc<dyn Editor>>,
    pub(crate) open: Mutex<HashMap<PathBuf, Buffer>>,
    pub(crate) changed: watch::Sender<()>,
    pub(crate) reports: watch::Sender<Reports>,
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
    /// From one.
    pub lines: RangeInclusive<usize>,
    pub text: String,
}

pub(crate) struct Buffer {
    pub text: Rope,
    pub version: i32,
    /// False once a change could not be applied, until the whole text is known again.
    pub trusted: bool,
    /// It is up to date only once `Buffers::disk_reads` have finished. Until the first has, all of the text counts
    /// as unsaved.
    pub baseline: Baseline,
    /// False if the editor has no way to take an edit.
    pub takes_edits: bool,
    pub landing: Option<Landing>,
    pub cursor: Cursor,
    /// How often the editor has saved it.
    pub saves: u64,
    /// The text that it last said that it had saved.
    pub last_saved: Rope,
    /// When the editor last changed it, in nanoseconds since 1970.
    pub changed_at: i64,
    /// How many reports of problems had come by that change.
    pub reports_at_change: u64,
    /// Its latest texts, each with its version.
    versions: VecDeque<(i32, Rope)>,
    journal: VecDeque<Edit>,
}

impl Buffers {
    pub fn with_editor(editor: Arc<dyn Editor>) -> Self {
        Self { editor: Some(editor), ..Self::default() }
    }

    pub fn open(self: &Arc<Self>, path: PathBuf, text: &str, version: i32) {
        static OPENINGS: AtomicU64 = AtomicU64::new(0);
        let rope = Rope::from_str(text);
        let opening = OPENINGS.fetch_add(1, Ordering::Relaxed);
        let buffer = Buffer {
            versions: VecDeque::from([(version, rope.clone())]),
            changed_at: disk::nanoseconds_now(),
            reports_at_change: self.reports.borrow().count,
            text: rope.clone(),
            version,
            trusted: true,
            baseline: Baseline::default(),
            takes_edits: self.editor.as_ref().is_none_or(|editor| editor.takes_edits()),
            landing: None,
            cursor: Cursor { opening, edits: 0 },
            saves: 0,
            last_saved: Rope::new(),
            journal: VecDeque::new(),
        };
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
        let still_trusted = self.update(path, |buffer| {
            let was_trusted = buffer.trusted;
            buffer.version = version;
            changes.into_iter().for_each(|change| buffer.take(change, columns));
            buffer.changed_at = disk::nanoseconds_now();
            buffer.reports_at_change = reports_so_far;
            buffer.versions.push_front((version, buffer.text.clone()));
            buffer.versions.truncate(VERSIONS_KEPT);
            buffer.trusted || !was_trusted
        });
        still_trusted.unwrap_or(true)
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

    /// For when the buffer's whole text is known for certain.
    pub fn heal(&self, path: &Path, text: String) {
        self.update(path, |buffer| buffer.take(Change { range: None, text }, Columns::default()));
    }

    pub fn close(&self, path: &Path) {
        self.open.lock().remove(path);
        self.changed.send_replace(());
    }

    /// For when a change to this document was lost.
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

    pub(crate) fn update<T>(&self, path: &Path, update: impl FnOnce(&mut Buffer) -> T) -> Option<T> {
        let outcome = self.open.lock().get_mut(path).map(update)?;
        self.changed.send_replace(());
        Some(outcome)
    }

    pub(crate) fn paths(&self) -> Vec<PathBuf> {
        self.open.lock().keys().cloned().collect()
    }
}

impl Buffer {
    fn take(&mut self, change: Change, columns: Columns) {
        let span = match change.range {
            None => {
                self.trusted = true;
                Some(Span::new(0, self.text.len_bytes()))
            }
            Some(_) if !self.trusted => None,
            Some((start, end)) => self.span(start, end, columns),
        };
        let Some(span) = span else { return self.trusted = false };
        Edit::new(span, change.text).refined(&self.text).into_iter().rev().for_each(|edit| self.apply(edit));
        if let Some(landing) = &mut self.landing {
            landing.saw_change(&self.text, columns);
        }
    }

    /// `None` if that version is no longer kept.
    pub fn text_at(&self, version: i32) -> Option<Rope> {
        self.versions.iter().find(|(kept, _)| *kept == version).map(|(_, text)| text.clone())
    }

    fn span(&mut self, start: Position, end: Position, columns: Columns) -> Option<Span> {
        // Neovim leaves a missing final newline out of the text, but counts it in its changes.
        if end.line == self.text.len_lines() && self.text.line(end.line - 1).len_bytes() > 0 {
            self.apply(Edit::new(Span::at(self.text.len_bytes()), line_ending(&self.text)));
        }
        let past_the_end = (end.line == self.text.len_lines()).then_some(self.text.len_bytes());
        let (start, end) =
            (start.offset(&self.text, columns)?, end.offset(&self.text, columns).or(past_the_end)?);
        (start <= end).then(|| Span::new(start, end))
    }

    fn apply(&mut self, edit: Edit) {
        edit.apply(&mut self.text);
        match &mut self.landing {
            Some(landing) => landing.saw(edit, &self.text),
            None => self.record(edit),
        }
    }

    pub fn record(&mut self, edit: Edit) {
        if self.journal.len() == JOURNAL_LENGTH {
            self.journal.pop_front();
        }
        self.journal.push_back(edit);
        self.cursor.edits += 1;
    }

    /// The text at `self.cursor`. It stands still while an edit of ours is on its way.
    pub fn settled(&self) -> &Rope {
        self.landing.as_ref().map_or(&self.text, |landing| &landing.before)
    }

    /// The edits from `cursor` to `self.cursor`, if the journal still has them.
    pub fn edits_since(&self, cursor: Cursor) -> Option<impl Iterator<Item = &Edit>> {
        let missed =
            self.cursor.edits.checked_sub(cursor.edits).filter(|_| cursor.opening == self.cursor.opening)?;
        Some(self.journal.range(self.journal.len().checked_sub(missed)?..))
    }

    /// Whether the file counts as closed, so that it is read and changed on disk. That holds until the user types,
    /// for a buffer whose file is gone and for one that cannot be edited.
    pub fn counts_as_closed(&self) -> bool {
        self.baseline.is_left_over(&self.text) || !self.takes_edits && !self.baseline.has_changed(&self.text)
    }

    pub fn standing(&mut self, disk: Option<&str>) -> Standing {
        self.baseline.standing(&self.text, disk)
    }
}
