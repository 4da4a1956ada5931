//! Three-way merge by lines. Unlike git's, it joins changes on neighbouring lines, because that is
//! where a user types while the agent works.

use crate::diff::edits_by_line;
use crate::{Edit, apply_all, line_edits, lines};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("both sides changed line {line}")]
pub struct Overlap {
    /// In the base text, from one.
    pub line: usize,
}

pub fn merge(base: &str, ours: &str, theirs: &str) -> Result<String, Overlap> {
    if base == theirs || ours == theirs {
        return Ok(ours.to_owned());
    }
    let mut batch = line_edits(base, ours);
    batch.extend(line_edits(base, theirs));
    batch.sort_by_key(|edit| (edit.span.start, edit.span.end));
    batch.dedup();
    for pair in batch.windows(2) {
        let (first, second) = (&pair[0], &pair[1]);
        // One side drops the final newline and the other appends: two lines would run together.
        let joins = !first.text.is_empty() && !first.text.ends_with('\n');
        if joins || first.span.collides(second.span) {
            return Err(Overlap { line: lines(&base[..second.span.start]).count() + 1 });
        }
    }
    Ok(apply_all(base, &batch))
}

/// Like `merge`, but where both sides changed a line, theirs stays and ours is left out.
pub fn merge_yielding(base: &str, ours: &str, theirs: &str) -> String {
    if let Ok(merged) = merge(base, ours, theirs) {
        return merged;
    }
    let theirs = edits_by_line(base, theirs);
    let lacks_ending = |edit: &Edit| !edit.text.is_empty() && !edit.text.ends_with('\n');
    let is_free = |ours: &Edit| {
        let below = &theirs[theirs.partition_point(|other| other.span.end < ours.span.start)..];
        let mut touching = below.iter().take_while(|other| other.span.start <= ours.span.end);
        touching.all(|other| !other.span.collides(ours.span) && !lacks_ending(other) && !lacks_ending(ours))
    };
    let mut batch: Vec<_> = edits_by_line(base, ours).into_iter().filter(is_free).collect();
    batch.extend(theirs);
    batch.sort_by_key(|edit| (edit.span.start, edit.span.end));
    apply_all(base, &batch)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joins_neighbours_and_refuses_overlaps() {
        assert_eq!(merge("a\nb\nc\n", "A\nb\nc\n", "a\nB\nc\n").unwrap(), "A\nB\nc\n");
        assert_eq!(merge("a\nb\n", "a\nB\n", "a\nnew\nb\n").unwrap(), "a\nnew\nB\n");
        assert_eq!(merge("a\nb\nc\n", "A\nb\nC\n", "A\nb\nc\n").unwrap(), "A\nb\nC\n");
        assert_eq!(merge("a\nb\n", "a\nours\n", "a\ntheirs\n"), Err(Overlap { line: 2 }));
        assert_eq!(merge("a\n", "a\nours\n", "a\ntheirs\n"), Err(Overlap { line: 2 }));
        assert_eq!(merge("a\n", "a", "a\nb\n"), Err(Overlap { line: 2 }));
    }

    #[test]
    fn yielding_leaves_out_only_the_lines_that_both_changed() {
        assert_eq!(merge_yielding("a\nb\nc\n", "A\nB\nC\n", "a\ntyped\nc\n"), "A\ntyped\nC\n");
        assert_eq!(merge_yielding("a\nb\n", "A\nb", "a\nb\nc\n"), "A\nb\nc\n");
    }
}
