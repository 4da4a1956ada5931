//! Links the hunks that are parts of one change, so that they are decided together.
//!
//! Linked hunks stay hunks of their own, so typing between them is no conflict.

use std::collections::{HashMap, HashSet};

use super::{Hunk, HunkId, HunkKind, Hunks, Link};
use crate::parts::{EditShape, Part, belonging_together};

/// A hunk's place among those that it is linked with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LinkedPart {
    pub link: Link,
    /// Counted from one, from the top of the file.
    pub number: usize,
    pub count: usize,
    /// Somebody has typed in one of the parts, so a plain swap passes over all of them.
    pub has_conflict: bool,
}

/// Disjoint sets of indices.
struct Sets(Vec<usize>);

impl Sets {
    fn root(&mut self, mut at: usize) -> usize {
        while self.0[at] != at {
            self.0[at] = self.0[self.0[at]];
            at = self.0[at];
        }
        at
    }

    fn join(&mut self, one: usize, other: usize) {
        let roots = [self.root(one), self.root(other)];
        self.0[roots[0].max(roots[1])] = roots[0].min(roots[1]);
    }
}

impl Hunks {
    /// The hunks that are linked with at least one other.
    pub fn linked_parts(&self) -> HashMap<HunkId, LinkedPart> {
        let mut members = HashMap::<Link, Vec<&Hunk>>::new();
        for (link, hunk) in self.iter().filter_map(|hunk| Some((hunk.link?, hunk))) {
            members.entry(link).or_default().push(hunk);
        }
        let mut parts = HashMap::new();
        for (link, hunks) in members.into_iter().filter(|(_, hunks)| hunks.len() > 1) {
            let count = hunks.len();
            let has_conflict = hunks.iter().any(|hunk| hunk.conflicted);
            let numbered = hunks.into_iter().zip(1..);
            parts.extend(
                numbered.map(|(hunk, number)| (hunk.id, LinkedPart { link, number, count, has_conflict })),
            );
        }
        parts
    }

    /// Links the hunks of one kind that one edit has just made, where they make no sense alone. `before` are the
    /// hunks from before that edit.
    pub fn link_parts(&mut self, kind: HunkKind, before: &Hunks, shape: EditShape) {
        let known: HashSet<_> = before.of_kind(kind).iter().map(|hunk| hunk.id).collect();
        let hunks = self.of_kind(kind);
        let fresh = Vec::from_iter((0..hunks.len()).filter(|&at| !known.contains(&hunks[at].id)));
        if fresh.len() > 1 {
            let text = self.text.to_string();
            let is_applied = kind == HunkKind::Applied;
            let mut previous_end = hunks[fresh[0]].span.start;
            let part = |&at: &usize| {
                let Hunk { original, other, span, .. } = &hunks[at];
                let (old, new) = if is_applied { (other, original) } else { (original, other) };
                Part { old, new, gap: &text[std::mem::replace(&mut previous_end, span.end)..span.start] }
            };
            let pairs = belonging_together(&Vec::from_iter(fresh.iter().map(part)), shape, &text, is_applied);
            self.link(kind, pairs.into_iter().map(|(one, other)| (fresh[one], fresh[other])));
        }
        // A decision on one part takes the others along, so it must go stale when any of them is new.
        let hunks = self.of_kind_mut(kind);
        let changed: HashSet<_> = fresh.iter().filter_map(|&at| hunks[at].link).collect();
        for hunk in hunks.iter_mut().filter(|hunk| hunk.link.is_some_and(|link| changed.contains(&link))) {
            hunk.id = HunkId::unused();
        }
    }

    /// Links each pair of hunks, which are given by their indices, along with all that they are linked with already.
    pub(super) fn link(&mut self, kind: HunkKind, pairs: impl IntoIterator<Item = (usize, usize)>) {
        let mut pairs = pairs.into_iter().filter(|(one, other)| one != other).peekable();
        if pairs.peek().is_none() {
            return;
        }
        let hunks = self.of_kind_mut(kind);
        let mut sets = Sets((0..hunks.len()).collect());
        let mut first_members = HashMap::new();
        for (at, link) in hunks.iter().enumerate().filter_map(|(at, hunk)| Some((at, hunk.link?))) {
            sets.join(at, *first_members.entry(link).or_insert(at));
        }
        pairs.for_each(|(one, other)| sets.join(one, other));
        for at in 0..hunks.len() {
            let root = sets.root(at);
            if root != at {
                hunks[at].link = Some(*hunks[root].link.get_or_insert_with(Link::unused));
            }
        }
    }
}
