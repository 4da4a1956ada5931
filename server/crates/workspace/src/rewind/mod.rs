//! Takes the agent's work since a turn out of the files, and leaves the user's in them.

mod trail;

use std::collections::BTreeSet;
use std::path::PathBuf;

use pillion_text::{HunkKind, merge};

use self::trail::{Outcome, Trails, Views};
use crate::draft::Draft;
use crate::{Cause, Diff, Failure, FileChange, Step, Way, Workspace, blocking};

/// Why some of the agent's work in a file stays.
#[derive(Clone, Debug, PartialEq)]
pub enum Kept {
    /// The user has changed the same lines since. `lines` are those that are known, from one.
    Mixed {
        lines: Vec<usize>,
    },
    Gone,
    /// The file would go back to this name, which another has now.
    Taken,
    Unreadable(String),
    /// Its steps have made room for newer ones.
    Expired,
}

/// A rewind of the files, worked out but not made.
pub struct FileRewind {
    turn: u32,
    taken_back: Outcome,
    /// What is left after that: proposals go back to what they were.
    proposed_again: Vec<FileChange>,
    /// The files as it leaves them.
    views: Views,
    /// From the files as the agent sees them now.
    pub diffs: Vec<Diff>,
    /// How many waiting proposals are dropped.
    pub withdrawn: usize,
    pub kept: Vec<(PathBuf, Kept)>,
}

impl FileRewind {
    /// What this does on top of a rewind that takes less back.
    pub fn beyond(&self, lesser: &Self) -> Vec<Diff> {
        let mut views = self.views.clone();
        views.retain(|path, _| lesser.views.contains_key(path));
        diffs(&lesser.views, &views, &[])
    }
}

impl Workspace {
    /// Works out the rewind to before `turn`. `steps` are all those since it began, in order.
    pub async fn plan_rewind(&self, turn: u32, steps: Vec<Step>, with_commands: bool) -> FileRewind {
        self.refresh(None).await;
        let withdrawal = self.withdrawal(turn);
        let drafts = || withdrawal.iter().flat_map(|(draft, old_end)| old_end.iter().chain([draft]));
        let named = steps.iter().flat_map(|step| step.from.iter().chain([&step.path]));
        let paths: BTreeSet<PathBuf> = named.chain(drafts().map(|draft| &draft.path)).cloned().collect();
        let (mut real, mut now, mut kept) = (Views::new(), Views::new(), Vec::new());
        for path in paths {
            match self.load(&path).await.map(Draft::into_readable) {
                Ok(draft) => {
                    drop((real.insert(path.clone(), draft.old_real()), now.insert(path, draft.old_view)))
                }
                Err(error) => kept.push((path, Kept::Unreadable(error.to_string()))),
            }
        }
        let mut views = now.clone();
        // The review may stand on a buffer that the disk has left behind.
        drafts().for_each(|draft| carry_over(&mut views, &Diff::of(draft, None)));
        let withdrawn = drafts().map(|draft| draft.decided.len()).sum();

        blocking(move || {
            let (mut of_files, mut of_proposals, mut dropped) = <(Trails, Trails, Trails)>::default();
            // What a command changed is otherwise found as the user's own work is.
            for step in steps.iter().filter(|step| with_commands || step.cause != Cause::Command) {
                if !step.cause.is_of_view() {
                    of_files.take_real(step, turn);
                }
                if step.cause.is_of_view() || step.cause == Cause::Rename {
                    of_proposals.take_proposed(step, turn);
                }
                // Undoing a rewind proposes again what it withdrew.
                if step.cause == Cause::Withdrawal {
                    dropped.take_proposed(&Step { cause: Cause::Proposal, ..step.clone() }, turn);
                }
            }
            let ([accepted, proposed], mut texts) = (of_proposals.split(), real.clone());
            let mut taken_back = of_files.resolve(&mut texts);
            taken_back.take_in(accepted.resolve(&mut texts));
            let change = |diff: Diff| {
                let form = taken_back
                    .changes
                    .iter()
                    .find(|change| change.path == diff.path)
                    .and_then(|change| change.form);
                FileChange { form, ..diff.into_change() }
            };
            taken_back.changes = diffs(&real, &texts, &taken_back.changes).into_iter().map(change).collect();
            diffs(&real, &texts, &[]).iter().for_each(|diff| carry_over(&mut views, diff));

            let (landed, mut moves) = (views.clone(), taken_back.changes.clone());
            moves.extend(
                [proposed, dropped].into_iter().flat_map(|trails| trails.resolve(&mut views).changes),
            );
            let proposed_again = diffs(&landed, &views, &moves).into_iter().map(Diff::into_change).collect();
            kept.append(&mut taken_back.kept);
            let diffs = diffs(&now, &views, &moves);
            FileRewind { turn, taken_back, proposed_again, views, diffs, withdrawn, kept }
        })
        .await
    }

