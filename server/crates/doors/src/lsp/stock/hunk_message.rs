//! The message of a hunk's diagnostic.

use std::path::Path;

use pillion_text::{Hunk, HunkKind, LinkedPart, name_in, one_line, plain_text, shortened};
use pillion_workspace::{Fate, Opaque, ReviewedFile};

use crate::moves::Move;
use crate::render::wording::counted;

const MOST_LINES: usize = 24;
const LONGEST_LINE: usize = 240;

/// The other end of a move is found in `review`, and named from `root`.
pub fn hunk_message(
    file: &ReviewedFile,
    hunk: &Hunk,
    review: &[ReviewedFile],
    root: &Path,
    part: Option<LinkedPart>,
) -> String {
    let message = fate_message(file, hunk, review, root).unwrap_or_else(|| text_message(file, hunk));
    match part {
        Some(LinkedPart { number, count, has_conflict: true, .. }) if !hunk.conflicted => {
            format!("Part {number} of {count}, and another part conflicts with your typing. {message}")
        }
        Some(LinkedPart { number, count, .. }) => format!("Part {number} of {count}. {message}"),
        None => message,
    }
}

/// The message of a hunk that moves or deletes the file. `None` for any other.
fn fate_message(file: &ReviewedFile, hunk: &Hunk, review: &[ReviewedFile], root: &Path) -> Option<String> {
    let other_end =
        file.other_end(hunk.kind, review).map(|other| one_line(&name_in(root, &other.path), LONGEST_LINE));
    let mut what = match (file.fate(hunk.kind)?, hunk.kind, other_end) {
        (Fate::Deleted { .. }, HunkKind::Proposed, Some(to)) => format!("Proposed to move this file to {to}"),
        (Fate::Deleted { .. }, HunkKind::Proposed, None) => "Proposed to delete this file".to_owned(),
        (Fate::Deleted { .. }, HunkKind::Applied, Some(to)) => format!("Moved to {to} by the agent"),
        (Fate::Deleted { .. }, HunkKind::Applied, None) => "Deleted by the agent".to_owned(),
        (Fate::Created { .. }, HunkKind::Proposed, from) => format!("Proposed to move {} here", from?),
        (Fate::Created { .. }, HunkKind::Applied, from) => format!("Moved from {} by the agent", from?),
    };
    let lines = Move::of(file, hunk.kind, review).map(|moved| moved.lines());
    if let Some(lines) = lines.filter(|lines| !lines.edits.is_empty() && !hunk.conflicted) {
        what += &format!(", with edits (+{} -{}) that `Show pending` shows", lines.added, lines.removed);
    }
    Some(if hunk.conflicted { format!("Conflicts with your typing. {what}") } else { what })
}

/// Says what the other text is, since the editor shows only the current one.
fn text_message(file: &ReviewedFile, hunk: &Hunk) -> String {
    let side = if hunk.span.start == file.hunks.text().len_bytes() { "below" } else { "above" };
    match file.opaque(hunk) {
        Some(Opaque::Form) => return "The agent changed this file's mode or encoding".to_owned(),
        Some(Opaque::Binary) if hunk.other.is_empty() => return "Added by the agent".to_owned(),
        Some(Opaque::Binary) => return "The agent changed this file, which is not text".to_owned(),
        None => {}
    }
    let (heading, sign) = match hunk.kind {
        HunkKind::Proposed if hunk.conflicted => ("Conflicts with your typing. Proposed".to_owned(), '+'),
        HunkKind::Proposed if file.fate(hunk.kind).is_some() => ("Proposed new file".to_owned(), '+'),
        HunkKind::Proposed if hunk.other.is_empty() => {
            (format!("Proposed to delete {}", counted(hunk.original.lines().count(), "line")), '+')
        }
        HunkKind::Proposed if hunk.span.is_empty() => (format!("Proposed {side} this line"), '+'),
        HunkKind::Proposed => ("Proposed".to_owned(), '+'),
        HunkKind::Applied if hunk.conflicted => {
            ("Conflicts with your typing. Before the agent's edit".to_owned(), '-')
        }
        HunkKind::Applied if hunk.other.is_empty() => ("Added by the agent".to_owned(), '-'),
        HunkKind::Applied if hunk.span.is_empty() => (format!("Removed {side} this line"), '-'),
        HunkKind::Applied => ("Changed from".to_owned(), '-'),
    };
    let mut lines = hunk.other.lines().map(|line| plain_text(&shortened(line, LONGEST_LINE)));
    let shown: Vec<String> = lines.by_ref().take(MOST_LINES).collect();
    let more = lines.next().map(|_| "\n… `Show pending` has the rest.").unwrap_or_default();
    match &shown[..] {
        [] => heading,
        [only] if !only.trim().is_empty() => format!("{heading}: {}", only.trim()),
        _ => format!(
            "{heading}:{}{more}",
            shown.iter().map(|line| format!("\n{sign} {line}")).collect::<String>()
        ),
    }
}
