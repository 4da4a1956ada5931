//! The agent's changes: merged over what happened since it read, and made in all of their files or none.

use std::path::{Path, PathBuf};

use pillion_text::{HunkKind, merge, unified_diff};

use crate::commit::units;
use crate::draft::Draft;
use crate::{Cause, Error, Failure, Fate, Form, ReviewedFile, Workspace};

/// What a file is to be. It is merged over whatever has changed since `base`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileChange {
    pub path: PathBuf,
    /// The file moves here from there, and `base` is its text.
    pub from: Option<PathBuf>,
    /// `None` for a new file.
    pub base: Option<String>,
    /// `None` deletes the file.
    pub text: Option<String>,
    /// For a file that comes back.
    pub form: Option<Form>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way<'a> {
    /// Into the review, leaving the files alone.
    Propose,
    /// The same, as one hunk a file.
    ProposeTogether,
    /// Into the buffer, through the client or to disk, whichever holds the file.
    Apply,
    /// The same for a rewind, but of the real files, whatever is proposed for them. Only the files that
    /// are named get new hunks.
    TakeBack(&'a [PathBuf]),
}

impl Way<'_> {
    pub fn proposes(self) -> bool {
        matches!(self, Self::Propose | Self::ProposeTogether)
    }
}

/// What a change did to one file, as the agent sees it.
#[derive(Clone, Debug, PartialEq)]
pub struct Diff {
    pub path: PathBuf,
    /// Where a moved file was.
    pub from: Option<PathBuf>,
    /// `None` for a new file.
    pub old: Option<String>,
    /// `None` for a deleted one.
    pub new: Option<String>,
}

impl Diff {
    /// What the hunks of one kind do to each file, conflicted ones too. The two ends of a move are one diff.
    pub fn of_review(files: &[ReviewedFile], kind: HunkKind) -> Vec<Self> {
        let sides = |file: &ReviewedFile| {
            let (text, swapped) =
                (file.hunks.text().to_string(), file.hunks.swapped(file.hunks.of_kind(kind)));
            if kind == HunkKind::Proposed { (text, swapped) } else { (swapped, text) }
        };
        let diff = |file: &ReviewedFile| {
            let (old, new) = sides(file);
            let (from, old, new) = match (file.fate(kind), file.other_end(kind, files)) {
                (Some(Fate::Deleted { .. }), Some(_)) => return None,
                (Some(Fate::Deleted { .. }), None) => (None, Some(old), None),
                (_, Some(old_end)) => (Some(old_end.path.clone()), Some(sides(old_end).0), Some(new)),
                (fate, None) => {
                    (None, Some(old).filter(|old| fate.is_none() || !old.trim().is_empty()), Some(new))
                }
            };
            Some(Self { path: file.path.clone(), from, old, new })
        };
        files.iter().filter(|file| file.has(kind)).filter_map(diff).collect()
    }

    pub(crate) fn of(draft: &Draft, old_end: Option<&Draft>) -> Self {
        let (from, old) = (old_end.map(|old| old.path.clone()), old_end.unwrap_or(draft).old_view.clone());
        Self { path: draft.path.clone(), from, old, new: draft.view() }
    }

    /// The same of the real files, without what is only proposed.
    pub(crate) fn real(draft: &Draft, old_end: Option<&Draft>) -> Self {
        let (from, old) = (old_end.map(|old| old.path.clone()), old_end.unwrap_or(draft).old_real());
        Self {
            path: draft.path.clone(),
            from,
            old,
            new: draft.review.exists.then(|| draft.review.hunks.text().to_string()),
        }
    }

    /// The file, and for a move the place that it left.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.from.iter().chain([&self.path])
    }

    pub(crate) fn into_change(self) -> FileChange {
        FileChange { path: self.path, from: self.from, base: self.old, text: self.new, form: None }
    }

    fn inverse(self) -> FileChange {
        let Self { path, from, old, new } = self;
        let (path, from) = match from {
            Some(from) => (from, Some(path)),
            None => (path, None),
        };
        FileChange { path, from, base: new, text: old, form: None }
    }
}

impl FileChange {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.from.iter().chain([&self.path])
    }

    fn merged(&self, view: Option<&str>) -> Result<Option<String>, Error> {
        match (self.base.as_deref(), &self.text, view) {
            (None, Some(text), Some(view)) if !view.trim().is_empty() && view != text => Err(Error::Exists),
            (None, text, _) => Ok(text.clone()),
            (Some(_), _, None) => Err(Error::Gone),
            (Some(base), None, Some(view)) => {
                pillion_text::same_text(base, view).then_some(None).ok_or(Error::Changed)
            }
            (Some(base), Some(text), Some(view)) => match merge(base, text, view)? {
                // As when the model writes again what the user has just rejected.
                merged if merged == view && merged != *text && self.from.is_none() => Err(Error::NoEffect),
                merged => Ok(Some(merged)),
            },
        }
    }
}

fn find<'a>(drafts: &'a mut [Draft], path: &Path) -> Option<&'a mut Draft> {
    drafts.iter_mut().find(|draft| draft.path == path)
}

