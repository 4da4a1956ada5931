//! One file's review: spans of its current text, each with the other text that could stand there.
//!
//! Laws, held by `tests/laws.rs`:
//! - `propose(wanted)` leaves the text alone and makes `view()` equal `wanted`.
//! - The order of decisions does not change the result.
//! - Only `swap` changes the text, and never where the user typed unless given a conflicted hunk.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ropey::Rope;

use crate::{Edit, Span, apply_all, fine_edits, line_edits, same_text};

/// Unique in the process, and rising. A hunk that the agent changes gets a new one, so a decision
/// can never apply to text that the user has not seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct HunkId(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HunkKind {
    /// The other text is the agent's, and is not in the file yet.
    Proposed,
    /// The other text is what stood there before the agent's edit.
    Applied,
}

#[derive(Clone, Debug)]
pub struct Hunk {
    pub id: HunkId,
    pub kind: HunkKind,
    /// Whole lines of the current text.
    pub span: Span,
    /// What the span held when the hunk was made.
    pub original: Arc<str>,
    pub other: Arc<str>,
    /// The span no longer holds `original`: somebody typed in it.
    pub conflicted: bool,
    /// It was a place between two lines, and they were removed together.
    orphaned: bool,
}

impl Hunk {
    fn new(kind: HunkKind, span: Span, original: &str, other: &str) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let id = HunkId(NEXT.fetch_add(1, Ordering::Relaxed));
        Self {
            id,
            kind,
            span,
            original: original.into(),
            other: other.into(),
            conflicted: false,
            orphaned: false,
        }
    }

    fn swap_edit(&self) -> Edit {
        Edit::new(self.span, &*self.other)
    }

    /// Moves with an edit that touches it. `text` is the text after the edit.
    fn follow(&mut self, edit: &Edit, text: &Rope) {
        self.orphaned |=
            self.original.is_empty() && edit.span.start < self.span.start && self.span.end < edit.span.end;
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
}

/// `text` is the text after the edit.
fn follow_all(hunks: &mut Vec<Hunk>, edit: &Edit, text: &Rope) {
    let mut previous_end = 0;
    hunks.retain_mut(|hunk| {
        let touched = hunk.span.touches(edit.span);
        if touched {
            hunk.follow(edit, text);
        } else if hunk.span.start > edit.span.end {
            hunk.span = hunk.span.shifted(edit.growth());
        }
        if touched || hunk.span.start < previous_end {
            hunk.span = Span::new(hunk.span.start.max(previous_end), hunk.span.end.max(previous_end));
            hunk.conflicted = hunk.orphaned || !holds_in_substance(text, hunk.span, &hunk.original);
            if holds_exactly(text, hunk.span, &hunk.other) {
                return false;
            }
        }
        previous_end = hunk.span.end;
        true
    });
}

fn swapped(text: &str, hunks: &[Hunk]) -> String {
    let batch: Vec<Edit> = hunks.iter().filter(|hunk| !hunk.conflicted).map(Hunk::swap_edit).collect();
    apply_all(text, &batch)
}

/// Rebuilds `hunks` so that swapping them all turns `text` into `other`, and returns the new ones.
/// A hunk that stays the same keeps its id. A conflicted one stays unless a new one supersedes it.
fn revise(hunks: &mut Vec<Hunk>, kind: HunkKind, text: &str, other: &str) -> Vec<HunkId> {
    let (conflicted, intact): (Vec<_>, Vec<_>) = hunks.drain(..).partition(|hunk| hunk.conflicted);
    let mut made = Vec::new();
    for edit in line_edits(text, other) {
        let same = intact.iter().find(|hunk| hunk.span == edit.span && *hunk.other == edit.text);
        hunks.push(same.cloned().unwrap_or_else(|| {
            let hunk = Hunk::new(kind, edit.span, &text[edit.span.range()], &edit.text);
            made.push(hunk.id);
            hunk
        }));
    }
    for hunk in conflicted {
        if !hunks.iter().any(|newer| newer.span.collides(hunk.span)) {
            hunks.push(hunk);
        }
    }
    hunks.sort_by_key(|hunk| (hunk.span.start, hunk.span.end));
    made
}

/// Whether `span` is whole lines that read `expected`.
fn holds_exactly(text: &Rope, span: Span, expected: &str) -> bool {
    text.get_byte_slice(span.range()).is_some_and(|found| found == expected) && span.to_lines(text) == span
}

/// The same but for line endings, which an editor may change with nobody typing.
fn holds_in_substance(text: &Rope, span: Span, expected: &str) -> bool {
    let found = text.byte_slice(span.range()).to_string();
    found.is_empty() == expected.is_empty() && same_text(&found, expected) && span.to_lines(text) == span
}

