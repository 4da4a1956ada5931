//! Some of a text's lines, and what becomes of them when the text changes.

use std::collections::HashMap;
use std::ops::Range;

use crate::{Span, line_edits, lines, without_ending};

/// A set of lines, which count from zero.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LineSet {
    /// In order. None is empty, and no two meet.
    ranges: Vec<Range<usize>>,
}

/// One stretch of lines that differs between two texts.
pub struct ChangedLines<'a> {
    /// Where the removed lines start in the old text, from zero.
    pub old_start: usize,
    /// Where the added lines start in the new text, from zero.
    pub new_start: usize,
    /// Without their endings.
    pub removed: Vec<&'a str>,
    /// Without their endings.
    pub added: Vec<&'a str>,
}

/// The stretches in which `new` differs from `old`, in order.
pub fn changed_lines<'a>(old: &'a str, new: &'a str) -> Vec<ChangedLines<'a>> {
    let mut old_lines = lines(old).map(without_ending);
    let mut new_lines = lines(new).map(without_ending);
    let mut changes: Vec<ChangedLines<'a>> = Vec::new();
    let mut offset = 0;
    for edit in line_edits(old, new) {
        let kept = lines(&old[offset..edit.span.start]).count();
        let (old_end, new_end) = changes
            .last()
            .map_or((0, 0), |last| (last.old_start + last.removed.len(), last.new_start + last.added.len()));
        old_lines.by_ref().take(kept).for_each(drop);
        new_lines.by_ref().take(kept).for_each(drop);
        changes.push(ChangedLines {
            old_start: old_end + kept,
            new_start: new_end + kept,
            removed: old_lines.by_ref().take(lines(&old[edit.span.range()]).count()).collect(),
            added: new_lines.by_ref().take(lines(&edit.text).count()).collect(),
        });
        offset = edit.span.end;
    }
    changes
}

impl FromIterator<Range<usize>> for LineSet {
    fn from_iter<T: IntoIterator<Item = Range<usize>>>(ranges: T) -> Self {
        let mut sorted: Vec<_> = ranges.into_iter().filter(|range| !range.is_empty()).collect();
        sorted.sort_by_key(|range| range.start);
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for range in sorted {
            match ranges.last_mut() {
                Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
                _ => ranges.push(range),
            }
        }
        Self { ranges }
    }
}

impl FromIterator<usize> for LineSet {
    fn from_iter<T: IntoIterator<Item = usize>>(lines: T) -> Self {
        lines.into_iter().map(|line| line..line + 1).collect()
    }
}

impl LineSet {
    pub fn all_of(text: &str) -> Self {
        std::iter::once(0..lines(text).count()).collect()
    }

    /// The lines that lie wholly inside the span. Their endings need not.
    pub fn inside(text: &str, span: Span) -> Self {
        let mut inside = Vec::new();
        let mut start = 0;
        for (index, line) in lines(text).enumerate() {
            if span.start <= start && start < span.end && start + without_ending(line).len() <= span.end {
                inside.push(index);
            }
            start += line.len();
        }
        inside.into_iter().collect()
    }

    pub fn ranges(&self) -> &[Range<usize>] {
        &self.ranges
    }

    pub fn is_empty(&self) -> bool {
        self.ranges.is_empty()
    }

    pub fn contains(&self, line: usize) -> bool {
        let next = self.ranges.partition_point(|range| range.end <= line);
        self.ranges.get(next).is_some_and(|range| range.start <= line)
    }

    pub fn union(&self, other: &Self) -> Self {
        self.ranges.iter().chain(&other.ranges).cloned().collect()
    }

    /// Where these lines of `old` stand in `new`, as far as they are unchanged.
    pub fn unchanged_in(&self, old: &str, new: &str) -> Self {
        if self.is_empty() { Self::default() } else { self.moved_by(&changed_lines(old, new), old) }
    }

    /// Like `unchanged_in`, plus the new lines that replace no line outside the set.
    pub fn rewritten_in(&self, old: &str, new: &str) -> Self {
        if *self == Self::all_of(old) {
            return Self::all_of(new);
        }
        let changes = changed_lines(old, new);
        let inside = changes.iter().filter(|change| {
            (change.old_start..change.old_start + change.removed.len()).all(|line| self.contains(line))
        });
        let added = inside.map(|change| change.new_start..change.new_start + change.added.len());
        self.moved_by(&changes, old).union(&added.collect())
    }

    /// The lines of `old` outside the set that `new` changes or drops. A line that only moves is kept.
    pub fn others_lost_in(&self, old: &str, new: &str) -> Self {
        if *self == Self::all_of(old) {
            return Self::default();
        }
        let changes = changed_lines(old, new);
        let mut added: HashMap<&str, usize> = HashMap::new();
        for line in changes.iter().flat_map(|change| &change.added) {
            *added.entry(line).or_default() += 1;
        }
        let mut lost = Vec::new();
        for (index, line) in changes.iter().flat_map(|change| (change.old_start..).zip(&change.removed)) {
            match added.get_mut(line) {
                _ if self.contains(index) => {}
                Some(count) if *count > 0 => *count -= 1,
                _ => lost.push(index),
            }
        }
        lost.into_iter().collect()
    }

    fn moved_by(&self, changes: &[ChangedLines<'_>], old: &str) -> Self {
        let mut moved = Vec::new();
        let mut keep = |unchanged: Range<usize>, new_start: usize| {
            let places = unchanged.zip(new_start..);
            moved.extend(places.filter(|(line, _)| self.contains(*line)).map(|(_, place)| place));
        };
        let mut old_end = 0;
        let mut new_end = 0;
        for change in changes {
            keep(old_end..change.old_start, new_end);
            old_end = change.old_start + change.removed.len();
            new_end = change.new_start + change.added.len();
        }
        keep(old_end..lines(old).count(), new_end);
        moved.into_iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set(lines: &[usize]) -> LineSet {
        lines.iter().copied().collect()
    }

    #[test]
    fn a_set_follows_its_lines_through_a_change() {
        let old = "a\nb\nc\nd\ne\n";
        let new = "new\na\nB\nc\nD\ne\n";
        assert_eq!(set(&[0, 1, 4]).unchanged_in(old, new), set(&[1, 5]));
        assert_eq!(set(&[0, 1, 4]).rewritten_in(old, new), set(&[0, 1, 2, 5]));
        assert_eq!(set(&[0, 1, 4]).others_lost_in(old, new), set(&[3]));
    }

    #[test]
    fn a_line_that_moves_is_not_lost_but_one_of_many_alike_is() {
        assert_eq!(set(&[]).others_lost_in("a\nb\nc", "c\na\nb\nd"), set(&[]));
        assert_eq!(set(&[0, 1]).others_lost_in("x\nx\nx\n", "x\nx\n"), set(&[2]));
    }

    #[test]
    fn a_span_holds_only_whole_lines() {
        assert_eq!(LineSet::inside("ab\ncd\nef\n", Span::new(1, 5)), set(&[1]));
    }
}
