//! A change to one file, as its text before and after.

use std::path::PathBuf;

use pillion_text::{HunkKind, unified_diff};

use super::reviewed_file::{Fate, ReviewedFile};
use crate::files::disk::stand_in;

/// What a change did to one file, as the agent sees it.
#[derive(Clone, Debug, PartialEq)]
pub struct Diff {
    pub path: PathBuf,
    /// Where a moved file was.
    pub from: Option<PathBuf>,
    /// `None` for a new file.
    pub old: Option<String>,
    /// `None` for a deleted file.
    pub new: Option<String>,
}

impl Diff {
    /// What the hunks of one kind do to each file, conflicted ones too. The two ends of a move are one diff.
    pub fn of_review(files: &[ReviewedFile], kind: HunkKind) -> Vec<Self> {
        let sides = |file: &ReviewedFile| {
            let text = file.hunks.text().to_string();
            let swapped = file.hunks.swapped(file.hunks.of_kind(kind));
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

    /// The file, and for a move the place that it left.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.from.iter().chain([&self.path])
    }

    /// Whether a side is a binary file or a link, whose text only stands in for it.
    pub fn is_binary(&self) -> bool {
        self.old.iter().chain(&self.new).any(|text| stand_in::parse(text).is_some())
    }

    pub(crate) fn unified(&self, old_name: &str, new_name: &str, context: usize) -> String {
        if self.old == self.new && self.from.is_none() {
            return format!("--- a/{old_name}\n+++ b/{new_name}\n\\ Only its mode or its encoding changes\n");
        }
        let old = self.old.as_deref().map(|text| (old_name, text));
        let new = self.new.as_deref().map(|text| (new_name, text));
        unified_diff(old, new, context)
    }
}
