//! What waits for the user's decision in each file, and how it keeps its place as the file changes.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use pillion_text::{Edit, Hunk, HunkKind, Hunks, Rope};

use crate::departed::Departed;
use crate::disk::stand_in;
use crate::{Buffers, Cursor, Form, Workspace};

/// What the hunks of one kind do to the file itself. A move is a deletion and a creation that names it,
/// and the two are decided together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fate {
    Created { from: Option<PathBuf> },
    Deleted { to: Option<PathBuf> },
}

impl Fate {
    pub(crate) fn with(&self, other_end: Option<PathBuf>) -> Self {
        match self {
            Self::Created { .. } => Self::Created { from: other_end },
            Self::Deleted { .. } => Self::Deleted { to: other_end },
        }
    }
}

/// Why a hunk has no lines to show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opaque {
    /// The file is, or was, a binary file or a link.
    Binary,
    /// Only the file's mode or its encoding has changed.
    Form,
}

#[derive(Clone, Debug, Default)]
pub struct ReviewedFile {
    pub path: PathBuf,
    pub hunks: Hunks,
    pub proposed: Option<Fate>,
    pub applied: Option<Fate>,
    /// For a file that a decision would bring back, move here, or give its old form again.
    pub form: Option<Form>,
    /// When its oldest applied hunk was made, in seconds since 1970. No earlier commit can hold it.
    pub applied_at: u64,
}

impl ReviewedFile {
    pub fn fate(&self, kind: HunkKind) -> Option<&Fate> {
        let fate = if kind == HunkKind::Proposed { &self.proposed } else { &self.applied };
        fate.as_ref().filter(|_| self.has(kind))
    }

    /// The other end of its move, if that is among `files`, which are sorted by path. Only the new end's
    /// word counts, since a file may have moved on from where its old end last saw it.
    pub fn other_end<'a>(&self, kind: HunkKind, files: &'a [Self]) -> Option<&'a Self> {
        let is_move = |old: &Self, new: &Self| matches!((old.fate(kind), new.fate(kind)), (Some(Fate::Deleted { to: Some(_) }), Some(Fate::Created { from: Some(from) })) if *from == old.path);
        let (Fate::Created { from: named } | Fate::Deleted { to: named }) = self.fate(kind)?;
        let named = files.binary_search_by(|file| Some(&file.path).cmp(&named.as_ref())).ok();
        let is_other_end = |other: &&Self| is_move(self, other) || is_move(other, self);
        match (named.map(|at| &files[at]).filter(is_other_end), self.fate(kind)?) {
            (None, Fate::Deleted { to: Some(_) }) => files.iter().find(is_other_end),
            (found, _) => found,
        }
    }

    /// `None` for a hunk of ordinary lines.
    pub fn opaque(&self, hunk: &Hunk) -> Option<Opaque> {
        let has_same_text = hunk.kind == HunkKind::Applied && hunk.other == hunk.original;
        if [&hunk.original, &hunk.other].iter().any(|text| stand_in::parse(text).is_some()) {
            Some(Opaque::Binary)
        } else if has_same_text && !hunk.conflicted && self.fate(hunk.kind).is_none() {
            Some(Opaque::Form)
        } else {
            None
        }
    }

    pub fn has(&self, kind: HunkKind) -> bool {
        !self.hunks.of_kind(kind).is_empty()
    }

    /// Whether swapping the hunks of this kind makes the file, or removes it.
    pub(crate) fn swap_makes_file(&self, kind: HunkKind) -> Option<bool> {
        Some(matches!(self.fate(kind)?, Fate::Created { .. }) == (kind == HunkKind::Proposed))
    }
}

#[derive(Clone, Default)]
pub(crate) struct FileReview {
    pub file: ReviewedFile,
    /// At the last look.
    pub exists: bool,
    /// How far the hunks have followed the file's buffer, while it is open.
    pub cursor: Option<Cursor>,
    /// The hunks before the file began to change in unknown ways. Each new text is reached from these,
    /// so a checkout that comes back, or a buffer that opens with unsaved text, finds them whole.
    pub pristine: Option<Hunks>,
    /// The hunks before somebody else first changed any of them. If that turns out to have been a formatter
    /// or a command, they are found again from these.
    pub last_intact: Option<Hunks>,
    pub departed: Departed,
}

impl std::ops::Deref for FileReview {
    type Target = ReviewedFile;

    fn deref(&self) -> &ReviewedFile {
        &self.file
    }
}

impl FileReview {
    /// The file went away under its hunks. They are set aside until it is back.
    pub fn is_set_aside(&self) -> bool {
        let expects_none = |kind| self.swap_makes_file(kind) == Some(true);
        !self.exists
            && !self.hunks.is_empty()
            && !expects_none(HunkKind::Proposed)
            && !expects_none(HunkKind::Applied)
    }

    pub fn is_pending(&self) -> bool {
        !self.hunks.is_empty() && !self.is_set_aside()
    }

    /// Follows the typing since the last look, if the file is open. The hunk of a binary file stays as it is.
    pub fn catch_up(&mut self, buffers: &Buffers, path: &Path) {
        if !stand_in::is_rope(self.hunks.text()) {
            self.follow_buffer(buffers, path);
        }
    }

