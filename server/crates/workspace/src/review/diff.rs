//! Makes diffs from a review, and shows them.

pub use pillion_protocol::Diff;
use pillion_text::{HunkKind, unified_diff};

use super::reviewed_file::{Fate, ReviewedFile};
use crate::files::disk::stand_in;

/// What the hunks of one kind do to each file, conflicted ones too. The two ends of a move are one diff.
pub fn diffs_of_review(files: &[ReviewedFile], kind: HunkKind) -> Vec<Diff> {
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
        Some(Diff { path: file.path.clone(), from, old, new })
    };
    files.iter().filter(|file| file.has(kind)).filter_map(diff).collect()
}

/// Whether a side is a binary file or a link, whose text only stands in for it.
pub fn is_binary_diff(diff: &Diff) -> bool {
    diff.old.iter().chain(&diff.new).any(|text| stand_in::parse(text).is_some())
}

pub(crate) fn unified(diff: &Diff, old_name: &str, new_name: &str, context: usize) -> String {
    if diff.old == diff.new && diff.from.is_none() {
        return format!("--- a/{old_name}\n+++ b/{new_name}\n\\ Only its mode or its encoding changes\n");
    }
    let old = diff.old.as_deref().map(|text| (old_name, text));
    let new = diff.new.as_deref().map(|text| (new_name, text));
    unified_diff(old, new, context)
}
