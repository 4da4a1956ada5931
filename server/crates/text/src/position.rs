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

impl Columns {
    fn width(self, text: RopeSlice<'_>) -> usize {
        match self {
            Self::Utf8 => text.len_bytes(),
            Self::Utf16 => text.len_utf16_cu(),
            Self::Utf32 => text.len_chars(),
        }
    }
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
        let start = text.line_to_byte(line);
        let column = if start == offset { 0 } else { columns.width(text.byte_slice(start..offset)) };
        Self { line, column }
    }

    /// `None` if the text has no such line. As LSP asks, a column past the end of the line means its
    /// end; one inside a character means that character's start.
    pub fn offset(self, text: &Rope, columns: Columns) -> Option<usize> {
        let line = text.get_line(self.line)?;
        // In a file with mixed endings Neovim shows a CR as a character, so the column after it is real.
        let shown = line.byte_slice(..line.len_bytes() - usize::from(!ending(line).is_empty()));
        let content = line.byte_slice(..line.len_bytes() - ending(line).len());
        let column = if self.column == columns.width(shown) {
            self.column
        } else {
            self.column.min(columns.width(content))
        };
        let chars = match columns {
            Columns::Utf8 => line.byte_to_char(column),
            Columns::Utf16 => line.utf16_cu_to_char(column),
            Columns::Utf32 => column,
        };
        Some(text.line_to_byte(self.line) + line.char_to_byte(chars))
    }
}

/// The ending of the first line, which is what an editor uses for new lines.
pub fn line_ending(text: &Rope) -> &'static str {
    if ending(text.line(0)) == "\r\n" { "\r\n" } else { "\n" }
}

fn ending(line: RopeSlice<'_>) -> &'static str {
    let mut last = line.bytes_at(line.len_bytes()).reversed();
    match (last.next(), last.next()) {
        (Some(b'\n'), Some(b'\r')) => "\r\n",
        (Some(b'\n'), _) => "\n",
        _ => "",
    }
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

    /// Cargo unifies features, so any dependency could turn ropey's `unicode_lines` or `cr_lines` back on.
    #[test]
    fn only_lf_ends_a_line() {
        assert_eq!(Rope::from_str("a\r\x0b\x0c\u{85}\u{2028}\u{2029}b").len_lines(), 1);
        assert_eq!(Rope::from_str("a\nb\r\nc").len_lines(), 3);
    }
}
