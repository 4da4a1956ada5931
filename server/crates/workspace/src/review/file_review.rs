//! One file's review, and how its hunks keep their places as the file changes.

use std::collections::HashSet;
use std::path::Path;

use pillion_text::{Edit, HunkKind, Hunks, Rope};

use super::lost_buffer::{LostBuffer, propose_unsaved_edits};
use super::removed_hunks::RemovedHunks;
use super::reviewed_file::ReviewedFile;
use crate::files::buffers::{Buffer, Buffers, Cursor};
use crate::files::disk::stand_in;

#[derive(Clone, Default)]
pub(crate) struct FileReview {
    pub file: ReviewedFile,
    /// Whether the file existed when it was last looked at.
    pub exists: bool,
    /// How far the hunks have followed the file's buffer, while it is open.
    pub cursor: Option<Cursor>,
    /// The hunks before the file began to change in unknown ways. Each new text is reached from these,
    /// so a checkout that comes back, or a buffer that opens with unsaved text, finds them whole.
    pub pristine: Option<Hunks>,
    /// The hunks before somebody else first changed any of them. If that turns out to have been a formatter
    /// or a command, they are found again from these.
    pub last_intact: Option<Hunks>,
    pub removed_hunks: RemovedHunks,
    pub lost: Option<LostBuffer>,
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
        buffers.with(path, |buffer| self.follow_open_buffer(buffer));
    }

    fn follow_open_buffer(&mut self, buffer: &Buffer) {
        if buffer.counts_as_closed() || self.is_set_aside() || self.cursor == Some(buffer.cursor) {
            return;
        }
        match self.cursor.and_then(|cursor| buffer.edits_since(cursor)) {
            Some(edits) => self.follow(edits),
            None if buffer.has_unsaved_text() => self.anchor_in_unsaved(buffer.settled()),
            None => self.anchor(buffer.settled()),
        }
        self.removed_hunks.bring_back(&mut self.file.hunks);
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
            self.removed_hunks.note_applied(before, &self.file.hunks);
        }
        let pristine = self.pristine.take();
        self.last_intact = self.last_intact.take().or(before_touch.map(|before| pristine.unwrap_or(before)));
    }

    /// The review as it was in a lost buffer, unless a hunk has been decided or changed by the agent since.
    pub fn as_in_lost_buffer(&self) -> Option<ReviewedFile> {
        let hunks = self.lost.as_ref()?.hunks_if_untouched(&self.file.hunks)?.clone();
        Some(ReviewedFile { hunks, is_unsaved: true, ..self.file.clone() })
    }

    /// The buffer that the hunks stand in is gone, so they move to this text. Returns whether an applied edit has
    /// become a proposal by that.
    pub fn lose_buffer(&mut self, text: &Rope) -> bool {
        let in_buffer = self.file.hunks.clone();
        let with_proposals = propose_unsaved_edits(&in_buffer, text);
        let has_proposed = with_proposals.is_some();
        match with_proposals {
            Some(hunks) => {
                self.file.hunks = hunks;
                self.pristine = None;
                self.last_intact = None;
            }
            None => self.follow_to(text),
        }
        // The editor's undo history, which could have brought these back, is gone too.
        self.removed_hunks.clear();
        self.file.is_unsaved = false;
        self.cursor = None;
        self.lost = Some(LostBuffer::new(in_buffer, &self.file.hunks));
        has_proposed
    }

    /// Moves the hunks to a buffer that has opened with unsaved text, which may be the lost buffer's.
    fn anchor_in_unsaved(&mut self, text: &Rope) {
        let Some(lost) = self.as_in_lost_buffer().filter(|_| text != self.file.hunks.text()) else {
            return self.anchor(text);
        };
        self.file = lost;
        self.pristine = None;
        if !self.lose_buffer(text) {
            self.lost = None;
        }
    }

    /// Moves the hunks to an earlier text, as they stood before anybody had changed them.
    pub fn rewind_to(&mut self, text: &Rope) {
        self.pristine = self.last_intact.take().or(self.pristine.take());
        self.anchor(text);
    }

    /// Moves the hunks to a text that came about in an unknown way.
    pub fn anchor(&mut self, text: &Rope) {
        self.cursor = None;
        if std::mem::take(&mut self.file.is_unsaved) && !self.is_set_aside() && self.file.hunks.text() != text
        {
            self.lose_buffer(text);
        } else if let Some(lost) = self.as_in_lost_buffer() {
            self.follow_to(text);
            self.lost = Some(LostBuffer::new(lost.hunks, &self.file.hunks));
        } else {
            self.follow_to(text);
        }
    }

    fn follow_to(&mut self, text: &Rope) {
        let shown = &self.file.hunks;
        if self.is_set_aside() || shown.text() == text {
            return;
        }
        if self.pristine.is_none() && !shown.is_empty() {
            self.pristine = Some(shown.clone());
        }
        let mut hunks = self.pristine.clone().unwrap_or_default();
        hunks.follow_to(text);
        // Of the hunks that had settled, only an applied hunk comes back, and only with its text.
        let shown: HashSet<_> = shown.iter().map(|hunk| hunk.id).collect();
        hunks
            .remove(|hunk| (hunk.conflicted || hunk.kind == HunkKind::Proposed) && !shown.contains(&hunk.id));
        self.file.hunks = hunks;
    }
}
