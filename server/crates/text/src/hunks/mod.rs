//! One file's review: spans of its current text, each with the other text that could stand there.
//!
//! Laws, held by `tests/laws.rs`:
//! - `propose` leaves the text alone, and makes its batch in `view()`.
//! - The order of decisions does not change the result.
//! - A decision never changes the text where the user typed, unless it is given a conflicted hunk.

mod follow;
mod links;
mod revise;
mod sweep;

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ropey::Rope;

pub use self::links::LinkedPart;
use crate::{Edit, Span, apply_all};

/// Unique in the process, and rising. A hunk that the agent changes gets a new one, so a decision
/// can never apply to text that the user has not seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HunkId(pub u64);

impl HunkId {
    fn unused() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// What linked hunks have in common. It is unique in the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Link(pub u64);

impl Link {
    pub fn unused() -> Self {
        Self(HunkId::unused().0)
    }
}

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
    /// The first turn whose work is in it.
    pub turn: u32,
    /// It stands for the file itself, as its creation or deletion does, so typing anywhere conflicts.
    pub is_whole_file: bool,
    /// It was a place between two lines, and they were removed together, or its own were put there.
    pub is_orphaned: bool,
    /// The hunks with the same link are parts of one change, and are decided together.
    pub link: Option<Link>,
}

impl Hunk {
    pub fn new(kind: HunkKind, span: Span, original: &str, other: &str, turn: u32) -> Self {
        Self {
            id: HunkId::unused(),
            kind,
            span,
            original: original.into(),
            other: other.into(),
            conflicted: false,
            turn,
            is_whole_file: false,
            is_orphaned: false,
            link: None,
        }
    }

    fn swap_edit(&self) -> Edit {
        Edit::new(self.span, &*self.other)
    }

    /// How many bytes longer a swap makes the text.
    fn growth(&self) -> isize {
        self.other.len() as isize - self.span.len() as isize
    }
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

    /// `None` unless the hunks fit the text, which stored ones might not.
    pub fn restored(text: Rope, hunks: Vec<Hunk>) -> Option<Self> {
        let (proposed, applied) = hunks.into_iter().partition(|hunk| hunk.kind == HunkKind::Proposed);
        let fit = |hunks: &Vec<Hunk>| {
            hunks.iter().all(|hunk| text.get_byte_slice(hunk.span.range()).is_some())
                && hunks.windows(2).all(|pair| pair[0].span.end <= pair[1].span.start)
        };
        (fit(&proposed) && fit(&applied)).then_some(Self { text, proposed, applied })
    }

    pub fn text(&self) -> &Rope {
        &self.text
    }

    pub fn iter(&self) -> impl Iterator<Item = &Hunk> {
        self.proposed.iter().chain(&self.applied)
    }

    pub fn of_kind(&self, kind: HunkKind) -> &[Hunk] {
        if kind == HunkKind::Proposed { &self.proposed } else { &self.applied }
    }

    fn of_kind_mut(&mut self, kind: HunkKind) -> &mut Vec<Hunk> {
        if kind == HunkKind::Proposed { &mut self.proposed } else { &mut self.applied }
    }

    pub fn is_empty(&self) -> bool {
        self.proposed.is_empty() && self.applied.is_empty()
    }

    /// The text as the agent sees it: with its proposals in place, except where the user typed.
    pub fn view(&self) -> String {
        self.swapped(self.proposed.iter().filter(|hunk| !hunk.conflicted))
    }

    /// The text without the agent's applied edits, except where the user typed.
    pub fn before(&self) -> String {
        self.swapped(self.applied.iter().filter(|hunk| !hunk.conflicted))
    }

