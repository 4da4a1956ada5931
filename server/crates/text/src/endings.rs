//! Lines and their endings: models write LF, and files keep whatever they have.

use std::borrow::Cow;

use similar::DiffTag;

use crate::line_diff::diff_lines;

/// The lines of a text, each with its ending.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive('\n')
}

/// A line without its ending, cut to `width` characters with a note of how much is missing.
pub fn shortened(line: &str, width: usize) -> Cow<'_, str> {
    let line = without_ending(line);
    match line.char_indices().nth(width) {
        Some((cut, _)) => format!("{} [{} more bytes on this line]", &line[..cut], line.len() - cut).into(),
        None => line.into(),
    }
}

/// The text without one line ending at its end.
pub fn without_ending(text: &str) -> &str {
    text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text)
}

fn split_ending(line: &str) -> (&str, &str) {
    line.split_at(without_ending(line).len())
}

pub fn to_lf(text: &str) -> Cow<'_, str> {
    if text.contains("\r\n") { text.replace("\r\n", "\n").into() } else { text.into() }
}

/// Equal but for line endings and a final newline, which editors change as they load a file.
pub fn same_text(a: &str, b: &str) -> bool {
    if a == b {
        return true;
    }
    let (a, b) = (to_lf(a), to_lf(b));
    a.strip_suffix('\n').unwrap_or(&a) == b.strip_suffix('\n').unwrap_or(&b)
}

/// `new`, with the line endings of `old`: a line that stays keeps its own, and any other takes the
/// ending of the line that it replaces or follows.
pub fn with_endings_of(old: &str, new: &str) -> String {
    if !old.contains("\r\n") {
        return if old.contains('\n') { to_lf(new).into_owned() } else { new.to_owned() };
    }
    let (old_lines, old_endings): (Vec<_>, Vec<_>) = lines(old).map(split_ending).unzip();
    let (new_lines, new_endings): (Vec<_>, Vec<_>) = lines(new).map(split_ending).unzip();
    let mut ending = old_endings[0];
    let mut result = String::with_capacity(old.len());
    for operation in diff_lines(&old_lines, &new_lines) {
        let (tag, from, to) = operation.as_tag_tuple();
        for (step, index) in to.enumerate() {
            if tag != DiffTag::Insert && step < from.len() && !old_endings[from.start + step].is_empty() {
                ending = old_endings[from.start + step];
            }
            result.push_str(new_lines[index]);
            if !new_endings[index].is_empty() {
                result.push_str(ending);
            }
        }
    }
    result
}

/// `new`, ending in a newline only if `old` does. Models cannot see which it is, so they mean nothing by
/// theirs, unless it is all that they change.
pub fn with_final_newline_of(old: &str, new: &str) -> String {
    match (old.ends_with('\n'), new.ends_with('\n')) {
        _ if old.is_empty() || new.is_empty() || same_text(old, new) => new.to_owned(),
        (true, false) => format!("{new}\n"),
        (false, true) => without_ending(new).to_owned(),
        _ => new.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_keep_their_own_endings() {
        assert_eq!(with_endings_of("a\r\nb\r\n", "a\nb\nc\n"), "a\r\nb\r\nc\r\n");
        assert_eq!(with_endings_of("a\r\nb\nc\r\nd", "a\nB\nB\nc\nd"), "a\r\nB\nB\nc\r\nd");
        assert_eq!(with_endings_of("a\r\nb", "a\nb\nc"), "a\r\nb\r\nc");
        assert_eq!(with_endings_of("a\n", "a\r\nb\r\n"), "a\nb\n");
        assert_eq!(with_endings_of("", "a\r\n"), "a\r\n");
    }
}
