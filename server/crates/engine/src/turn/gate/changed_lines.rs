//! Shows the model the lines that its edit has changed, numbered as `read` would now number them.

use std::ops::Range;

use pillion_secrets::mask;
use pillion_text::{EditShape, changed_lines, lines, shortened};
use pillion_workspace::Diff;

use crate::tools::text_as_read;

/// How many lines are shown at each end of a long run of new lines, which the model has just written itself.
const LINES_AT_EACH_END: usize = 2;
const LONGEST_LINE: usize = 200;
/// The room for the changed lines of all the files of one call.
const MOST_BYTES: usize = 2000;

/// Each stretch of changed lines with one line around it. `None` for a file that is new, gone or only moved.
/// `files` is how many the call has changed.
pub(super) fn excerpt(diff: &Diff, shape: EditShape, files: usize) -> Option<String> {
    let as_read = |text: &String| mask(&text_as_read(&diff.path, text)).into_owned();
    let old = as_read(diff.old.as_ref()?);
    let new = as_read(diff.new.as_ref()?);
    let new_lines: Vec<&str> = lines(&new).collect();
    let changes = changed_lines(&old, &new);
    let mut rows: Vec<String> = Vec::new();
    let mut shown_up_to = 0;
    // The matches of one text are alike, and the model has chosen none of them for what is around it.
    let around = usize::from(!matches!(shape, EditShape::EveryMatch { .. }));
    for (index, change) in changes.iter().enumerate() {
        if rows.iter().map(|row| row.len() + 1).sum::<usize>() > MOST_BYTES / files {
            rows.push(format!("[{} more changes are left out.]", changes.len() - index));
            break;
        }
        let added = change.new_start..change.new_start + change.added.len();
        for number in shown_around(added, around).filter(|number| *number < new_lines.len()) {
            if number < shown_up_to {
                continue;
            } else if around > 0 && number > shown_up_to && !rows.is_empty() {
                rows.push("…".to_owned());
            }
            rows.push(format!("{}\t{}", number + 1, shortened(new_lines[number], LONGEST_LINE)));
            shown_up_to = number + 1;
        }
    }
    (!rows.is_empty()).then(|| rows.join("\n"))
}

fn shown_around(added: Range<usize>, around: usize) -> impl Iterator<Item = usize> {
    let start = added.start.saturating_sub(around)..(added.start + LINES_AT_EACH_END).min(added.end);
    let end = added.end.saturating_sub(LINES_AT_EACH_END).max(start.end)..added.end + around;
    // One line that is left out would take as much room as it saves.
    let middle = if end.start == start.end + 1 { start.end..end.start } else { 0..0 };
    start.chain(middle).chain(end)
}
