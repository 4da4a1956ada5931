//! The agent's changes: merged over what happened since it read, and made in all of their files or none.

use std::collections::HashMap;
use std::path::PathBuf;

use pillion_text::{HunkKind, merge, unified_diff};

use crate::disk::stand_in;
use crate::draft::Draft;
use crate::transaction::{Transaction, Unit, units};
use crate::{Cause, Error, Failure, Fate, Form, Operation, ReviewedFile, Workspace};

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
    /// are named, in sorted order, get new hunks.
    TakeBack(&'a [PathBuf]),
}

impl Way<'_> {
    pub fn proposes(self) -> bool {
        matches!(self, Self::Propose | Self::ProposeTogether)
    }

    fn cause(self) -> Cause {
        match self {
            Self::TakeBack(_) => Cause::Rewind,
            Self::Apply => Cause::Edit,
            Self::Propose | Self::ProposeTogether => Cause::Proposal,
        }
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

    /// Whether a side is a binary file or a link, whose text only stands in for it.
    pub fn is_binary(&self) -> bool {
        self.old.iter().chain(&self.new).any(|text| stand_in::parse(text).is_some())
    }

    pub(crate) fn into_change(self) -> FileChange {
        FileChange { path: self.path, from: self.from, base: self.old, text: self.new, form: None }
    }

    pub(crate) fn inverse(self) -> FileChange {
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

pub(crate) fn plan(
    drafts: &mut [Draft],
    changes: &[FileChange],
    way: Way<'_>,
    turn: u32,
) -> Result<(), Failure> {
    let places: HashMap<_, _> =
        drafts.iter().enumerate().map(|(at, draft)| (draft.path.clone(), at)).collect();
    let put = |draft: &mut Draft, wanted: Option<&str>, change: &FileChange, turn| match way {
        Way::Propose | Way::ProposeTogether => draft.propose(wanted, turn, way == Way::ProposeTogether),
        Way::Apply => draft.apply(wanted, turn),
        Way::TakeBack(for_review) => {
            draft.take_back(wanted, turn, for_review.binary_search(&change.path).is_ok())
        }
    };
    let current = |draft: &Draft| {
        if matches!(way, Way::TakeBack(_)) { draft.old_real() } else { draft.old_view.clone() }
    };
    let kind = if way.proposes() { HunkKind::Proposed } else { HunkKind::Applied };
    for change in changes {
        let source = change.from.as_ref().unwrap_or(&change.path);
        // Not there if it was carried out in an earlier attempt.
        let Some(old) = places.get(source).map(|at| &mut drafts[*at]) else { continue };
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
        let Some(draft) = places.get(&change.path).map(|at| &mut drafts[*at]) else { continue };
        if change.from.is_some() && current(draft).is_some() {
            return Err(Error::Exists.at(&change.path));
        }
        put(draft, wanted.as_deref(), change, first_turn);
        (draft.comes_from, draft.takes_form) = (change.from.clone(), change.form);
        if let Way::TakeBack(for_review) = way
            && draft.changes_form()
        {
            draft.take_back_form(turn, for_review.binary_search(&change.path).is_ok());
        }
        // For a file that stays, the review's form is the one that reverting it would bring back.
        let old_form = draft.changes_form().then(|| draft.form()).flatten();
        draft.review.file.form = old_form.or(form).or(draft.review.form);
        if let Some(first_place) = first_place.filter(|_| change.from.is_some()) {
            draft.link(kind, first_place);
        }
    }
    Ok(())
}

pub(crate) fn paths(changes: &[FileChange]) -> Vec<PathBuf> {
    changes.iter().flat_map(FileChange::paths).cloned().collect()
}

impl Workspace {
    /// What `change` would do to the files as they are now.
    pub async fn preview(&self, changes: &[FileChange], way: Way<'_>) -> Result<Vec<Diff>, Failure> {
        let mut drafts = Vec::new();
        for path in paths(changes) {
            let draft = self.load(&path).await.and_then(|draft| draft.into_readable().fit_for(way.cause()));
            drafts.push(draft.map_err(|error| error.at(&path))?);
        }
        plan(&mut drafts, changes, way, self.turn())?;
        drafts.iter().try_for_each(|draft| self.check(draft, way.cause()))?;
        Ok(changed(changes, &units(drafts)).diffs)
    }

    /// Makes all of the changes, or none. No two may name the same file. `edited_again` are the files for
    /// which the same reply has further edits.
    pub async fn change(
        &self,
        changes: &[FileChange],
        way: Way<'_>,
        edited_again: &[PathBuf],
        operation: Operation<'_>,
    ) -> Result<Changed, Failure> {
        let mut transaction = Transaction::begin(self, operation).await;
        transaction.edited_again = edited_again;
        let turn = self.turn();
        let planned = |drafts: &mut [Draft]| plan(drafts, changes, way, turn);
        let outcome = transaction.carry_out(paths(changes), way.cause(), planned).await;
        // An edit of one file is whole as soon as that shows it, however late.
        if changes.len() == 1 && matches!(outcome, Err(Failure { error: Error::Unreported, .. })) {
            transaction.keep_late_edit();
        }
        Ok(changed(changes, &transaction.finish(outcome).await?))
    }

    /// A diff with the names that people and models know.
    pub fn unified(&self, diff: &Diff, context: usize) -> String {
        let [old_name, new_name] =
            [diff.from.as_ref().unwrap_or(&diff.path), &diff.path].map(|path| self.name(path));
        let (old, new) = (diff.old.as_deref(), diff.new.as_deref());
        if old == new && diff.from.is_none() {
            return format!("--- a/{old_name}\n+++ b/{new_name}\n\\ Only its mode or its encoding changes\n");
        }
        unified_diff(old.map(|text| (&*old_name, text)), new.map(|text| (&*new_name, text)), context)
    }
}

/// What a change has done.
pub struct Changed {
    /// In the order of the changes, and with what a formatter has done.
    pub diffs: Vec<Diff>,
    /// What an ACP client's formatter has made of the new texts.
    pub formatted: Vec<Diff>,
}

fn changed(changes: &[FileChange], units: &[Unit]) -> Changed {
    let by_path: HashMap<_, _> = units.iter().map(|unit| (&unit.draft.path, unit)).collect();
    let mut changed = Changed { diffs: Vec::new(), formatted: Vec::new() };
    for Unit { draft, old_end, .. } in changes.iter().filter_map(|change| by_path.get(&change.path)) {
        let mut diff = Diff::of(draft, old_end.as_ref());
        if let Some(formatted) = &draft.formatted {
            let written = diff.new.replace(formatted.clone());
            changed.formatted.push(Diff {
                path: draft.path.clone(),
                from: None,
                old: written,
                new: diff.new.clone(),
            });
        }
        changed.diffs.push(diff);
    }
    changed
}