    pub fn follow_buffer(&mut self, buffers: &Buffers, path: &Path) {
        let open = buffers.open.lock();
        let buffer = open.get(path).filter(|buffer| !buffer.counts_as_closed());
        let Some(buffer) = buffer.filter(|buffer| !self.is_set_aside() && self.cursor != Some(buffer.cursor))
        else {
            return;
        };
        match self.cursor.and_then(|cursor| buffer.edits_since(cursor)) {
            Some(edits) => self.follow(edits),
            None => self.anchor(buffer.settled()),
        }
        self.departed.bring_back(&mut self.file.hunks);
        self.cursor = Some(buffer.cursor);
    }

    fn follow<'a>(&mut self, edits: impl Iterator<Item = &'a Edit>) {
        let mut before_touch = None;
        for edit in edits {
            let is_touched = || self.file.hunks.iter().any(|hunk| hunk.span.touches(edit.span));
            if before_touch.is_none() && is_touched() {
                before_touch = Some(self.file.hunks.clone());
            }
            self.file.hunks.follow(edit);
        }
        if let Some(before) = &before_touch {
            self.departed.note_applied(before, &self.file.hunks);
        }
        let pristine = self.pristine.take();
        self.last_intact = self.last_intact.take().or(before_touch.map(|before| pristine.unwrap_or(before)));
    }

    /// Moves the hunks to an earlier text, as they stood before anybody had changed them.
    pub fn rewind_to(&mut self, text: &Rope) {
        self.pristine = self.last_intact.take().or(self.pristine.take());
        self.anchor(text);
    }

    /// Moves the hunks to a text that came about in an unknown way.
    pub fn anchor(&mut self, text: &Rope) {
        self.cursor = None;
        let shown = &self.file.hunks;
        if self.is_set_aside() || shown.text() == text {
            return;
        }
        if self.pristine.is_none() && !shown.is_empty() {
            self.pristine = Some(shown.clone());
        }
        let mut hunks = self.pristine.clone().unwrap_or_default();
        hunks.follow_to(text);
        // Of those that had settled, only an applied hunk comes back, and only with its text.
        let shown: HashSet<_> = shown.iter().map(|hunk| hunk.id).collect();
        hunks
            .remove(|hunk| (hunk.conflicted || hunk.kind == HunkKind::Proposed) && !shown.contains(&hunk.id));
        self.file.hunks = hunks;
    }
}

impl Workspace {
    /// Every file that has hunks, by path.
    pub fn review(&self) -> Vec<ReviewedFile> {
        self.catch_up_reviews();
        let files = self.review.lock();
        files.values().filter(|review| review.is_pending()).map(|review| review.file.clone()).collect()
    }

    /// `None` if the file has no hunks.
    pub fn reviewed_file(&self, path: &Path) -> Option<ReviewedFile> {
        let mut files = self.review.lock();
        let review = files.get_mut(path)?;
        self.catch_up(review);
        review.is_pending().then(|| review.file.clone())
    }

    pub(crate) fn catch_up_reviews(&self) {
        self.review.lock().values_mut().for_each(|review| self.catch_up(review));
    }

    fn catch_up(&self, review: &mut FileReview) {
        if self.buffers.is_open(&review.path) {
            review.catch_up(&self.buffers, &review.path.clone());
        }
        self.record_returns(review);
    }

    /// An undo that brings the agent's text back is a step, or a rewind would take it for the user's work.
    fn record_returns(&self, review: &mut FileReview) {
        let steps = review.departed.take_steps(&review.file.path, self.turn());
        if !steps.is_empty() {
            self.add_steps(steps);
            self.mark_for_storing([review.path.clone()]);
        }
    }

    /// Brings back a review that was stored. `refresh` then moves it to the file as it is now.
    pub fn restore(&self, file: ReviewedFile) {
        self.keep_review(FileReview { file, exists: true, ..FileReview::default() });
    }

    pub(crate) fn proposed_deletions(&self) -> Vec<PathBuf> {
        let is_deleted = |file: &ReviewedFile| {
            matches!(file.fate(HunkKind::Proposed), Some(Fate::Deleted { .. }))
                && file.hunks.of_kind(HunkKind::Proposed).iter().all(|hunk| !hunk.conflicted)
        };
        self.review().into_iter().filter(is_deleted).map(|file| file.path).collect()
    }

    pub(crate) fn review_of(&self, path: &Path) -> FileReview {
        let empty = || FileReview {
            file: ReviewedFile { path: path.to_owned(), ..Default::default() },
            ..Default::default()
        };
        self.review.lock().get(path).cloned().unwrap_or_else(empty)
    }

    pub(crate) fn keep_review(&self, mut review: FileReview) {
        self.record_returns(&mut review);
        let is_spent = review.hunks.is_empty() && review.pristine.is_none() && review.departed.is_empty();
        let mut files = self.review.lock();
        if is_spent || !self.is_reviewed() {
            files.remove(&review.path);
        } else {
            files.insert(review.path.clone(), review);
        }
    }
}
