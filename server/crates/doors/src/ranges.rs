//! Converts between LSP's ranges and spans of text. The `_pillion/*` methods use them on both doors.

use std::ops::RangeInclusive;
use std::path::Path;

use pillion_protocol::wire;
use pillion_text::{Columns, Position, Rope, Span};
use pillion_workspace::Selection;
use tower_lsp_server::ls_types as lsp;

pub fn position(position: lsp::Position) -> Position {
    Position { line: position.line as usize, column: position.character as usize }
}

pub fn range(text: &Rope, span: Span, columns: Columns) -> lsp::Range {
    let position = |offset| {
        let Position { line, column } = Position::of(text, offset, columns);
        lsp::Position::new(line as u32, column as u32)
    };
    lsp::Range::new(position(span.start), position(span.end))
}

/// The span of a range, clamped to the text.
pub fn span(text: &Rope, range: lsp::Range, columns: Columns) -> Span {
    let [start, end] =
        [range.start, range.end].map(|at| position(at).offset(text, columns).unwrap_or(text.len_bytes()));
    Span::new(start.min(end), start.max(end))
}

/// The lines of a range, from zero. One that ends at the start of a line does not include it.
pub fn lines(range: lsp::Range) -> RangeInclusive<usize> {
    let spills = range.end.character == 0 && range.end.line > range.start.line;
    range.start.line as usize..=(range.end.line - u32::from(spills)).max(range.start.line) as usize
}

pub fn selection(path: &Path, text: &Rope, range: lsp::Range, columns: Columns) -> Selection {
    let lines = lines(range);
    let text = text.byte_slice(span(text, range, columns).range()).to_string();
    Selection { path: path.to_owned(), lines: lines.start() + 1..=lines.end() + 1, text }
}

pub fn from_wire(range: wire::Range) -> lsp::Range {
    let position = |at: wire::Position| lsp::Position::new(at.line, at.character);
    lsp::Range::new(position(range.start), position(range.end))
}

pub fn to_wire(range: lsp::Range) -> wire::Range {
    let position = |at: lsp::Position| wire::Position { line: at.line, character: at.character };
    wire::Range { start: position(range.start), end: position(range.end) }
}
