//! Replays steps as a review in which nothing was ever kept, so that reverting it is the rewind.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pillion_text::{Hunks, Rope};

use super::Kept;
use crate::{Cause, FileChange, Form, Step};

/// Each file's text as the agent sees it. A file that cannot be read has no entry.
pub(super) type Views = BTreeMap<PathBuf, Option<String>>;

/// One file through its steps, moves included.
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
}

#[derive(Default)]
pub(super) struct Trails(Vec<Trail>);

#[derive(Default)]
pub(super) struct Outcome {
    pub changes: Vec<FileChange>,
    pub for_review: Vec<PathBuf>,
    pub kept: Vec<(PathBuf, Kept)>,
}

impl Trails {
    /// `undoes` says whether the work of a turn, in this step, is to be taken back.
    pub fn take(&mut self, step: &Step, undoes: impl Fn(u32) -> bool) {
        let (was_at, before) =
            (step.from.as_ref().unwrap_or(&step.path), step.before.clone().unwrap_or_default());
        let known = self.0.iter().rposition(|trail| trail.path == *was_at).map(|at| self.0.remove(at));
        // If the user has made or deleted the file meanwhile, that stands.
        let mut trail =
            known.filter(|trail| trail.exists == step.before.is_some()).unwrap_or_else(|| Trail {
                origin: step.before.is_some().then(|| was_at.clone()),
                path: was_at.clone(),
                exists: step.before.is_some(),
                hunks: Hunks::new(before.clone()),
                form: None,
                for_review: None,
                is_mixed: false,
            });
        trail.hunks.follow_to(&before);
        let conflicts = |hunks: &Hunks| hunks.iter().filter(|hunk| hunk.conflicted).count();
        for (edit, turn) in step.edits.iter().rev() {
            if undoes(*turn) {
                let old_conflicts = conflicts(&trail.hunks);
                trail.hunks.apply(std::slice::from_ref(edit), 0);
                trail.is_mixed |= conflicts(&trail.hunks) < old_conflicts;
            } else {
                trail.hunks.follow(edit);
            }
        }
        if undoes(step.owner) {
            trail.for_review.get_or_insert(step.cause == Cause::Rewind && step.was_in_review);
        } else if !step.exists {
            return;
        } else if !trail.exists || step.from.is_some() && trail.origin.is_some() {
            trail.origin = Some(step.path.clone());
        }
        (trail.path, trail.exists, trail.form) = (step.path.clone(), step.exists, trail.form.or(step.form));
        self.0.push(trail);
    }

    /// The changes that take the trails back, which are also made in `views`.
    pub fn resolve(self, views: &mut Views) -> Outcome {
        let (mut outcome, now) = (Outcome::default(), views.clone());
        let mut going_back = Vec::new();
        let last_at: Vec<bool> = (0..self.0.len())
            .map(|at| self.0[at + 1..].iter().all(|later| later.path != self.0[at].path))
            .collect();
        for (mut trail, is_last) in self.0.into_iter().zip(last_at) {
            if trail.hunks.is_empty() && trail.origin.as_ref() == trail.exists.then_some(&trail.path) {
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
        // Those that stay where they are go first, so that no other takes their place.
        going_back.sort_by_key(|(trail, _)| {
            !trail.exists || trail.origin.as_ref().is_some_and(|origin| *origin != trail.path)
        });
        let mut arrivals = BTreeMap::new();
        for (trail, text) in going_back {
            let mut place = trail.origin.clone().unwrap_or(trail.path.clone());
            if views.get(&place) != Some(&None) {
                if views.get(&place) != Some(&Some(text.clone())) {
                    outcome.kept.push((place, Kept::Taken));
                }
                if !trail.exists {
                    continue;
                }
                place = trail.path.clone();
            }
            views.insert(place.clone(), Some(text));
            outcome.for_review.extend((trail.for_review == Some(true)).then(|| place.clone()));
            arrivals.insert(place, trail);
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