/// Hunks of one kind are sorted and never overlap. A proposal may lie over an applied hunk.
#[derive(Clone, Debug, Default)]
pub struct Hunks {
    text: Rope,
    proposed: Vec<Hunk>,
    applied: Vec<Hunk>,
}

impl Hunks {
    pub fn new(text: Rope) -> Self {
        Self { text, ..Self::default() }
    }

    /// One proposal for the whole text, as for a new file.
    pub fn whole(text: Rope, proposed: &str) -> Self {
        let hunk = Hunk::new(HunkKind::Proposed, Span::new(0, text.len_bytes()), &text.to_string(), proposed);
        Self { text, proposed: vec![hunk], applied: Vec::new() }
    }

    pub fn text(&self) -> &Rope {
        &self.text
    }

    pub fn iter(&self) -> impl Iterator<Item = &Hunk> {
        self.proposed.iter().chain(&self.applied)
    }

    pub fn is_empty(&self) -> bool {
        self.proposed.is_empty() && self.applied.is_empty()
    }

    /// The text as the agent sees it: with its proposals in place, except where the user typed.
    pub fn view(&self) -> String {
        swapped(&self.text.to_string(), &self.proposed)
    }

    /// Two texts whose difference is every proposal, conflicted ones too: the text with what each
    /// was made for, and with what each proposes. Proposing one over the other and then following
    /// to the real text gives the same hunks again.
    pub fn outline(&self) -> (String, String) {
        let text = self.text.to_string();
        let with = |side: fn(&Hunk) -> &str| {
            apply_all(
                &text,
                &self.proposed.iter().map(|hunk| Edit::new(hunk.span, side(hunk))).collect::<Vec<_>>(),
            )
        };
        (with(|hunk| &hunk.original), with(|hunk| &hunk.other))
    }

    /// The text without the agent's applied edits, except where the user typed.
    pub fn before(&self) -> String {
        swapped(&self.text.to_string(), &self.applied)
    }

    /// Moves the hunks with a change that somebody else made. A hunk whose other text now stands in
    /// the file, after an undo for one, is settled and goes.
    pub fn follow(&mut self, edit: &Edit) {
        edit.apply(&mut self.text);
        follow_all(&mut self.proposed, edit, &self.text);
        follow_all(&mut self.applied, edit, &self.text);
    }

    /// Like `follow`, when only the outcome is known.
    pub fn follow_to(&mut self, text: &Rope) {
        if !self.is_empty() && self.text != *text {
            fine_edits(&self.text.to_string(), &text.to_string())
                .iter()
                .rev()
                .for_each(|edit| self.follow(edit));
        }
        self.text = text.clone();
    }

    /// Makes `view()` equal `wanted`, and returns the hunks that this made.
    pub fn propose(&mut self, wanted: &str) -> Vec<HunkId> {
        revise(&mut self.proposed, HunkKind::Proposed, &self.text.to_string(), wanted)
    }

    /// Adds a hunk that changes no text, so that creating an empty file can be reviewed too.
    pub fn mark(&mut self, kind: HunkKind) {
        let hunks = if kind == HunkKind::Proposed { &mut self.proposed } else { &mut self.applied };
        if hunks.is_empty() {
            hunks.push(Hunk::new(kind, Span::at(0), "", ""));
        }
    }

    /// Makes the change from `view()` to `wanted` in the text itself, as applied hunks. Returns the
    /// batch that does the same to the real file.
    pub fn apply(&mut self, wanted: &str) -> Vec<Edit> {
        let before = self.before();
        let typed_in: Vec<_> =
            self.applied.iter().filter(|hunk| hunk.conflicted).map(|hunk| hunk.id).collect();
        let made = self.propose(wanted);
        let batch = self.swap(&made);
        // The agent editing its own hunk is no conflict.
        self.applied.retain(|hunk| !hunk.conflicted || typed_in.contains(&hunk.id));
        revise(&mut self.applied, HunkKind::Applied, &self.text.to_string(), &before);
        batch
    }

    /// Puts the other text of these hunks in the file and drops them: accept, or revert. Returns the
    /// batch that does the same to the real file. The hunks must be of one kind.
    pub fn swap(&mut self, ids: &[HunkId]) -> Vec<Edit> {
        let batch: Vec<Edit> = self.remove(ids).iter().map(Hunk::swap_edit).collect();
        batch.iter().rev().for_each(|edit| self.follow(edit));
        batch
    }

    /// Drops these hunks and leaves the text: reject, or keep.
    pub fn remove(&mut self, ids: &[HunkId]) -> Vec<Hunk> {
        let mut removed: Vec<Hunk> = self.proposed.extract_if(.., |hunk| ids.contains(&hunk.id)).collect();
        removed.extend(self.applied.extract_if(.., |hunk| ids.contains(&hunk.id)));
        removed
    }
}
