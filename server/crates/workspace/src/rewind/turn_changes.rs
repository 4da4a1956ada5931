//! What the agent has changed since a turn began, without the user's own work.

use std::collections::BTreeSet;

use pillion_text::HunkKind;

use super::trail::Trails;
use crate::blocking::off_thread;
use crate::review::diff::Diff;
use crate::review::reviews::Reviews;
use crate::review::step::{Cause, Step};

/// The changes of one or more turns. Each list is sorted by path.
#[derive(Default)]
pub struct TurnChanges {
    pub applied: Vec<Diff>,
    /// These still wait for the user's decision.
    pub proposed: Vec<Diff>,
    /// These came while a command ran, and somebody else may have made them.
    pub unsure: Vec<Diff>,
}

/// `steps` are all those since `turn` began, in order.
pub(crate) async fn changes_since(reviews: &Reviews, turn: u32, steps: Vec<Step>) -> TurnChanges {
    let revised: BTreeSet<_> =
        steps.iter().filter(|step| step.cause == Cause::Proposal).map(|step| step.path.clone()).collect();
    let mut pending = reviews.pending();
    off_thread(move || {
        let mut applied = Trails::default();
        let mut unsure = Trails::default();
        for step in steps.iter().filter(|step| !step.cause.is_of_view()) {
            let trails = if step.cause == Cause::Unsure { &mut unsure } else { &mut applied };
            trails.take_real(step, turn);
        }
        // A proposal that was revised keeps the turn that first made it.
        for file in &mut pending {
            let has_own = file.hunks.of_kind(HunkKind::Proposed).iter().any(|hunk| hunk.turn >= turn);
            if has_own || !revised.contains(&file.path) {
                file.hunks.remove(|hunk| hunk.turn < turn);
            }
        }
        let proposed = crate::review::diff::diffs_of_review(&pending, HunkKind::Proposed);
        TurnChanges { applied: applied.into_diffs(), proposed, unsure: unsure.into_diffs() }
    })
    .await
}