    /// The text with the other text of these hunks, which must be of one kind and in order.
    pub fn swapped<'a>(&self, hunks: impl IntoIterator<Item = &'a Hunk>) -> String {
        apply_all(&self.text.to_string(), &hunks.into_iter().map(Hunk::swap_edit).collect::<Vec<_>>())
    }

    /// The proposals that are in `view()`, each with its place there.
    pub fn proposals_in_view(&self) -> impl Iterator<Item = (Span, &Hunk)> {
        self.proposed.iter().filter(|hunk| !hunk.conflicted).scan(0, |shift, hunk| {
            let start = hunk.span.start.saturating_add_signed(*shift);
            *shift += hunk.growth();
            Some((Span::new(start, start + hunk.other.len()), hunk))
        })
    }

    /// Where a place in the text is in `view()`.
    fn in_view(&self, offset: usize) -> usize {
        let above = self.proposed.iter().filter(|hunk| !hunk.conflicted && hunk.span.end <= offset);
        offset.saturating_add_signed(above.filter(|hunk| hunk.span.start < offset).map(Hunk::growth).sum())
    }

    /// The lines of `view()` that stand for these lines of the text, and for any proposal among them.
    pub fn span_in_view(&self, mut span: Span) -> Span {
        let mut growth = 0;
        let selected = span;
        for hunk in self.proposed.iter().filter(|hunk| !hunk.conflicted) {
            if hunk.span.collides(selected) || hunk.span.is_empty() && hunk.span.touches(selected) {
                span = Span::new(span.start.min(hunk.span.start), span.end.max(hunk.span.end));
                growth += hunk.growth();
            }
        }
        let start = self.in_view(span.start);
        Span::new(start, (start + span.len()).saturating_add_signed(growth))
    }

    /// Puts the other text of these hunks in the file and drops them: accept, or revert. Returns the
    /// batch that does the same to the real file.
    pub fn swap(&mut self, kind: HunkKind, ids: &[HunkId]) -> Vec<Edit> {
        let ids: HashSet<_> = ids.iter().collect();
        let chosen = self.of_kind(kind).iter().filter(|hunk| ids.contains(&hunk.id));
        let chosen: Vec<_> = chosen.map(|hunk| (hunk.span, hunk.id)).collect();
        let mut batch = Vec::new();
        self.sweep(chosen.into_iter(), |near, id| batch.extend(near.swap_one(kind, id)));
        batch.reverse();
        batch
    }

    fn swap_one(&mut self, kind: HunkKind, id: HunkId) -> Option<Edit> {
        // By their order and not their places, since two insertions may have come to share one.
        let hunks = self.of_kind_mut(kind);
        let index = hunks.iter().position(|hunk| hunk.id == id)?;
        let edit = hunks.remove(index).swap_edit();
        hunks[index..].iter_mut().for_each(|below| below.span = below.span.shifted(edit.growth()));
        if kind == HunkKind::Proposed {
            // Accepting more of the agent's work on these lines keeps what it is built on.
            self.applied.retain(|hunk| {
                !hunk.span.collides(edit.span) || hunk.span.is_empty() && edit.span.is_empty()
            });
        }
        self.splice(&edit, kind);
        Some(edit)
    }

    /// Puts back a hunk that once stood in this very text. Returns false if another is in its place.
    pub fn reinstate(&mut self, hunk: Hunk) -> bool {
        let hunks = self.of_kind_mut(hunk.kind);
        let place = place_among(hunks, hunk.span);
        let mut neighbours = hunks[place.saturating_sub(1)..].iter().take(2);
        let is_free = neighbours.all(|other| !other.is_whole_file && !other.span.collides(hunk.span));
        if is_free {
            hunks.insert(place, hunk);
        }
        is_free
    }

    /// Gives the applied hunks that touch a span to another turn.
    pub fn reassign(&mut self, span: Span, turn: u32) {
        self.applied.iter_mut().filter(|hunk| hunk.span.touches(span)).for_each(|hunk| hunk.turn = turn);
    }

    /// Drops the chosen hunks and leaves the text: reject, or keep.
    pub fn remove(&mut self, chosen: impl Fn(&Hunk) -> bool) -> Vec<Hunk> {
        let mut removed: Vec<Hunk> = self.proposed.extract_if(.., |hunk| chosen(hunk)).collect();
        removed.extend(self.applied.extract_if(.., |hunk| chosen(hunk)));
        removed
    }
}

/// Where a hunk with this span belongs among sorted ones.
fn place_among(hunks: &[Hunk], span: Span) -> usize {
    hunks.partition_point(|above| (above.span.start, above.span.end) <= (span.start, span.end))
}
