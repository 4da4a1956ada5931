//! Merges a change over what has happened to its file since the agent read it, and makes it in a draft.

use std::collections::HashMap;
use std::path::PathBuf;

use pillion_text::{EditShape, HunkKind, merge};

use crate::error::{Error, Failure};
use crate::files::disk::Form;
use crate::review::diff::Diff;
use crate::review::draft::Draft;
use crate::review::reviewed_file::Fate;
use crate::review::step::Cause;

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
    /// The encoding and the mode of a file that comes back.
    pub form: Option<Form>,
    /// How the change was written, which helps to tell which of its hunks belong together.
    pub shape: EditShape,
}

/// Where a change goes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way<'a> {
    /// Into the review, leaving the files alone.
    Propose,
    /// Into the review, as one hunk for each file.
    ProposeTogether,
    /// Into the buffer, through the client or to disk, whichever holds the file.
    Apply,
    /// Into the real files, whatever is proposed for them, as a rewind does. Only the files that
    /// are named, in sorted order, get new hunks.
    TakeBack(&'a [PathBuf]),
}

impl Way<'_> {
    pub fn proposes(self) -> bool {
        matches!(self, Self::Propose | Self::ProposeTogether)
    }

    pub(super) fn cause(self) -> Cause {
        match self {
            Self::TakeBack(_) => Cause::Rewind,
            Self::Apply => Cause::Edit,
            Self::Propose | Self::ProposeTogether => Cause::Proposal,
        }
    }
}

impl From<Diff> for FileChange {
    fn from(diff: Diff) -> Self {
        Self { path: diff.path, from: diff.from, base: diff.old, text: diff.new, ..Self::default() }
    }
}

impl FileChange {
    /// The change that takes a diff back.
    pub(super) fn undoing(Diff { path, from, old, new }: Diff) -> Self {
        let (path, from) = match from {
            Some(from) => (from, Some(path)),
            None => (path, None),
        };
        Self { path, from, base: new, text: old, ..Self::default() }
    }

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

/// Makes the changes in the drafts of their files.
pub(crate) fn plan_changes(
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
        if !matches!(way, Way::TakeBack(_)) {
            draft.link_parts(kind, change.shape);
        }
        draft.comes_from = change.from.clone();
        draft.takes_form = change.form;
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

pub(crate) fn changed_paths(changes: &[FileChange]) -> Vec<PathBuf> {
    changes.iter().flat_map(FileChange::paths).cloned().collect()
}
