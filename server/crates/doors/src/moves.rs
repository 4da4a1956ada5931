//! What a move under review changes besides the file's name.

use pillion_text::{Edit, HunkKind, line_edits, lines};
use pillion_workspace::{Fate, ReviewedFile};

/// The two ends of a move.
pub struct Move<'a> {
    kind: HunkKind,
    pub old: &'a ReviewedFile,
    pub new: &'a ReviewedFile,
}

/// The lines that change along with a move.
pub struct MovedLines {
    /// The edits that accepting or reverting the move would make to the file where it is now.
    pub edits: Vec<Edit>,
    pub added: usize,
    pub removed: usize,
}

impl<'a> Move<'a> {
    /// The move of which `file` is an end, if the other end is in `review`.
    pub fn of(file: &'a ReviewedFile, kind: HunkKind, review: &'a [ReviewedFile]) -> Option<Self> {
        let other = file.other_end(kind, review)?;
        Some(match file.fate(kind)? {
            Fate::Deleted { .. } => Self { kind, old: file, new: other },
            Fate::Created { .. } => Self { kind, old: other, new: file },
        })
    }

    /// The end at which the file is now.
    pub fn present_end(&self) -> &'a ReviewedFile {
        if self.kind == HunkKind::Proposed { self.old } else { self.new }
    }

    pub fn has_conflict(&self) -> bool {
        [self.old, self.new].iter().flat_map(|end| end.hunks.of_kind(self.kind)).any(|hunk| hunk.conflicted)
    }

    pub fn lines(&self) -> MovedLines {
        let is_proposed = self.kind == HunkKind::Proposed;
        let absent = &if is_proposed { self.new } else { self.old }.hunks;
        let text = self.present_end().hunks.text().to_string();
        let edits = line_edits(&text, &absent.swapped(absent.of_kind(self.kind)));
        let in_file = edits.iter().map(|edit| lines(&text[edit.span.range()]).count()).sum();
        let in_other = edits.iter().map(|edit| lines(&edit.text).count()).sum();
        let (added, removed) = if is_proposed { (in_other, in_file) } else { (in_file, in_other) };
        MovedLines { edits, added, removed }
    }
}
