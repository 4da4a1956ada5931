//! Replays steps as a review in which nothing was ever kept, so that reverting it is the rewind.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::path::PathBuf;

use pillion_text::{Edit, Hunks, Rope};

use crate::changes::plan::FileChange;
use crate::files::disk::Form;
use crate::review::diff::Diff;
use crate::review::step::{Cause, Step};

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

/// Each file's text, or the agent's view of it. A file that cannot be read has no entry.
pub(super) type Views = BTreeMap<PathBuf, Option<String>>;

/// In place of a turn, a trail's hunks say whether they were ever in the file. Where two join, the lower wins.
const LANDED: u32 = 0;
const PROPOSED: u32 = 1;

/// One file through its steps, moves included.
#[derive(Clone, Default)]
struct Trail {
    /// The path that the file goes back to. `None` if the rewind deletes it.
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
    /// A step has changed only its mode or its encoding, and no later one has taken that back.
    has_new_form: bool,
    /// The place of the file's last step among the steps of all files.
    order: usize,
}

/// What becomes of one edit of a step.
#[derive(Clone, Copy)]
enum Treatment {
    /// It is to be taken back, and has this standing.
    Undo(u32),
    /// It stays, as the user's own work does.
    Follow,
    /// With this edit the user refused the agent's work there, which then stays refused.
    Refuse,
}

impl Trail {
    /// `treatment` gets the hunks near an edit, the edit, and the turn whose work that is.
    fn take_edits(&mut self, step: &Step, treatment: impl Fn(&Hunks, &Edit, u32) -> Treatment) {
        let conflicts = |hunks: &Hunks| hunks.iter().filter(|hunk| hunk.conflicted).count();
        let edits = step.edits.iter().map(|owned| (owned.0.span, owned));
        self.hunks.sweep(edits, |near, (edit, owner)| match treatment(near, edit, *owner) {
            Treatment::Undo(standing) => {
                let old_conflicts = conflicts(near);
                near.apply(std::slice::from_ref(edit), standing);
                self.is_mixed |= conflicts(near) < old_conflicts;
            }
            Treatment::Follow => near.follow(edit),
            Treatment::Refuse => {
                near.remove(|hunk| hunk.span.touches(edit.span));
                near.follow(edit);
            }
        });
    }

    /// Whether another file has the name that it is to go back to.
    fn is_blocked(&self, views: &Views) -> bool {
        self.origin.as_ref().is_some_and(|origin| views.get(origin) != Some(&None))
    }

    fn stays(&self) -> bool {
        self.origin.as_ref() == self.exists.then_some(&self.path)
    }
}

