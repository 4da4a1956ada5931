//! Line diffs.

use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag, TextDiff};

use crate::{Edit, Span, lines};

/// Past this a diff gets coarser, but stays correct.
const TIME_LIMIT: Duration = Duration::from_millis(500);

pub(crate) fn diff_lines(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    similar::capture_diff_slices_deadline(Algorithm::Patience, old, new, Some(Instant::now() + TIME_LIMIT))
}

/// The batch of whole-line edits that turns `old` into `new`. No two of them meet.
pub fn line_edits(old: &str, new: &str) -> Vec<Edit> {
    if old == new {
        return Vec::new();
    }
    let (old_lines, new_lines): (Vec<_>, Vec<_>) = (lines(old).collect(), lines(new).collect());
    // Most edits are small, and this spares hashing the rest of a large file.
    let head = old_lines.iter().zip(&new_lines).take_while(|(a, b)| a == b).count();
    let mut offset: usize = old_lines[..head].iter().map(|line| line.len()).sum();
    let (old_lines, new_lines) = (&old_lines[head..], &new_lines[head..]);
    let tail = old_lines.iter().rev().zip(new_lines.iter().rev()).take_while(|(a, b)| a == b).count();
    let (old_lines, new_lines) = (&old_lines[..old_lines.len() - tail], &new_lines[..new_lines.len() - tail]);

    let mut batch: Vec<Edit> = Vec::new();
    for operation in diff_lines(old_lines, new_lines) {
        let (tag, from, to) = operation.as_tag_tuple();
        let span = Span::new(offset, offset + old_lines[from].iter().map(|line| line.len()).sum::<usize>());
        offset = span.end;
        match batch.last_mut() {
            _ if tag == DiffTag::Equal => {}
            Some(last) if last.span.end == span.start => {
                last.span.end = span.end;
                last.text.extend(new_lines[to].iter().copied());
            }
            _ => batch.push(Edit::new(span, new_lines[to].concat())),
        }
    }
    batch
}

/// The batch of the smallest edits that turns `old` into `new`. A formatter or a reload replaces much
/// to change little, and must not disturb the hunks, cursors and marks in between.
pub fn fine_edits(old: &str, new: &str) -> Vec<Edit> {
    let mut batch = Vec::new();
    for block in line_edits(old, new) {
        let replaced = &old[block.span.range()];
        if lines(replaced).count() != lines(&block.text).count() {
            batch.push(block.trimmed(replaced));
            continue;
        }
        let mut start = block.span.start;
        for (old_line, new_line) in lines(replaced).zip(lines(&block.text)) {
            let span = Span::new(start, start + old_line.len());
            batch.extend((old_line != new_line).then(|| Edit::new(span, new_line).trimmed(old_line)));
            start = span.end;
        }
    }
    batch
}

/// Roughly how many bytes must be removed or added to turn `old` into `new`.
pub fn distance(old: &str, new: &str) -> usize {
    fine_edits(old, new).iter().map(|edit| edit.span.len() + edit.text.len()).sum()
}

/// `old` is `None` for a new file.
pub fn unified_diff(name: &str, old: Option<&str>, new: &str) -> String {
    let from = if old.is_some() { format!("a/{name}") } else { "/dev/null".to_owned() };
    let diff = TextDiff::configure()
        .algorithm(Algorithm::Patience)
        .timeout(TIME_LIMIT)
        .diff_lines(old.unwrap_or_default(), new);
    format!("--- {from}\n+++ b/{name}\n{}", diff.unified_diff())
}
