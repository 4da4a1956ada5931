//! A file's hunks, as the user is shown them and as they are stored.

use std::path::PathBuf;

use pillion_text::{Hunk, HunkKind, Hunks};

use crate::files::disk::{Form, stand_in};

/// What the hunks of one kind do to the file itself. A move is a deletion and a creation that names it,
/// and the two are decided together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fate {
    Created { from: Option<PathBuf> },
    Deleted { to: Option<PathBuf> },
}

impl Fate {
    pub(crate) fn with(&self, other_end: Option<PathBuf>) -> Self {
        match self {
            Self::Created { .. } => Self::Created { from: other_end },
            Self::Deleted { .. } => Self::Deleted { to: other_end },
        }
    }
}

/// Why a hunk has no lines to show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opaque {
    /// The file is, or was, a binary file or a link.
    Binary,
    /// Only the file's mode or its encoding has changed.
    Form,
}

#[derive(Clone, Debug, Default)]
pub struct ReviewedFile {
    pub path: PathBuf,
    pub hunks: Hunks,
    /// The hunks stand in the text of a buffer that held an unsaved edit of the agent's, and that may be lost.
    pub is_unsaved: bool,
    pub proposed: Option<Fate>,
    pub applied: Option<Fate>,
    /// The encoding and mode of a file that a decision would bring back, move here, or give its old form again.
    pub form: Option<Form>,
    /// When its oldest applied hunk was made, in seconds since 1970. No earlier commit can hold it.
    pub applied_at: u64,
}

impl ReviewedFile {
    pub fn fate(&self, kind: HunkKind) -> Option<&Fate> {
        let fate = if kind == HunkKind::Proposed { &self.proposed } else { &self.applied };
        fate.as_ref().filter(|_| self.has(kind))
    }

    /// The other end of its move, if that is among `files`, which are sorted by path. Only the new end's
    /// word counts, since a file may have moved on from where its old end last saw it.
    pub fn other_end<'a>(&self, kind: HunkKind, files: &'a [Self]) -> Option<&'a Self> {
        let is_move = |old: &Self, new: &Self| matches!((old.fate(kind), new.fate(kind)), (Some(Fate::Deleted { to: Some(_) }), Some(Fate::Created { from: Some(from) })) if *from == old.path);
        let (Fate::Created { from: named } | Fate::Deleted { to: named }) = self.fate(kind)?;
        let named = files.binary_search_by(|file| Some(&file.path).cmp(&named.as_ref())).ok();
        let is_other_end = |other: &&Self| is_move(self, other) || is_move(other, self);
        match (named.map(|at| &files[at]).filter(is_other_end), self.fate(kind)?) {
            (None, Fate::Deleted { to: Some(_) }) => files.iter().find(is_other_end),
            (found, _) => found,
        }
    }

    /// `None` for a hunk of ordinary lines.
    pub fn opaque(&self, hunk: &Hunk) -> Option<Opaque> {
        let has_same_text = hunk.kind == HunkKind::Applied && hunk.other == hunk.original;
        if [&hunk.original, &hunk.other].iter().any(|text| stand_in::parse(text).is_some()) {
            Some(Opaque::Binary)
        } else if has_same_text && !hunk.conflicted && self.fate(hunk.kind).is_none() {
            Some(Opaque::Form)
        } else {
            None
        }
    }

    pub fn has(&self, kind: HunkKind) -> bool {
        !self.hunks.of_kind(kind).is_empty()
    }

    /// Whether swapping the hunks of this kind makes the file, or removes it.
    pub(crate) fn swap_makes_file(&self, kind: HunkKind) -> Option<bool> {
        Some(matches!(self.fate(kind)?, Fate::Created { .. }) == (kind == HunkKind::Proposed))
    }
}
