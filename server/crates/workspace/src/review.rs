//! What waits for the user's decision in each file, and how it keeps its place as the file changes.

use std::path::{Path, PathBuf};

use pillion_text::{HunkKind, Hunks, Rope};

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

#[derive(Clone, Debug, Default)]
pub struct ReviewedFile {
    pub path: PathBuf,
    pub hunks: Hunks,
    pub proposed: Option<Fate>,
    pub applied: Option<Fate>,
    /// For a file that a decision would bring back or move here.
    pub form: Option<Form>,
    /// When its oldest applied hunk was made, in seconds since 1970. No earlier commit can hold it.
    pub applied_at: u64,
}

impl ReviewedFile {
    pub fn fate(&self, kind: HunkKind) -> Option<&Fate> {
        let fate = if kind == HunkKind::Proposed { &self.proposed } else { &self.applied };
        fate.as_ref().filter(|_| self.has(kind))
    }

    /// The other end of its move, if that is among `files`. Only the new end's word counts, since a file
    /// may have moved on from where its old end last saw it.
    pub fn other_end<'a>(&self, kind: HunkKind, files: &'a [Self]) -> Option<&'a Self> {
        let is_move = |old: &Self, new: &Self| matches!((old.fate(kind), new.fate(kind)), (Some(Fate::Deleted { to: Some(_) }), Some(Fate::Created { from: Some(from) })) if *from == old.path);
        self.fate(kind)?;
        files.iter().find(|other| is_move(self, other) || is_move(other, self))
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

    /// Follows the typing since the last look, if the file is open.
    pub fn catch_up(&mut self, buffers: &Buffers, path: &Path) {
        let open = buffers.open.lock();
        let buffer = open.get(path).filter(|buffer| !buffer.baseline.is_left_over(&buffer.text));
        let Some(buffer) = buffer.filter(|_| !self.is_set_aside()) else { return };
        match self.cursor.and_then(|cursor| buffer.edits_since(cursor)) {
            Some(edits) => {
                for edit in edits {
                    self.file.hunks.follow(edit);
                    self.pristine = None;
                }
            }
            None => self.anchor(buffer.settled()),
        }
        self.cursor = Some(buffer.cursor);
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
        hunks.remove(|hunk| {
            (hunk.conflicted || hunk.kind == HunkKind::Proposed) && shown.iter().all(|old| old.id != hunk.id)
        });
        self.file.hunks = hunks;
    }
}

impl Workspace {
    /// Every file that has hunks, by path.
    pub fn review(&self) -> Vec<ReviewedFile> {
        let mut files = self.review.lock();
        files.iter_mut().for_each(|(path, review)| review.catch_up(&self.buffers, path));
        files.values().filter(|review| review.is_pending()).map(|review| review.file.clone()).collect()
    }

    /// Brings back a review that was stored. `refresh` then moves it to the file as it is now.
    pub fn restore(&self, file: ReviewedFile) {
        self.keep_review(FileReview { file, exists: true, cursor: None, pristine: None });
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

    pub(crate) fn keep_review(&self, review: FileReview) {
        let mut files = self.review.lock();
        let changed = if !self.is_reviewed() || review.hunks.is_empty() && review.pristine.is_none() {
            files.remove(&review.path).is_some()
        } else {
            files.insert(review.path.clone(), review).is_none()
        };
        if changed && self.buffers.editor.is_some() {
            self.watch.follow(files.keys().cloned().collect());
        }
    }
}
