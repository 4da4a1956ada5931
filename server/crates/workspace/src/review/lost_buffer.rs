//! What becomes of hunks that stood in unsaved text, when the editor leaves. It may bring that text back after a reload.

use std::collections::HashSet;

use pillion_text::{EditShape, HunkId, HunkKind, Hunks, Rope, line_edits, merge_yielding};

#[derive(Clone)]
pub(crate) struct LostBuffer {
    /// The hunks as they stood in the buffer.
    hunks: Hunks,
    /// The ids of the hunks that have taken their place.
    in_place: Vec<HunkId>,
}

impl LostBuffer {
    pub fn new(in_buffer: Hunks, in_place: &Hunks) -> Self {
        Self { hunks: in_buffer, in_place: in_place.iter().map(|hunk| hunk.id).collect() }
    }

    /// `None` if the review is no longer the one that took the buffer's place.
    pub fn hunks_if_untouched(&self, now: &Hunks) -> Option<&Hunks> {
        now.iter().map(|hunk| &hunk.id).eq(&self.in_place).then_some(&self.hunks)
    }
}

/// The hunks in `text`, with a proposal for each applied edit that it lacks. `None` if it lacks none.
pub(super) fn propose_unsaved_edits(in_buffer: &Hunks, text: &Rope) -> Option<Hunks> {
    let mut hunks = in_buffer.clone();
    hunks.follow_to(text);
    let saved: HashSet<_> = hunks.iter().filter(|hunk| !hunk.conflicted).map(|hunk| hunk.id).collect();
    let applied = in_buffer.of_kind(HunkKind::Applied).iter();
    let unsaved = Vec::from_iter(applied.filter(|hunk| !hunk.conflicted && !saved.contains(&hunk.id)));
    let turn = unsaved.iter().map(|hunk| hunk.turn).min()?;
    let were_linked = unsaved.iter().any(|hunk| hunk.link.is_some());
    let unsaved_ids: HashSet<_> = unsaved.iter().map(|hunk| hunk.id).collect();
    hunks.remove(|hunk| unsaved_ids.contains(&hunk.id));
    // Where the edit was made over typing that is lost too, the proposal has the buffer's lines.
    let view = hunks.view();
    let wanted = merge_yielding(&in_buffer.swapped(unsaved), &view, &in_buffer.view());
    let before = hunks.clone();
    hunks.propose(&line_edits(&view, &wanted), turn);
    if were_linked {
        hunks.link_parts(HunkKind::Proposed, &before, EditShape::Passages);
    }
    Some(hunks)
}
