//! Takes the agent's work since a turn out of the files, and leaves the user's in them.

mod trail;

use std::collections::BTreeSet;
use std::path::PathBuf;

use pillion_text::HunkKind;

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
        diffs(&lesser.views, &views, [].into_iter())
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
        let (mut now, mut kept) = (Views::new(), Vec::new());
        for path in paths {
            match self.read(&path).await {
                Ok(view) => drop(now.insert(path, view.map(|view| view.text))),
                Err(error) => kept.push((path, Kept::Unreadable(error.to_string()))),
            }
        }
        let mut views = now.clone();
        for draft in drafts().filter(|draft| now.contains_key(&draft.path)) {
            // The review may stand on a buffer that the disk has left behind.
            let (old, new, now) = (&draft.old_view, draft.view(), &now[&draft.path]);
            let over_disk = old.as_ref().zip(new.as_ref()).zip(now.as_ref());
            let merged =
                over_disk.map(|((old, new), now)| pillion_text::merge(old, new, now).unwrap_or(now.clone()));
            views.insert(draft.path.clone(), merged.or(new));
        }
        let withdrawn = drafts().map(|draft| draft.decided.len()).sum();

        blocking(move || {
            let mut trails = Trails::default();
            // What a command changed is otherwise found as the user's own work is.
            steps
                .iter()
                .filter(|step| with_commands || step.cause != Cause::Command)
                .for_each(|step| trails.take(step, turn));
            let mut landed_views = views.clone();
            let taken_back = trails.landed().resolve(&mut landed_views);
            let mut all = trails.resolve(&mut views);
            // Undoing a rewind proposes again what it withdrew.
            let mut dropped = Trails::default();
            for step in steps.iter().filter(|step| step.cause == Cause::Withdrawal && step.owner < turn) {
                dropped.take(&Step { cause: Cause::Proposal, ..step.clone() }, turn);
            }
            all.changes.append(&mut dropped.resolve(&mut views).changes);
            let proposed_again =
                diffs(&landed_views, &views, all.changes.iter()).into_iter().map(Diff::into_change).collect();
            kept.append(&mut all.kept);
            let diffs = diffs(&now, &views, all.changes.iter());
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

fn diffs<'a>(now: &Views, then: &Views, changes: impl Iterator<Item = &'a FileChange>) -> Vec<Diff> {
    let is_to_come = |(from, to): &(&PathBuf, &PathBuf)| {
        now[*from].is_some() && then[*from].is_none() && now[*to].is_none() && then[*to].is_some()
    };
    let moves: Vec<(&PathBuf, &PathBuf)> = changes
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
