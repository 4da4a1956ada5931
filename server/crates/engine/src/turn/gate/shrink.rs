//! Spots a write that was meant as a snippet, and would take the rest of the file with it.

use pillion_text::{Writing, elision, lines};
use pillion_workspace::FileChange;

const FEWEST_LINES: usize = 20;
const MARKDOWN_EXTENSIONS: [&str; 3] = ["md", "markdown", "mdx"];

/// Why the user must be asked about this change in every mode, if they must. Deleting a file says what
/// it does, and is not meant.
pub(super) fn doubt(change: &FileChange) -> Option<&'static str> {
    let (old, new) = change.base.as_deref().zip(change.text.as_deref())?;
    let old_lines = lines(old).count();
    if old_lines < FEWEST_LINES {
        return None;
    }
    if lines(new).count() * 2 < old_lines {
        return Some("it drops most of the file");
    }
    let extension = change.path.extension().unwrap_or_default();
    let is_markdown = MARKDOWN_EXTENSIONS.iter().any(|markdown| extension.eq_ignore_ascii_case(markdown));
    let writing = if is_markdown { Writing::Markdown } else { Writing::Code };
    elision(old, new, writing).map(|_| "it puts a remark in place of code")
}
