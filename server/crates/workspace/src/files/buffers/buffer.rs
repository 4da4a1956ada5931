//! One open document: its text, its latest versions, and a journal of its edits.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};

use pillion_text::{Columns, Edit, Position, Rope, Span, line_ending, refined};

use super::arrival::Landing;
use super::baseline::{Baseline, SyncState};
use super::editor::{ClientId, EditorReply};
use super::misplaced::Repair;
use crate::error::Error;
use crate::files::disk;

/// How many edits the journal keeps. A review that falls further behind catches up by a diff.
const JOURNAL_LENGTH: usize = 256;

/// A plugin tells of a formatter's changes just after they were made, so few versions need keeping.
const VERSIONS_KEPT: usize = 32;

/// A change as editors describe it. Without a range it replaces the whole text.
pub struct Change {
    pub range: Option<(Position, Position)>,
    pub text: String,
}

/// A point in the life of one opening of one document.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor {
    pub(super) opening: u64,
    edits: usize,
}

pub(crate) struct Buffer {
    /// The editor that has the document open.
    pub owner: ClientId,
    /// The buffer is clean, and was older than the disk when several editors had the file open.
    is_outdated: bool,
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

pub(crate) enum Landed {
    /// The cursor just after the batch.
    Yes(Cursor),
    /// The batch is not in the document, because that had moved on or was closed.
    Stale,
}

pub(super) enum LandingOutcome {
    Ended(Result<Landed, Error>),
    Misplaced(Repair),
}

impl Buffer {
    /// `reports_so_far` is how many reports of problems have come by now.
    pub(super) fn new(
        owner: ClientId,
        text: Rope,
        version: i32,
        takes_edits: bool,
        reports_so_far: u64,
    ) -> Self {
        static OPENINGS: AtomicU64 = AtomicU64::new(0);
        Self {
            owner,
            is_outdated: false,
            versions: VecDeque::from([(version, text.clone())]),
            changed_at: disk::nanoseconds_now(),
            reports_at_change: reports_so_far,
            text,
            version,
            trusted: true,
            baseline: Baseline::default(),
            takes_edits,
            landing: None,
            cursor: Cursor { opening: OPENINGS.fetch_add(1, Ordering::Relaxed), edits: 0 },
            saves: 0,
            last_saved: Rope::new(),
            journal: VecDeque::new(),
        }
    }

    /// Applies the changes that lead to `version`. Returns false if this made the buffer untrusted.
    pub(super) fn change(
        &mut self,
        version: i32,
        changes: Vec<Change>,
        columns: Columns,
        reports_so_far: u64,
    ) -> bool {
        let was_trusted = self.trusted;
        self.version = version;
        self.is_outdated = false;
        changes.into_iter().for_each(|change| self.apply_change(change, columns));
        self.baseline.buffer_changed(&self.text);
        self.changed_at = disk::nanoseconds_now();
        self.reports_at_change = reports_so_far;
        self.versions.push_front((version, self.text.clone()));
        self.versions.truncate(VERSIONS_KEPT);
        self.trusted || !was_trusted
    }

    pub(super) fn apply_change(&mut self, change: Change, columns: Columns) {
        let span = match change.range {
            None => {
                self.trusted = true;
                Some(Span::new(0, self.text.len_bytes()))
            }
            Some(_) if !self.trusted => None,
            Some((start, end)) => self.span(start, end, columns),
        };
        let Some(span) = span else { return self.trusted = false };
        refined(&Edit::new(span, change.text), &self.text)
            .into_iter()
            .rev()
            .for_each(|edit| self.apply(edit));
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
        let start = start.offset(&self.text, columns)?;
        let end = end.offset(&self.text, columns).or(past_the_end)?;
        (start <= end).then(|| Span::new(start, end))
    }

    fn apply(&mut self, edit: Edit) {
        edit.apply(&mut self.text);
        match &mut self.landing {
            Some(landing) => landing.saw(edit, &self.text),
            None => self.record(edit),
        }
    }

    fn record(&mut self, edit: Edit) {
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

    pub(super) fn note_if_outdated(&mut self, disk: Option<&str>) {
        self.is_outdated = self.sync_state(disk) == SyncState::Behind && disk.is_some();
    }

    pub(super) fn is_outdated(&self) -> bool {
        self.is_outdated
    }

    pub fn has_unsaved_text(&self) -> bool {
        self.baseline.has_changed(&self.text)
    }

    pub fn holds_unsaved_agent_edit(&self) -> bool {
        self.baseline.holds_agent_edit && self.has_unsaved_text()
    }

    pub fn sync_state(&mut self, disk: Option<&str>) -> SyncState {
        self.baseline.sync_state(&self.text, disk)
    }

    /// Whether the editor has reported any change since the edit was sent.
    pub(super) fn has_reported(&self) -> bool {
        self.landing.as_ref().is_some_and(|landing| landing.has_seen_change(self.version))
    }

    /// `None` while it is too early to tell. `has_expired` is whether the editor's time to report is up.
    pub(super) fn landing_outcome(
        &mut self,
        answer: Option<&EditorReply>,
        has_expired: bool,
    ) -> Option<LandingOutcome> {
        let has_reported = self.has_reported();
        let landing = self.landing.as_mut()?;
        let failed = |error| Some(LandingOutcome::Ended(Err(error)));
        let is_vouched_for = matches!(answer, Some(EditorReply::Applied));
        if is_vouched_for
            && has_reported
            && !landing.has_arrived()
            && let Some(repair) = landing.find_among_typing(&self.text, has_expired)
        {
            self.end_landing();
            return Some(LandingOutcome::Misplaced(repair));
        }
        let is_over = match answer {
            _ if landing.has_arrived() => true,
            Some(EditorReply::Refused(_)) if has_reported => true,
            Some(EditorReply::Refused(reason)) if has_expired => {
                return failed(Error::Refused(reason.clone()));
            }
            _ if has_expired && !has_reported => return failed(Error::BufferUnchanged),
            _ if has_expired => {
                landing.judge_by_content(&self.text);
                // It may be somewhere after all, so it must not be sent again.
                if is_vouched_for && !landing.has_arrived() {
                    return failed(Error::EditNotInBuffer);
                }
                true
            }
            Some(EditorReply::AppliedUnlessStale) => landing.was_overtaken(),
            _ => false,
        };
        is_over.then(|| LandingOutcome::Ended(Ok(self.end_landing())))
    }

    pub(super) fn end_landing(&mut self) -> Landed {
        let Some(landing) = self.landing.take() else { return Landed::Stale };
        let arrived = landing.has_arrived();
        let (ours, held) = landing.into_edits();
        ours.into_iter().rev().for_each(|edit| self.record(edit));
        let cursor = self.cursor;
        held.into_iter().for_each(|edit| self.record(edit));
        if arrived { Landed::Yes(cursor) } else { Landed::Stale }
    }
}
