//! Moves hunks with the changes that others make. A keystroke costs no more in a longer file.

use ropey::Rope;

use super::{Hunk, HunkKind, Hunks};
use crate::diff::{has_words, tracking_edits};
use crate::{Edit, Span, line_ending, same_text, with_endings_of};

impl Hunks {
    /// Moves the hunks with a change that somebody else made. A hunk whose other text now stands in
    /// the file, after an undo for one, is settled and goes.
    pub fn follow(&mut self, edit: &Edit) {
        let old = self.text.clone();
        edit.apply(&mut self.text);
        follow_all(&mut self.proposed, edit, &old, &self.text);
        follow_all(&mut self.applied, edit, &old, &self.text);
    }

    /// Like `follow`, when only the outcome is known.
    pub fn follow_to(&mut self, text: &Rope) {
        if !self.is_empty() && self.text != *text {
            let batch = tracking_edits(&self.text.to_string(), &text.to_string());
            self.sweep(batch.iter().map(|edit| (edit.span, edit)), Self::follow);
        }
        self.text = text.clone();
    }

    /// Makes an edit of whole lines on behalf of hunks of one kind, and moves those of the other.
    pub(super) fn splice(&mut self, edit: &Edit, by: HunkKind) {
        let old = self.text.clone();
        edit.apply(&mut self.text);
        let others = if by == HunkKind::Proposed { &mut self.applied } else { &mut self.proposed };
        // Where two insertions share a place, the proposed one goes second.
        let shares_place = |hunk: &Hunk| hunk.span.is_empty() && hunk.span == edit.span;
        if others
            .iter()
            .any(|hunk| hunk.is_whole_file || hunk.span.collides(edit.span) && !shares_place(hunk))
        {
            return follow_all(others, edit, &old, &self.text);
        }
        for hunk in others.iter_mut().filter(|hunk| hunk.span.start >= edit.span.end) {
            if !shares_place(hunk) || by == HunkKind::Applied {
                hunk.span = hunk.span.shifted(edit.growth());
            }
        }
    }
}

/// `old` is the text before the edit, and `text` the text after it.
fn follow_all(hunks: &mut Vec<Hunk>, edit: &Edit, old: &Rope, text: &Rope) {
    let mut previous_end = 0;
    let mut is_spent = false;
    hunks.retain_mut(|hunk| {
        // One edit settles one hunk, however many look alike.
        if !is_spent && hunk.is_swapped_by(edit, old, text) {
            is_spent = true;
            return false;
        }
        let touched = hunk.is_whole_file || hunk.span.touches(edit.span);
        if hunk.is_whole_file {
            hunk.span = Span::new(0, text.len_bytes());
        } else if touched {
            hunk.follow(edit, text);
        } else if hunk.span.start > edit.span.end {
            hunk.span = hunk.span.shifted(edit.growth());
        }
        if touched || hunk.span.start < previous_end {
            hunk.span = Span::new(hunk.span.start.max(previous_end), hunk.span.end.max(previous_end));
            hunk.reassess(text);
            // Creating or deleting an empty file changes no text, and is no less to be decided.
            let is_textless = hunk.is_whole_file && !hunk.conflicted;
            if !is_textless && holds_exactly(text, hunk.span, &hunk.other) {
                return false;
            }
        }
        previous_end = hunk.span.end;
        true
    });
}

impl Hunk {
    /// Whether the edit puts in or takes out just the lines that a swap would. Among repeated lines an
    /// editor may say that of a place beside the hunk.
    fn is_swapped_by(&self, edit: &Edit, old: &Rope, text: &Rope) -> bool {
        let is_pure = self.span.is_empty() != self.other.is_empty();
        if !is_pure || self.conflicted || self.is_whole_file || edit.growth() != self.growth() {
            return false;
        }
        let window = Span::new(self.span.start.min(edit.span.start), self.span.end.max(edit.span.end));
        if window.len() > 2 * (self.span.len() + self.other.len()) {
            return false;
        }
        let [above, below] =
            [window.start..self.span.start, self.span.end..window.end].map(|side| old.byte_slice(side));
        let now = text.get_byte_slice(window.start..window.end.saturating_add_signed(edit.growth()));
        now.is_some_and(|now| now == format!("{above}{}{below}", self.other))
    }

    /// Moves with an edit that touches it. `text` is the text after the edit.
    fn follow(&mut self, edit: &Edit, text: &Rope) {
        self.is_orphaned |=
            self.original.is_empty() && edit.span.start < self.span.start && self.span.end < edit.span.end;
        // Its lines have been put there in another form, and a swap would double them.
        self.is_orphaned |= self.original.is_empty()
            && edit
                .text
                .lines()
                .filter(has_words)
                .any(|put| self.other.lines().any(|line| line.trim() == put.trim()));
        // Editors describe one change in several ways (a new line below is also a newline typed at
        // the end), so look for the hunk's text at whichever end the edit left in place.
        let length = self.original.len();
        let end = self.span.end.saturating_add_signed(edit.growth());
        let from_start = (self.span.start <= edit.span.start).then_some(self.span.start);
        let from_end = end.checked_sub(length).filter(|_| self.span.end >= edit.span.end);
        let mut places = from_start.into_iter().chain(from_end).map(|start| Span::new(start, start + length));
        self.span = places.find(|&span| holds_exactly(text, span, &self.original)).unwrap_or_else(|| {
            let span = match self.span {
                span if !span.is_empty() && edit.span.end <= span.start => span.shifted(edit.growth()),
                span if !span.is_empty() && edit.span.start >= span.end => span,
                span => {
                    let end = if span.end >= edit.span.end { end } else { edit.span.start + edit.text.len() };
                    Span::new(span.start.min(edit.span.start), end)
                }
            };
            span.to_lines(text)
        });
    }

    /// Finds out whether the span still holds what it did. Line endings do not count, since an editor
    /// may change them with nobody typing, and the hunk then takes on the new ones.
    fn reassess(&mut self, text: &Rope) {
        self.conflicted = self.is_orphaned;
        if !holds_exactly(text, self.span, &self.original) {
            let could_be =
                self.span.len() <= 2 * self.original.len() + 2 && self.span.to_lines(text) == self.span;
            // Editors open a missing file as one empty line.
            let is_alike = |found: &String| {
                (self.is_whole_file || found.is_empty() == self.original.is_empty())
                    && same_text(found, &self.original)
            };
            match could_be.then(|| text.byte_slice(self.span.range()).to_string()).filter(is_alike) {
                Some(found) => {
                    self.other = with_endings_of(&found, &self.other).into();
                    self.original = found.into();
                }
                None => self.conflicted = true,
            }
        }
        // It was the end of the file, and must not run into the lines that now follow.
        if self.span.end < text.len_bytes() && !self.other.is_empty() && !self.other.ends_with('\n') {
            self.other = format!("{}{}", self.other, line_ending(text)).into();
        }
    }
}

/// Whether `span` is whole lines that read `expected`.
fn holds_exactly(text: &Rope, span: Span, expected: &str) -> bool {
    text.get_byte_slice(span.range()).is_some_and(|found| found == expected) && span.to_lines(text) == span
}
