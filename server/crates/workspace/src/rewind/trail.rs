//! Replays steps as a review in which nothing was ever kept, so that reverting it is the rewind.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pillion_text::{Edit, Hunks, Rope};

use super::Kept;
use crate::{Cause, FileChange, Form, Step};

/// Each file's text, or the agent's view of it. A file that cannot be read has no entry.
pub(super) type Views = BTreeMap<PathBuf, Option<String>>;

/// In place of a turn, a trail's hunks say whether they were ever in the file. Where two join, the lower wins.
const LANDED: u32 = 0;
const PROPOSED: u32 = 1;

/// One file through its steps, moves included.
#[derive(Clone, Default)]
struct Trail {
    /// Where it is to go back to. `None` if it is to go.
    origin: Option<PathBuf>,
    path: PathBuf,
    exists: bool,
    /// Applied hunks only: all that is to be taken back.
    hunks: Hunks,
    form: Option<Form>,
    /// The first step to be taken back was a rewind that had cleared applied hunks, so they return.
    for_review: Option<bool>,
    /// The agent wrote over lines that held both its own work and the user's.
    is_mixed: bool,
    /// Its proposed making, moving or deleting has been accepted.
    has_landed: bool,
}

impl Trail {
    /// Makes an edit that is to be taken back.
    fn undo(&mut self, edit: &Edit, standing: u32) {
        let conflicts = |hunks: &Hunks| hunks.iter().filter(|hunk| hunk.conflicted).count();
        let old_conflicts = conflicts(&self.hunks);
        self.hunks.apply(std::slice::from_ref(edit), standing);
        self.is_mixed |= conflicts(&self.hunks) < old_conflicts;
    }

    /// Makes an edit by which the user refused the agent's work there, which then stays refused.
    fn refuse(&mut self, edit: &Edit) {
        self.hunks.remove(|hunk| hunk.span.touches(edit.span));
        self.hunks.follow(edit);
    }

    fn stays(&self) -> bool {
        self.origin.as_ref() == self.exists.then_some(&self.path)
    }
}

#[derive(Default)]
pub(super) struct Trails(Vec<Trail>);

#[derive(Default)]
pub(super) struct Outcome {
    pub changes: Vec<FileChange>,
    pub for_review: Vec<PathBuf>,
    pub kept: Vec<(PathBuf, Kept)>,
}

impl Outcome {
    pub fn take_in(&mut self, other: Self) {
        self.changes.extend(other.changes);
        self.kept.extend(other.kept);
    }
}

impl Trails {
    /// Takes a step of the real files, for a rewind to before `turn`.
    pub fn take_real(&mut self, step: &Step, turn: u32) {
        if step.cause == Cause::Rename {
            return self.rename(step);
        }
        let trail = self.at(step);
        for (edit, owner) in step.edits.iter().rev() {
            // A reversion cancels an edit out. If that has been lost track of, it must not bring it back.
            let is_lost = || trail.hunks.iter().any(|hunk| hunk.conflicted && hunk.span.touches(edit.span));
            match step.cause == Cause::Reversion {
                true if *owner < turn || is_lost() => trail.refuse(edit),
                false if *owner < turn => trail.hunks.follow(edit),
                _ => trail.undo(edit, LANDED),
            }
        }
        self.finish(step, step.owner >= turn);
    }

    /// Takes a step of the proposals. Those of `turn` and later need no trail: the rewind withdraws them,
    /// and accepting one is a step of the real file. Only a change to an earlier one must be traced back.
    pub fn take_proposed(&mut self, step: &Step, turn: u32) {
        match step.cause {
            Cause::Rename => self.rename(step),
            Cause::Acceptance => {
                for trail in self.0.iter_mut().filter(|trail| trail.path == step.path) {
                    trail.hunks.follow_to(&step.before.clone().unwrap_or_default());
                    step.edits.iter().for_each(|(edit, _)| trail.hunks.reassign(edit.span, LANDED));
                    trail.has_landed = true;
                }
            }
            _ if step.owner >= turn => {}
            cause => {
                let trail = self.at(step);
                for (edit, owner) in step.edits.iter().rev() {
                    match cause == Cause::Proposal {
                        _ if *owner >= turn => trail.hunks.follow(edit),
                        true => trail.undo(edit, PROPOSED),
                        false => trail.refuse(edit),
                    }
                }
                self.finish(step, cause == Cause::Proposal);
            }
        }
    }

    fn rename(&mut self, step: &Step) {
        for trail in self.0.iter_mut().filter(|trail| Some(&trail.path) == step.from.as_ref()) {
            if trail.origin == step.from {
                trail.origin = Some(step.path.clone());
            }
            trail.path.clone_from(&step.path);
        }
    }

    /// The trail of a step's file, brought up to its text before the step, and put last.
    fn at(&mut self, step: &Step) -> &mut Trail {
        let (was_at, before) = (step.from.as_ref().unwrap_or(&step.path), step.before.as_ref());
        let known = self.0.iter().rposition(|trail| trail.path == *was_at).map(|at| self.0.remove(at));
        // If the user has made or deleted the file meanwhile, that stands.
        let mut trail = known.filter(|trail| trail.exists == before.is_some()).unwrap_or_else(|| Trail {
            origin: before.map(|_| was_at.clone()),
            exists: before.is_some(),
            ..Trail::default()
        });
        trail.hunks.follow_to(&before.cloned().unwrap_or_default());
        self.0.push_mut(trail)
    }

