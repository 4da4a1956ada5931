//! The one change type: replace a span of text.
//!
//! A *batch* is a sorted list of edits that do not overlap, all in the offsets of one text.
//! Applying a batch from its last edit to its first needs no offset arithmetic.

use ropey::Rope;

/// A half-open range of bytes, on character boundaries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        debug_assert!(start <= end);
        Self { start, end }
    }

    pub fn at(offset: usize) -> Self {
        Self::new(offset, offset)
    }

    pub fn len(self) -> usize {
        self.end - self.start
    }

    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    /// Whether the spans overlap or meet.
    pub fn touches(self, other: Span) -> bool {
        self.start <= other.end && other.start <= self.end
    }

    /// Whether changing both spans would be ambiguous: they share bytes, one lies strictly inside
    /// the other, or both are the same insertion point.
    pub fn collides(self, other: Span) -> bool {
        self == other || (self.start < other.end && other.start < self.end)
    }

    pub fn shifted(self, by: isize) -> Self {
        Self::new(self.start.saturating_add_signed(by), self.end.saturating_add_signed(by))
    }

    /// Where the span is after a batch. It grows to hold any edit that reaches into it.
    pub fn after(self, batch: &[Edit]) -> Self {
        let (mut covered, mut above, mut inside) = (self, 0, 0);
        for edit in batch {
            if edit.span.collides(self) {
                covered = Self::new(covered.start.min(edit.span.start), covered.end.max(edit.span.end));
                inside += edit.growth();
            } else if edit.span.end <= self.start {
                above += edit.growth();
            }
        }
        Self::new(covered.start, covered.end.saturating_add_signed(inside)).shifted(above)
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start..self.end
    }

    /// The whole lines that hold this span. An empty span at the start of a line stays empty.
    pub fn to_lines(self, text: &Rope) -> Self {
        let start = text.line_to_byte(text.byte_to_line(self.start));
        let last = text.byte_to_line(self.end);
        let end = if text.line_to_byte(last) == self.end { self.end } else { text.line_to_byte(last + 1) };
        Self::new(start, end)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

impl Edit {
    pub fn new(span: Span, text: impl Into<String>) -> Self {
        Self { span, text: text.into() }
    }

    /// How many bytes longer the text gets.
    pub fn growth(&self) -> isize {
        self.text.len() as isize - self.span.len() as isize
    }

    pub fn apply(&self, text: &mut Rope) {
        let start = text.byte_to_char(self.span.start);
        text.remove(start..text.byte_to_char(self.span.end));
        text.insert(start, &self.text);
    }

    /// The same change without the text that it leaves alone at either end, given the text that it
    /// replaces. It never splits a CRLF, since no editor position lies inside one.
    pub fn trimmed(&self, old: &str) -> Edit {
        let new = self.text.as_str();
        let can_cut = |text: &str, at: usize| {
            text.is_char_boundary(at) && !(text[..at].ends_with('\r') && text[at..].starts_with('\n'))
        };
        let mut head = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
        while !(can_cut(old, head) && can_cut(new, head)) {
            head -= 1;
        }
        let (old, new) = (&old[head..], &new[head..]);
        let mut tail = old.bytes().rev().zip(new.bytes().rev()).take_while(|(a, b)| a == b).count();
        while !(can_cut(old, old.len() - tail) && can_cut(new, new.len() - tail)) {
            tail -= 1;
        }
        Edit::new(Span::new(self.span.start + head, self.span.end - tail), &new[..new.len() - tail])
    }
}

/// Applies a batch.
pub fn apply_all(text: &str, batch: &[Edit]) -> String {
    let mut result = String::with_capacity(text.len());
    let mut done = 0;
    for edit in batch {
        result.push_str(&text[done..edit.span.start]);
        result.push_str(&edit.text);
        done = edit.span.end;
    }
    result + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check_trim(old: &str, new: &str, replaced: &str, inserted: &str) {
        let edit = Edit::new(Span::new(0, old.len()), new).trimmed(old);
        assert_eq!((&old[edit.span.range()], edit.text.as_str()), (replaced, inserted));
        assert_eq!(apply_all(old, &[edit]), new);
    }

    #[test]
    fn trimming_keeps_characters_and_line_ends_whole() {
        check_trim("x = 1\n", "x = 2\n", "1", "2");
        check_trim("aéb", "aèb", "é", "è");
        check_trim("a\r\n", "a\n", "\r\n", "\n");
        check_trim("aa", "aaa", "", "a");
    }
}
