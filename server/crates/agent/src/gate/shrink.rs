//! Spots a write that was meant as a snippet, and would take the rest of the file with it.

use pillion_text::{line_edits, lines};
use pillion_workspace::FileChange;

const FEWEST_LINES: usize = 20;
/// What models write where they leave code out.
const ELISIONS: [&str; 7] = [
    "unchanged",
    "rest of",
    "existing code",
    "remaining code",
    "same as before",
    "remains the same",
    "omitted",
];

/// Why the user must be asked about this change in every mode, if they must. Deleting a file says what
/// it does, and is not meant.
pub(super) fn doubt(change: &FileChange) -> Option<&'static str> {
    let (old, new) = change.base.as_deref().zip(change.text.as_deref())?;
    let (old_lines, new_lines) = (lines(old).count(), lines(new).count());
    if old_lines < FEWEST_LINES || new_lines >= old_lines {
        return None;
    }
    if new_lines * 2 < old_lines {
        return Some("it drops most of the file");
    }
    let is_elision = |line: &str| {
        let line = line.trim().to_lowercase();
        !line.starts_with(char::is_alphanumeric)
            && line.len() < 100
            && (ELISIONS.iter().any(|words| line.contains(words))
                || line.contains("...") && !line.starts_with("...")
                || line.contains('…'))
    };
    let elides = line_edits(old, new).iter().any(|edit| {
        lines(&old[edit.span.range()]).count() >= lines(&edit.text).count() + 5
            && lines(&edit.text).any(|line| is_elision(line) && !old.contains(line.trim()))
    });
    elides.then_some("it puts a remark in place of code")
}