/// The trails, by the path that each has reached. Of several at one path, the last is the file that is there now.
#[derive(Default)]
pub(super) struct Trails {
    by_path: BTreeMap<PathBuf, Vec<Trail>>,
    steps_taken: usize,
}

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
        let mut trail = self.take_trail(step);
        trail.take_edits(step, |near, edit, owner| {
            // A reversion cancels an edit out. If that has been lost track of, it must not bring it back.
            let is_lost = || near.iter().any(|hunk| hunk.conflicted && hunk.span.touches(edit.span));
            match step.cause == Cause::Reversion {
                true if owner < turn || is_lost() => Treatment::Refuse,
                false if owner < turn => Treatment::Follow,
                _ => Treatment::Undo(LANDED),
            }
        });
        self.finish(trail, step, step.owner >= turn);
    }

    /// Takes a step of the proposals. Those of `turn` and later need no trail: the rewind withdraws them,
    /// and accepting one is a step of the real file. Only a change to an earlier one must be traced back.
    pub fn take_proposed(&mut self, step: &Step, turn: u32) {
        match step.cause {
            Cause::Rename => self.rename(step),
            Cause::Acceptance => {
                for trail in self.by_path.get_mut(&step.path).into_iter().flatten() {
                    trail.hunks.follow_to(&step.before.clone().unwrap_or_default());
                    let spans = step.edits.iter().map(|(edit, _)| (edit.span, edit.span));
                    trail.hunks.sweep(spans, |near, span| near.reassign(span, LANDED));
                    trail.has_landed = true;
                }
            }
            _ if step.owner >= turn => {}
            cause => {
                let mut trail = self.take_trail(step);
                trail.take_edits(step, |_, _, owner| match cause {
                    _ if owner >= turn => Treatment::Follow,
                    Cause::Proposal => Treatment::Undo(PROPOSED),
                    _ => Treatment::Refuse,
                });
                self.finish(trail, step, cause == Cause::Proposal);
            }
        }
    }

    fn rename(&mut self, step: &Step) {
        for mut trail in step.from.as_ref().and_then(|from| self.by_path.remove(from)).unwrap_or_default() {
            if trail.origin == step.from {
                trail.origin = Some(step.path.clone());
            }
            trail.path.clone_from(&step.path);
            let at_path = self.by_path.entry(step.path.clone()).or_default();
            at_path.insert(at_path.partition_point(|earlier| earlier.order < trail.order), trail);
        }
    }

    /// Takes out the trail of a step's file, brought up to its text before the step.
    fn take_trail(&mut self, step: &Step) -> Trail {
        let was_at = step.from.as_ref().unwrap_or(&step.path);
        let before = step.before.as_ref();
        let known = self.by_path.get_mut(was_at).and_then(Vec::pop);
        // If the user has made or deleted the file meanwhile, that stands.
        let mut trail = known.filter(|trail| trail.exists == before.is_some()).unwrap_or_else(|| Trail {
            origin: before.map(|_| was_at.clone()),
            exists: before.is_some(),
            ..Trail::default()
        });
        trail.hunks.follow_to(&before.cloned().unwrap_or_default());
        trail
    }

    /// Puts a trail where the step leaves its file.
    fn finish(&mut self, mut trail: Trail, step: &Step, is_undone: bool) {
        let changes_file = step.from.is_some() || step.exists != step.before.is_some();
        if is_undone {
            trail.for_review.get_or_insert(step.cause == Cause::Rewind && step.was_in_review);
        } else if changes_file && !step.exists {
            return;
        } else if changes_file && (!trail.exists || trail.origin.is_some()) {
            trail.origin = Some(step.path.clone());
        }
        self.steps_taken += 1;
        self.by_path.entry(step.path.clone()).or_default().push(Trail {
            path: step.path.clone(),
            exists: step.exists,
            form: trail.form.or(step.form.filter(|_| is_undone || changes_file)),
            has_new_form: !step.cause.takes_back()
                && (trail.has_new_form || is_undone && !changes_file && step.form.is_some()),
            order: self.steps_taken,
            ..trail
        });
    }

    /// Splits the proposals' trails into what has been accepted since, and what is still only proposed.
    pub fn split(self) -> [Self; 2] {
        [LANDED, PROPOSED].map(|standing| {
            let mut by_path = self.by_path.clone();
            for trails in by_path.values_mut() {
                trails.retain(|trail| trail.stays() || trail.has_landed == (standing == LANDED));
                for trail in trails.iter_mut().filter(|trail| trail.stays()) {
                    trail.hunks.remove(|hunk| hunk.turn != standing);
                }
            }
            Self { by_path, steps_taken: self.steps_taken }
        })
    }

    /// What the steps have done to each file, as of its last one, without what the user did in between.
    pub fn into_diffs(self) -> Vec<Diff> {
        let diff = |trail: Trail| {
            let old = trail.origin.as_ref().map(|_| trail.hunks.swapped(trail.hunks.iter()));
            let new = trail.exists.then(|| trail.hunks.text().to_string());
            let from = trail.origin.filter(|origin| *origin != trail.path);
            let is_changed = old != new || from.is_some() || trail.has_new_form;
            is_changed.then_some(match (from, new) {
                (Some(from), None) => Diff { path: from, from: None, old, new: None },
                (from, new) => Diff { path: trail.path, from, old, new },
            })
        };
        self.by_path.into_values().flatten().filter_map(diff).collect()
    }

    /// The changes that take the trails back, which are also made in `views`.
    pub fn resolve(self, views: &mut Views) -> Outcome {
        let mut outcome = Outcome::default();
        let now = views.clone();
        let mut going_back = Vec::new();
        let with_lastness =
            |trails: Vec<Trail>| trails.into_iter().rev().enumerate().map(|(at, trail)| (trail, at == 0));
        let mut trails: Vec<_> = self.by_path.into_values().flat_map(with_lastness).collect();
        trails.sort_by_key(|(trail, _)| trail.order);
        for (mut trail, is_last) in trails {
            let for_review = (trail.for_review == Some(true)).then(|| trail.path.clone());
            if trail.hunks.is_empty() && trail.stays() {
                // Its mode or its encoding may still go back.
                outcome.for_review.extend(for_review);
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
            outcome.for_review.extend(for_review.filter(|_| goes));
            going_back.extend((!goes).then_some((trail, text)));
        }
        // A file whose old name is taken stays where it is, which may take another's old name in turn.
        let mut arrivals = BTreeMap::new();
        let mut going_back = GoingBack::new(going_back, views);
        while let Some((trail, text)) = going_back.next() {
            let is_blocked = |trail: &Trail| trail.is_blocked(views);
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
                going_back.note_taken(&place);
                outcome.for_review.extend((trail.for_review == Some(true)).then(|| place.clone()));
                arrivals.insert(place, trail);
            }
        }
        let moved_from = |path: &PathBuf| {
            let from = arrivals.get(path).filter(|trail| trail.exists).map(|trail| &trail.path);
            from.filter(|from| now[path].is_none() && views[*from].is_none())
        };
        let left: BTreeSet<&PathBuf> = arrivals.keys().filter_map(moved_from).collect();
        for (path, text) in views.iter().filter(|(path, text)| now[*path] != **text && !left.contains(path)) {
            let from = moved_from(path).cloned();
            let form = arrivals.get(path).and_then(|trail| trail.form);
            let base = now[from.as_ref().unwrap_or(path)].clone();
            outcome.changes.push(FileChange {
                path: path.clone(),
                from,
                base,
                text: text.clone(),
                form,
                ..FileChange::default()
            });
        }
        outcome
    }
}

