//! Keeps a place on its lines while the text around it changes.

use ropey::Rope;

use crate::diff::tracking_edits;
use crate::{Edit, Span};

/// How the places of one text are found again in another.
pub struct Relocation<'a> {
    batch: Vec<Edit>,
    new: &'a Rope,
}

impl<'a> Relocation<'a> {
    pub fn between(old: &Rope, new: &'a Rope) -> Self {
        let batch = if old == new { Vec::new() } else { tracking_edits(&old.to_string(), &new.to_string()) };
        Self { batch, new }
    }

    /// Where these whole lines are now. If they were removed, it is the empty place that they have left.
    pub fn of(&self, lines: Span) -> Span {
        lines.after(&self.batch).to_lines(self.new)
    }
}

/// The span of these lines, which count from one. Lines past the end are left out.
pub fn span_of_lines(text: &Rope, first: usize, last: usize) -> Span {
    let [start, end] =
        [first.saturating_sub(1), last].map(|line| text.line_to_byte(line.min(text.len_lines())));
    Span::new(start.min(end), end)
}

/// The first and the last line that a span of whole lines shows on, counted from one. An empty span shows on the
/// line after it, or at the end of the text on the last.
pub fn lines_of_span(text: &Rope, span: Span) -> (usize, usize) {
    let last_byte = text.len_bytes().saturating_sub(1);
    let line = |offset: usize| text.byte_to_line(offset.min(last_byte)) + 1;
    (line(span.start), line(span.end.saturating_sub(1).max(span.start)))
}
