//! Takes the agent's edits into the hunks. Only the hunks that an edit touches are made anew, so the
//! rest keep their ids and their shapes.
//!
//! Every batch here is of whole lines, and unless it says otherwise, in the offsets of `view()`.

use std::collections::{HashMap, HashSet};

use super::{Hunk, HunkKind, Hunks, place_among};
use crate::{Edit, Span, apply_all, line_edits};

enum Item<'a> {
    Edit(&'a Edit),
    Hunk(&'a Hunk),
}

/// Edits and hunks that touch one another.
struct Group {
    /// Of the text.
    span: Span,
    hunks: Vec<Hunk>,
    /// What the edits make of the span.
    wanted: String,
}

impl Group {
    fn turn(&self, now: u32) -> u32 {
        self.hunks.iter().map(|hunk| hunk.turn).fold(now, u32::min)
    }

    fn take_out_of(&self, hunks: &mut Vec<Hunk>) {
        let own: HashSet<_> = self.hunks.iter().map(|hunk| hunk.id).collect();
        hunks.retain(|hunk| !own.contains(&hunk.id));
    }

    /// `text`, which is the span's, with the hunks swapped.
    fn swapped(&self, text: &str) -> String {
        let local = |hunk: &Hunk| Edit::new(hunk.span.shifted(-(self.span.start as isize)), &*hunk.other);
        apply_all(text, &self.hunks.iter().map(local).collect::<Vec<_>>())
    }
}

impl Hunks {
    pub fn propose(&mut self, batch: &[Edit], turn: u32) {
        let groups = self.linked_groups(HunkKind::Proposed, batch);
        self.sweep(groups.iter().map(|group| (group.span, group)), |near, group| {
            near.repropose(group, turn, line_edits);
        });
    }

    /// Like `propose`, but as one hunk, which is accepted or rejected as a whole.
    pub fn propose_together(&mut self, edit: Edit, turn: u32) {
        let joined = |old: &str, new: &str| {
            let batch = line_edits(old, new);
            let Some((first, last)) = batch.first().zip(batch.last()) else { return batch };
            let kept_below = old.len() - last.span.end;
            vec![Edit::new(
                Span::new(first.span.start, last.span.end),
                &new[first.span.start..new.len() - kept_below],
            )]
        };
        for group in self.linked_groups(HunkKind::Proposed, &[edit]) {
            self.repropose(&group, turn, joined);
        }
    }

    /// Makes the batch in the text itself, as applied hunks, along with any proposal that it builds on.
    /// Returns the batch that does the same to the real file.
    pub fn apply(&mut self, batch: &[Edit], turn: u32) -> Vec<Edit> {
        let groups = self.groups(HunkKind::Proposed, batch);
        let absorbed: HashSet<_> = groups.iter().flat_map(|group| &group.hunks).map(|hunk| hunk.id).collect();
        self.proposed.retain(|hunk| !absorbed.contains(&hunk.id));
        let landing: Vec<_> = groups.iter().flat_map(|group| self.edits_for(group, line_edits)).collect();
        self.land(&landing, turn, true);
        landing
    }

    /// Replaces the hunks of one kind with one that stands for the whole file.
    pub fn cover(&mut self, kind: HunkKind, other: &str, turn: u32) -> &mut Hunk {
        let turn = self.of_kind(kind).iter().map(|hunk| hunk.turn).fold(turn, u32::min);
        let hunk = Hunk::new(kind, Span::new(0, self.text.len_bytes()), &self.text.to_string(), other, turn);
        *self.of_kind_mut(kind) = vec![Hunk { is_whole_file: true, ..hunk }];
        &mut self.of_kind_mut(kind)[0]
    }

    /// Makes one hunk of all the applied ones, unless somebody has typed in any.
    pub fn join_applied(&mut self) {
        let [first, .., last] = &self.applied[..] else { return };
        if self.applied.iter().any(|hunk| hunk.conflicted) {
            return;
        }
        let span = Span::new(first.span.start, last.span.end);
        let all = Group { span, hunks: std::mem::take(&mut self.applied), wanted: String::new() };
        let text = self.slice(span);
        self.applied =
            vec![Hunk::new(HunkKind::Applied, span, &text, &all.swapped(&text), all.turn(u32::MAX))];
    }

    /// Gathers each edit with the intact hunks of one kind that it touches. For proposals the batch is
    /// in the offsets of `view()`, and for applied hunks in those of the text.
    fn groups(&self, kind: HunkKind, batch: &[Edit]) -> Vec<Group> {
        let in_view = kind == HunkKind::Proposed;
        let mut items: Vec<_> = batch.iter().map(|edit| (edit.span, Item::Edit(edit))).collect();
        let growth = |hunk: &Hunk| if in_view { hunk.growth() } else { 0 };
        let mut shift = 0;
        for hunk in self.of_kind(kind).iter().filter(|hunk| !hunk.conflicted) {
            let start = hunk.span.start.saturating_add_signed(shift);
            shift += growth(hunk);
            items.push((Span::new(start, hunk.span.end.saturating_add_signed(shift)), Item::Hunk(hunk)));
        }
        items.sort_by_key(|(span, _)| span.start);

        let (mut items, mut shift, mut groups) = (items.into_iter().peekable(), 0, Vec::new());
        while let Some(&(mut covered, _)) = items.peek() {
            let (start, mut edits, mut hunks) =
                (covered.start.saturating_add_signed(-shift), Vec::new(), Vec::new());
            while let Some((span, item)) = items.next_if(|(span, _)| span.start <= covered.end) {
                covered.end = covered.end.max(span.end);
                match item {
                    Item::Edit(edit) => {
                        edits.push(Edit::new(span.shifted(-(covered.start as isize)), &*edit.text))
                    }
                    Item::Hunk(hunk) => {
                        shift += growth(hunk);
                        hunks.push(hunk.clone());
                    }
                }
            }
            if !edits.is_empty() {
                let span = Span::new(start, covered.end.saturating_add_signed(-shift));
                let (mut group, text) = (Group { span, hunks, wanted: String::new() }, self.slice(span));
                group.wanted = apply_all(&if in_view { group.swapped(&text) } else { text }, &edits);
                groups.push(group);
            }
        }
        groups
    }

    /// Like `groups`. Where an edit joins parts of several changes, those become one change first.
    fn linked_groups(&mut self, kind: HunkKind, batch: &[Edit]) -> Vec<Group> {
        let groups = self.groups(kind, batch);
        let mut joined = Vec::new();
        for group in &groups {
            let mut linked = group.hunks.iter().filter(|hunk| hunk.link.is_some());
            let Some(first) = linked.next() else { continue };
            joined.extend(linked.filter(|other| other.link != first.link).map(|other| (first.id, other.id)));
        }
        if joined.is_empty() {
            return groups;
        }
        let indices: HashMap<_, _> = self.of_kind(kind).iter().map(|hunk| hunk.id).zip(0..).collect();
        self.link(kind, joined.iter().map(|(one, other)| (indices[one], indices[other])));
        self.groups(kind, batch)
    }

    fn slice(&self, span: Span) -> String {
        self.text.byte_slice(span.range()).to_string()
    }

    /// The batch that makes the group's span what is wanted.
    fn edits_for(&self, group: &Group, diff: impl Fn(&str, &str) -> Vec<Edit>) -> Vec<Edit> {
        let batch = diff(&self.slice(group.span), &group.wanted).into_iter();
        batch.map(|edit| Edit { span: edit.span.shifted(group.span.start as isize), ..edit }).collect()
    }

    fn repropose(&mut self, group: &Group, turn: u32, diff: impl Fn(&str, &str) -> Vec<Edit>) {
        group.take_out_of(&mut self.proposed);
        self.insert(HunkKind::Proposed, self.edits_for(group, diff), group, turn);
    }

    /// Adds a hunk for each of these swaps. One that is as it was keeps its id, and a conflicted one that
    /// lies in the way is superseded.
    fn insert(&mut self, kind: HunkKind, swaps: Vec<Edit>, group: &Group, turn: u32) {
        let turn = group.turn(turn);
        let link = group.hunks.iter().find_map(|hunk| hunk.link);
        if !swaps.is_empty() {
            self.of_kind_mut(kind).retain(|older| !older.is_whole_file);
        }
        for Edit { span, text: other } in swaps {
            let original = self.slice(span);
            let is_same = |old: &&Hunk| old.span == span && *old.original == original && *old.other == other;
            let old = group.hunks[..place_among(&group.hunks, span)].last().filter(is_same);
            let hunk = old.filter(|old| !old.is_whole_file).cloned();
            let hunk =
                hunk.unwrap_or_else(|| Hunk { link, ..Hunk::new(kind, span, &original, &other, turn) });
            let hunks = self.of_kind_mut(kind);
            let touching = hunks.partition_point(|older| older.span.end < span.start)
                ..hunks.partition_point(|older| older.span.start <= span.end);
            hunks.extract_if(touching, |older| older.span.collides(span)).for_each(drop);
            hunks.insert(place_among(hunks, span), hunk);
        }
    }

    /// Makes a batch in the text, in the text's offsets, and joins it with the applied hunks. Unless
    /// `for_review`, no hunk is made where there was none. A proposal in its way goes.
    pub fn land(&mut self, batch: &[Edit], turn: u32, for_review: bool) {
        let groups = self.linked_groups(HunkKind::Applied, batch);
        self.sweep(groups.into_iter().map(|group| (group.span, group)), |near, group| {
            let first = batch.partition_point(|edit| edit.span.end < group.span.start);
            let end = batch.partition_point(|edit| edit.span.start <= group.span.end);
            near.land_group(group, &batch[first..end], turn, for_review);
        });
    }

    fn land_group(&mut self, group: Group, edits: &[Edit], turn: u32, for_review: bool) {
        let before = group.swapped(&self.slice(group.span));
        group.take_out_of(&mut self.applied);
        for edit in edits.iter().rev() {
            for hunks in [&mut self.applied, &mut self.proposed] {
                hunks.retain(|hunk| !hunk.is_whole_file && !hunk.span.collides(edit.span));
            }
            for below in self.applied.iter_mut().filter(|hunk| hunk.span.start >= edit.span.end) {
                below.span = below.span.shifted(edit.growth());
            }
            self.splice(edit, HunkKind::Applied);
        }
        if for_review || !group.hunks.is_empty() {
            let span = Span::new(group.span.start, group.span.start + group.wanted.len());
            let undoing = Group { span, hunks: group.hunks, wanted: before };
            self.insert(HunkKind::Applied, self.edits_for(&undoing, line_edits), &undoing, turn);
        }
    }
}
