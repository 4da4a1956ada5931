//! Converts between byte offsets and an editor's lines and columns.

use ropey::{Rope, RopeSlice};

/// What an editor counts as one column.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Columns {
    Utf8,
    #[default]
    Utf16,
    Utf32,
}

/// Both numbers start at zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Position {
    pub fn of(text: &Rope, offset: usize, columns: Columns) -> Self {
        let line = text.byte_to_line(offset);
        let before = text.byte_slice(text.line_to_byte(line)..offset);
        let column = match columns {
            Columns::Utf8 => before.len_bytes(),
            Columns::Utf16 => before.len_utf16_cu(),
            Columns::Utf32 => before.len_chars(),
        };
        Self { line, column }
    }

    /// `None` if the text has no such line. As LSP asks, a column past the end of the line means its
    /// end; one inside a character means that character's start.
    pub fn offset(self, text: &Rope, columns: Columns) -> Option<usize> {
        let line = without_ending(text.get_line(self.line)?);
        let chars = match columns {
            Columns::Utf8 => line.byte_to_char(self.column.min(line.len_bytes())),
            Columns::Utf16 => line.utf16_cu_to_char(self.column.min(line.len_utf16_cu())),
            Columns::Utf32 => self.column.min(line.len_chars()),
        };
        Some(text.line_to_byte(self.line) + line.char_to_byte(chars))
    }
}

/// The ending of the first line, which is what an editor uses for new lines.
pub fn line_ending(text: &Rope) -> &'static str {
    let first = text.line(0);
    if first.len_bytes() - without_ending(first).len_bytes() == 2 { "\r\n" } else { "\n" }
}

fn without_ending(line: RopeSlice<'_>) -> RopeSlice<'_> {
    let mut end = line.len_bytes();
    for ending in [b'\n', b'\r'] {
        if end > 0 && line.byte(end - 1) == ending {
            end -= 1;
        }
    }
    line.byte_slice(..end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_follow_the_encoding() {
        let source = "\r\ns=\"😀é\"; t=1\r\n";
        let (text, offset) = (Rope::from_str(source), source.find('t').unwrap());
        for (columns, column) in [(Columns::Utf8, 12), (Columns::Utf16, 9), (Columns::Utf32, 8)] {
            let position = Position { line: 1, column };
            assert_eq!(Position::of(&text, offset, columns), position);
            assert_eq!(position.offset(&text, columns), Some(offset));
            assert_eq!(Position { line: 1, column: 99 }.offset(&text, columns), Some(source.len() - 2));
            assert_eq!(Position { line: 3, column: 0 }.offset(&text, columns), None);
        }
    }

    /// Cargo unifies features, so any dependency could turn ropey's `unicode_lines` back on.
    #[test]
    fn only_lsp_line_endings_end_a_line() {
        assert_eq!(Rope::from_str("a\x0b\x0c\u{85}\u{2028}\u{2029}b").len_lines(), 1);
        assert_eq!(Rope::from_str("a\nb\r\nc\rd").len_lines(), 4);
    }
}
