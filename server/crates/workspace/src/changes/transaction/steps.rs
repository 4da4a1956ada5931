//! Works out the steps that record a draft, and the turn whose work each of their edits is.

use std::collections::{HashMap, HashSet};

use pillion_text::{Edit, Hunk, HunkId};

use crate::files::made_folders::count_missing;
use crate::review::diff::Diff;
use crate::review::draft::Draft;
use crate::review::step::{Cause, Step};

/// The steps that carrying out a draft makes. `old_end` is the draft of the place that a move leaves.
pub(super) fn steps_of_draft(turn: u32, cause: Cause, draft: &Draft, old_end: Option<&Draft>) -> Vec<Step> {
    let ends = || old_end.into_iter().chain([draft]);
    if cause == Cause::Acceptance {
        return ends()
            .filter_map(|end| acceptance_step(turn, end))
            .chain(steps_of_draft(turn, Cause::Edit, draft, old_end))
            .collect();
    }
    let diff = |draft: &Draft, old_end: Option<&Draft>| {
        if cause.is_of_view() { draft.view_diff(old_end) } else { draft.real_diff(old_end) }
    };
    let has_left = |old: &&Draft| {
        matches!(diff(old, None), Diff { old: Some(_), new: None, .. }) && diff(draft, None).old.is_none()
    };
    match old_end.filter(has_left) {
        Some(old) => step_of(turn, cause, diff(draft, old_end), draft, old).into_iter().collect(),
        None => ends().filter_map(|end| step_of(turn, cause, diff(end, None), end, end)).collect(),
    }
}

/// `source` is the old end of a move, and otherwise the same draft.
fn step_of(turn: u32, cause: Cause, mut diff: Diff, draft: &Draft, source: &Draft) -> Option<Step> {
    if diff.old == diff.new && diff.from.is_none() && !draft.changes_form() {
        return None;
    }
    let stays = diff.from.is_none() && diff.old.is_some() && diff.new.is_some();
    diff.old = diff.old.map(|text| if stays { text } else { source.as_on_disk(text) });
    let mut step = Step { was_in_review: source.had_applied, ..Step::new(turn, cause, diff, draft.form()) };
    if !cause.is_of_view() {
        step = step.replacing(source.source.disk.as_ref(), draft.loses_form());
        step.made_folders = if draft.is_made() { count_missing(&draft.path) } else { 0 };
    }
    // Typing that was replaced by the original is not the agent's work to bring back.
    let owner = |hunk: &Hunk| if hunk.conflicted && cause == Cause::Reversion { 0 } else { hunk.turn };
    let decided = || source.decided.iter().chain(&draft.decided).map(|one| &one.hunk);
    let decided_ids: HashSet<HunkId> = decided().map(|hunk| hunk.id).collect();
    let is_concerned =
        |hunk: &Hunk| cause == Cause::Proposal || cause.is_of_view() && decided_ids.contains(&hunk.id);
    let in_view: Vec<_> = source.old_proposals.iter().filter(|(_, hunk)| is_concerned(hunk)).collect();
    step.owner = decided().chain(in_view.iter().map(|(_, hunk)| hunk)).map(owner).min().unwrap_or(turn);
    if stays && !cause.is_of_view() {
        // The very batch, since among repeated lines a diff could put it elsewhere.
        let owners: HashMap<_, _> = decided().rev().map(|hunk| (hunk.span.range(), owner(hunk))).collect();
        let owned = |edit: &Edit| (edit.clone(), owners.get(&edit.span.range()).copied().unwrap_or(turn));
        step.edits = draft.batch.iter().map(owned).collect();
        return Some(step);
    }
    for (edit, turn) in &mut step.edits {
        let below = &in_view[in_view.partition_point(|(span, _)| span.end < edit.span.start)..];
        let touched = below.iter().take_while(|(span, _)| span.touches(edit.span));
        *turn = match touched.map(|(_, hunk)| hunk.turn).min() {
            Some(oldest) if stays => oldest,
            None if stays && cause == Cause::Proposal => *turn,
            _ => step.owner,
        };
    }
    Some(step)
}

/// Marks where the accepted hunks are. It is needed only where a later turn may have revised what is accepted.
fn acceptance_step(turn: u32, draft: &Draft) -> Option<Step> {
    let decided: HashSet<HunkId> = draft.decided.iter().map(|one| one.hunk.id).collect();
    let is_accepted = |hunk: &Hunk| hunk.turn < turn && decided.contains(&hunk.id);
    let accepted = draft.old_proposals.iter().filter(|(_, hunk)| is_accepted(hunk));
    let edits: Vec<_> = accepted.map(|(span, hunk)| (Edit::new(*span, &*hunk.other), hunk.turn)).collect();
    let diff = Diff {
        path: draft.path.clone(),
        from: None,
        old: draft.old_view.clone(),
        new: draft.old_view.clone(),
    };
    (!edits.is_empty()).then(|| Step { edits, ..Step::new(turn, Cause::Acceptance, diff, None) })
}
