//! Keeps a write of a whole file from overwriting lines that the model was never shown.

use std::collections::HashMap;

use pillion_text::{LineSet, lines, shortened, without_ending};

use crate::tools::ToolError;

/// `read` cuts a line after this many characters.
pub(in crate::tools) const LONGEST_LINE: usize = 2000;
const MOST_RANGES_NAMED: usize = 8;

fn is_cut_by_read(line: &str) -> bool {
    without_ending(line).chars().nth(LONGEST_LINE).is_some()
}

/// `new` with the whole of each line of `old` that it repeats as `read` cut it. `None` if there is no such
/// line. A cut form that fits two different lines is left as it is.
pub(in crate::tools) fn with_cut_lines_restored(old: &str, new: &str) -> Option<String> {
    let mut whole_lines: HashMap<String, Option<&str>> = HashMap::new();
    for line in lines(old).map(without_ending).filter(|line| is_cut_by_read(line)) {
        let whole = whole_lines.entry(shortened(line, LONGEST_LINE).into_owned()).or_insert(Some(line));
        whole.take_if(|other| *other != line);
    }
    if whole_lines.is_empty() {
        return None;
    }
    let mut restored = String::new();
    for line in lines(new) {
        let text = without_ending(line);
        restored.extend([whole_lines.get(text).copied().flatten().unwrap_or(text), &line[text.len()..]]);
    }
    (restored != new).then_some(restored)
}

/// Refuses `new` if it changes or drops a line of `old` that is not among those `shown`, and says what to do.
pub(in crate::tools) fn refuse_blind_write(
    name: &str,
    old: &str,
    new: &str,
    shown: &LineSet,
) -> Result<(), ToolError> {
    let lost = shown.others_lost_in(old, new);
    if lost.is_empty() {
        return Ok(());
    }
    let lost_lines = || lines(old).enumerate().filter(|(index, _)| lost.contains(*index));
    let too_long: LineSet =
        lost_lines().filter(|(_, line)| is_cut_by_read(line)).map(|(index, _)| index).collect();
    let readable: LineSet =
        lost_lines().filter(|(_, line)| !is_cut_by_read(line)).map(|(index, _)| index).collect();

    let mut refusal = format!(
        "Not changed: this would overwrite text of {name} that you have not seen, on {}.",
        named(&lost)
    );
    if let Some((first, last)) = readable.ranges().first().zip(readable.ranges().last()) {
        refusal += &format!(
            " Read it before replacing it (offset {}, limit {}), or change only a part with `edit`.",
            first.start + 1,
            last.end - first.start
        );
    }
    if !too_long.is_empty() {
        refusal += &format!(
            " The text on {} is too long for `read`. To keep such a line, repeat it exactly as `read` shows it, \
             with its marker. To change it, use `edit`.",
            named(&too_long)
        );
    }
    Err(ToolError::Refused(refusal))
}

/// Such as "line 4" or "lines 1, 7 to 9".
fn named(set: &LineSet) -> String {
    let ranges = set.ranges();
    let each = ranges.iter().take(MOST_RANGES_NAMED).map(|range| match range.len() {
        1 => range.end.to_string(),
        _ => format!("{} to {}", range.start + 1, range.end),
    });
    let noun = if matches!(ranges, [only] if only.len() == 1) { "line" } else { "lines" };
    let more = if ranges.len() > MOST_RANGES_NAMED { " and more" } else { "" };
    format!("{noun} {}{more}", each.collect::<Vec<_>>().join(", "))
}