    /// Takes the last trail to where the step leaves its file.
    fn finish(&mut self, step: &Step, is_undone: bool) {
        let changes_file = step.from.is_some() || step.exists != step.before.is_some();
        let Some(mut trail) = self.0.pop() else { return };
        if is_undone {
            trail.for_review.get_or_insert(step.cause == Cause::Rewind && step.was_in_review);
        } else if changes_file && !step.exists {
            return;
        } else if changes_file && (!trail.exists || trail.origin.is_some()) {
            trail.origin = Some(step.path.clone());
        }
        self.0.push(Trail {
            path: step.path.clone(),
            exists: step.exists,
            form: trail.form.or(step.form),
            ..trail
        });
    }

    /// Of the proposals' trails: what has been accepted since, and what is still only proposed.
    pub fn split(self) -> [Self; 2] {
        [LANDED, PROPOSED].map(|standing| {
            let mut trails = self.0.clone();
            trails.retain(|trail| trail.stays() || trail.has_landed == (standing == LANDED));
            for trail in trails.iter_mut().filter(|trail| trail.stays()) {
                trail.hunks.remove(|hunk| hunk.turn != standing);
            }
            Self(trails)
        })
    }

    /// The changes that take the trails back, which are also made in `views`.
    pub fn resolve(self, views: &mut Views) -> Outcome {
        let (mut outcome, now) = (Outcome::default(), views.clone());
        let mut going_back = Vec::new();
        let last_at: Vec<bool> = (0..self.0.len())
            .map(|at| self.0[at + 1..].iter().all(|later| later.path != self.0[at].path))
            .collect();
        for (mut trail, is_last) in self.0.into_iter().zip(last_at) {
            if trail.hunks.is_empty() && trail.stays() {
                continue;
            }
            let mut keep = |why| outcome.kept.push((trail.path.clone(), why));
            match now.get(&trail.path) {
                None => continue,
                Some(None) if trail.exists => {
                    if trail.origin.is_some() {
                        keep(Kept::Gone);
                    }
                    continue;
                }
                Some(Some(text)) if trail.exists && is_last => trail.hunks.follow_to(&Rope::from_str(text)),
                _ if trail.exists => continue,
                _ => {}
            }
            let conflicted = trail.hunks.iter().filter(|hunk| hunk.conflicted);
            let lines: Vec<usize> =
                conflicted.map(|hunk| trail.hunks.text().byte_to_line(hunk.span.start) + 1).collect();
            if trail.is_mixed || !lines.is_empty() {
                keep(Kept::Mixed { lines });
            }
            let text = trail.hunks.before();
            // What the user has added to a new file keeps it.
            let goes = trail.origin.is_none() && text.trim().is_empty();
            if trail.exists {
                views.insert(trail.path.clone(), None);
            }
            going_back.extend((!goes).then_some((trail, text)));
        }
        // A file whose old name is taken stays where it is, which may take another's old name in turn.
        let mut arrivals = BTreeMap::new();
        while !going_back.is_empty() {
            let is_blocked =
                |trail: &Trail| trail.origin.as_ref().is_some_and(|origin| views.get(origin) != Some(&None));
            let stays = |trail: &Trail| {
                trail.exists && trail.origin.as_ref().is_none_or(|origin| *origin == trail.path)
            };
            let first = going_back.iter().position(|(trail, _)| stays(trail) || is_blocked(trail));
            let (trail, text) = going_back.remove(first.unwrap_or(0));
            let place = match trail.origin.clone() {
                Some(origin) if !is_blocked(&trail) => origin,
                Some(origin) if views.get(&origin) != Some(&Some(text.clone())) => {
                    outcome.kept.push((origin, Kept::Taken));
                    trail.path.clone()
                }
                _ => trail.path.clone(),
            };
            if views.get(&place) == Some(&None) {
                views.insert(place.clone(), Some(text));
                outcome.for_review.extend((trail.for_review == Some(true)).then(|| place.clone()));
                arrivals.insert(place, trail);
            }
        }
        let moved_from = |path: &PathBuf| {
            let from = arrivals.get(path).filter(|trail| trail.exists).map(|trail| &trail.path);
            from.filter(|from| now[path].is_none() && views[*from].is_none())
        };
        let left: Vec<&PathBuf> = arrivals.keys().filter_map(moved_from).collect();
        for (path, text) in views.iter().filter(|(path, text)| now[*path] != **text && !left.contains(path)) {
            let (from, form) = (moved_from(path).cloned(), arrivals.get(path).and_then(|trail| trail.form));
            let base = now[from.as_ref().unwrap_or(path)].clone();
            outcome.changes.push(FileChange { path: path.clone(), from, base, text: text.clone(), form });
        }
        outcome
    }
}
