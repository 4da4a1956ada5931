//! What the agent has changed since a turn began, without the user's own work.

use std::collections::BTreeSet;

use pillion_text::HunkKind;

use super::trail::Trails;
use crate::{Cause, Diff, Step, Workspace, blocking};

/// Each list is by path.
#[derive(Default)]
pub struct TurnChanges {
    pub applied: Vec<Diff>,
    /// These still wait for the user's decision.
    pub proposed: Vec<Diff>,
    /// These came while a command ran, and somebody else may have made them.
    pub unsure: Vec<Diff>,
}

impl Workspace {
    /// `steps` are all those since `turn` began, in order.
    pub async fn changes_since(&self, turn: u32, steps: Vec<Step>) -> TurnChanges {
        let revised: BTreeSet<_> =
            steps.iter().filter(|step| step.cause == Cause::Proposal).map(|step| step.path.clone()).collect();
        let mut files = self.review();
        blocking(move || {
            let (mut applied, mut unsure) = (Trails::default(), Trails::default());
            for step in steps.iter().filter(|step| !step.cause.is_of_view()) {
                let trails = if step.cause == Cause::Unsure { &mut unsure } else { &mut applied };
                trails.take_real(step, turn);
            }
            // A proposal that was revised keeps the turn that first made it.
            for file in &mut files {
                let has_own = file.hunks.of_kind(HunkKind::Proposed).iter().any(|hunk| hunk.turn >= turn);
                if has_own || !revised.contains(&file.path) {
                    file.hunks.remove(|hunk| hunk.turn < turn);
                }
            }
            let proposed = Diff::of_review(&files, HunkKind::Proposed);
            TurnChanges { applied: applied.into_diffs(), proposed, unsure: unsure.into_diffs() }
        })
        .await
    }
}