    /// Typing since the plan was made is merged, like any other.
    pub async fn rewind(&self, plan: &FileRewind) -> Result<(), Failure> {
        let held = {
            let _turn = self.turnstile.lock().await;
            let held: Vec<_> = self.review.lock().values().cloned().collect();
            let withdrawal = self.withdrawal(plan.turn);
            withdrawal
                .iter()
                .for_each(|(draft, old_end)| self.keep(draft, old_end.as_ref(), Cause::Withdrawal));
            held
        };
        let withdrawals = self.take_steps();
        let changed = self.change(&plan.taken_back.changes, Way::TakeBack(&plan.taken_back.for_review)).await;
        let steps = self.take_steps();
        if let Err(failure) = changed {
            // The files are as they were, so the proposals fit again, by way of a diff.
            held.into_iter()
                .for_each(|review| self.keep_review(crate::review::FileReview { cursor: None, ..review }));
            self.add_steps(steps);
            self.refresh(None).await;
            return Err(failure);
        }
        self.add_steps(withdrawals.into_iter().chain(steps));
        if self.is_reviewed() {
            self.change(&plan.proposed_again, Way::Propose).await?;
        }
        Ok(())
    }

    /// Drafts without the proposals of `turn` and later.
    fn withdrawal(&self, turn: u32) -> Vec<(Draft, Option<Draft>)> {
        let paths = self.review().into_iter().map(|file| file.path).collect();
        let mut units = self.dropping(paths, HunkKind::Proposed, |hunk| hunk.turn >= turn);
        units.retain(|(draft, _)| !draft.decided.is_empty());
        units
    }
}

/// Makes a change to one text of a file in another text of it.
fn carry_over(views: &mut Views, Diff { path, old, new, .. }: &Diff) {
    let Some(view) = views.get_mut(path) else { return };
    *view = match (old, new, &*view) {
        (Some(old), Some(new), Some(view)) => Some(merge(old, new, view).unwrap_or(view.clone())),
        _ => new.clone(),
    };
}

/// `changes` say which files move.
fn diffs(now: &Views, then: &Views, changes: &[FileChange]) -> Vec<Diff> {
    let is_to_come = |(from, to): &(&PathBuf, &PathBuf)| {
        now[*from].is_some() && then[*from].is_none() && now[*to].is_none() && then[*to].is_some()
    };
    let moves: Vec<(&PathBuf, &PathBuf)> = changes
        .iter()
        .filter_map(|change| change.from.as_ref().zip(Some(&change.path)))
        .filter(is_to_come)
        .collect();
    let changed =
        then.iter().filter(|(path, text)| now[*path] != **text && moves.iter().all(|(from, _)| from != path));
    let diff = |(path, text): (&PathBuf, &Option<String>)| {
        let from = moves.iter().find(|(_, to)| *to == path).map(|(from, _)| (*from).clone());
        Diff { path: path.clone(), old: now[from.as_ref().unwrap_or(path)].clone(), from, new: text.clone() }
    };
    changed.map(diff).collect()
}