/// The files that a rewind puts back, each with its text. Those that keep their present names come out
/// first, since they may take a name that another wants.
struct GoingBack {
    files: Vec<Option<(Trail, String)>>,
    keeping_names: BTreeSet<usize>,
    others: VecDeque<usize>,
    by_origin: HashMap<PathBuf, Vec<usize>>,
}

impl GoingBack {
    fn new(files: Vec<(Trail, String)>, views: &Views) -> Self {
        let (mut keeping_names, mut by_origin) = (BTreeSet::new(), HashMap::<_, Vec<_>>::new());
        for (at, (trail, _)) in files.iter().enumerate() {
            let has_not_moved =
                trail.exists && trail.origin.as_ref().is_none_or(|origin| *origin == trail.path);
            if has_not_moved || trail.is_blocked(views) {
                keeping_names.insert(at);
            }
            trail.origin.iter().for_each(|origin| by_origin.entry(origin.clone()).or_default().push(at));
        }
        Self {
            others: (0..files.len()).collect(),
            files: files.into_iter().map(Some).collect(),
            keeping_names,
            by_origin,
        }
    }

    fn next(&mut self) -> Option<(Trail, String)> {
        loop {
            let at = self.keeping_names.pop_first().or_else(|| self.others.pop_front())?;
            if let Some(file) = self.files[at].take() {
                return Some(file);
            }
        }
    }

    fn note_taken(&mut self, name: &PathBuf) {
        self.keeping_names.extend(self.by_origin.remove(name).unwrap_or_default());
    }
}