fn plan(drafts: &mut [Draft], changes: &[FileChange], way: Way<'_>, turn: u32) -> Result<(), Failure> {
    let put = |draft: &mut Draft, wanted: Option<&str>, change: &FileChange, turn| match way {
        Way::Propose | Way::ProposeTogether => draft.propose(wanted, turn, way == Way::ProposeTogether),
        Way::Apply => draft.apply(wanted, turn),
        Way::TakeBack(for_review) => draft.take_back(wanted, turn, for_review.contains(&change.path)),
    };
    let current = |draft: &Draft| {
        if matches!(way, Way::TakeBack(_)) { draft.old_real() } else { draft.old_view.clone() }
    };
    let kind = if way.proposes() { HunkKind::Proposed } else { HunkKind::Applied };
    for change in changes {
        let source = change.from.as_ref().unwrap_or(&change.path);
        // Not there if it was carried out in an earlier attempt.
        let Some(old) = find(drafts, source) else { continue };
        let wanted = change.merged(current(old).as_deref()).map_err(|error| error.at(source))?;
        let form = old.form().filter(|_| change.from.is_some()).or(change.form);
        // A file that moves again still comes from where it first was.
        let first_place = match old.review.fate(kind) {
            Some(Fate::Created { from }) => from.clone(),
            _ => Some(source.clone()),
        };
        // The proposals that move along are no younger for it.
        let moving = old.old_proposals.iter().filter(|_| change.from.is_some() && way.proposes());
        let first_turn = moving.map(|(_, hunk)| hunk.turn).fold(turn, u32::min);
        if change.from.is_some() {
            put(old, None, change, turn);
            old.link(kind, change.path.clone());
        }
        let Some(draft) = find(drafts, &change.path) else { continue };
        if change.from.is_some() && current(draft).is_some() {
            return Err(Error::Exists.at(&change.path));
        }
        put(draft, wanted.as_deref(), change, first_turn);
        (draft.comes_from, draft.takes_form) = (change.from.clone(), change.form);
        draft.review.file.form = form.or(draft.review.form);
        if let Some(first_place) = first_place.filter(|_| change.from.is_some()) {
            draft.link(kind, first_place);
        }
    }
    Ok(())
}

fn paths(changes: &[FileChange]) -> Vec<PathBuf> {
    changes.iter().flat_map(FileChange::paths).cloned().collect()
}

impl Workspace {
    /// What `change` would do to the files as they are now.
    pub async fn preview(&self, changes: &[FileChange], way: Way<'_>) -> Result<Vec<Diff>, Failure> {
        let mut drafts = Vec::new();
        for path in paths(changes) {
            drafts.push(self.load(&path).await.map_err(|error| error.at(&path))?.into_readable());
        }
        plan(&mut drafts, changes, way, self.turn())?;
        self.check(&drafts)?;
        Ok(diffs(changes, &units(drafts)))
    }

    /// Makes all of the changes, or none. No two may name the same file.
    pub async fn change(&self, changes: &[FileChange], way: Way<'_>) -> Result<Vec<Diff>, Failure> {
        let _turn = self.turnstile.lock().await;
        let cause = match way {
            Way::TakeBack(_) => Cause::Rewind,
            Way::Apply => Cause::Edit,
            Way::Propose | Way::ProposeTogether => Cause::Proposal,
        };
        let (mut done, turn) = (Vec::new(), self.turn());
        let outcome =
            self.commit(paths(changes), cause, &mut done, |drafts| plan(drafts, changes, way, turn)).await;
        let Err(mut failure) = outcome else { return Ok(diffs(changes, &done)) };
        for (draft, old_end) in done.iter().rev() {
            let back = [FileChange {
                form: draft.form().filter(|_| !draft.review.exists),
                ..Diff::real(draft, old_end.as_ref().filter(|old| old.existed)).inverse()
            }];
            let way = Way::TakeBack(&[]);
            if self
                .commit(paths(&back), cause, &mut Vec::new(), |drafts| plan(drafts, &back, way, turn))
                .await
                .is_err()
            {
                failure.left_changed.push(draft.path.clone());
            }
        }
        Err(failure)
    }

    /// A diff with the names that people and models know.
    pub fn unified(&self, diff: &Diff, context: usize) -> String {
        let [old_name, new_name] =
            [diff.from.as_ref().unwrap_or(&diff.path), &diff.path].map(|path| self.name(path));
        let (old, new) = (diff.old.as_deref(), diff.new.as_deref());
        unified_diff(old.map(|text| (&*old_name, text)), new.map(|text| (&*new_name, text)), context)
    }
}

/// In the order of the changes.
fn diffs(changes: &[FileChange], units: &[(Draft, Option<Draft>)]) -> Vec<Diff> {
    let of = |change: &FileChange| units.iter().find(|(draft, _)| draft.path == change.path);
    changes.iter().filter_map(of).map(|(draft, old_end)| Diff::of(draft, old_end.as_ref())).collect()
}
