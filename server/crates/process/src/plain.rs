//! Makes text of what was written for a terminal.

use pillion_text::{drawn_text, plain_text};

/// An escape sequence that is longer than this is not waited for.
const LONGEST_ESCAPE: usize = 256;

/// Of each line, what a terminal would still show after its carriage returns: a progress bar's last state.
pub(crate) fn last_drawn(text: &str) -> String {
    let last = |line| {
        str::rsplit(line, '\r')
            .map(drawn_text)
            .find(|drawn| !drawn.trim_start_matches(' ').is_empty())
            .unwrap_or_default()
    };
    text.split('\n').map(last).collect::<Vec<_>>().join("\n")
}

/// How many of the bytes come before a character that they end in the middle of.
pub(crate) fn whole_characters(bytes: &[u8]) -> usize {
    let is_cut = |start: &usize| {
        std::str::from_utf8(&bytes[*start..])
            .is_err_and(|cut| cut.valid_up_to() == 0 && cut.error_len().is_none())
    };
    (bytes.len().saturating_sub(3)..bytes.len()).find(is_cut).unwrap_or(bytes.len())
}

/// How many of the bytes come before a character, a CRLF or an escape sequence that they end in the middle of.
pub(crate) fn whole_sequences(bytes: &[u8]) -> usize {
    let earliest = bytes.len().saturating_sub(LONGEST_ESCAPE);
    let bytes = bytes.strip_suffix(b"\r").unwrap_or(bytes);
    // An unfinished sequence swallows the letter that comes next.
    let is_unfinished =
        |at: &usize| plain_text(&format!("{}x", String::from_utf8_lossy(&bytes[*at..]))).is_empty();
    let escape = (earliest..bytes.len()).rfind(|at| bytes[*at] == 0x1b).filter(is_unfinished);
    escape.unwrap_or_else(|| whole_characters(bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_go_and_text_stays() {
        assert_eq!(
            plain_text("\x1b[1;31mred\x1b[0m\r\n\x1b]0;title\x07é\x1b]8;;u\x1b\\\tx\0\r1"),
            "red\né\tx\n1"
        );
        assert_eq!(last_drawn("10%\r\x1b[K50%\r\x1b[Kdone\r\x1b[0m\r\nnext"), "done\nnext");
    }

    #[test]
    fn a_moved_cursor_keeps_words_and_lines_apart() {
        assert_eq!(
            last_drawn("\x1b[2J\x1b[H3\x1b[1Cpassed\x1b[4;1Hin\x1b[2C1s\r\x1b[5C\r\n"),
            "3 passed\nin  1s\n"
        );
    }

    #[test]
    fn an_unfinished_escape_hides_nothing_of_the_next_line() {
        for start in ["\x1b", "\x1b[1;", "\x1b]0;title", "\x1b(", "\x1bPdata", "\x1b_data"] {
            assert_eq!(plain_text(&format!("one{start}\ntwo")), "one\ntwo", "{start:?}");
            assert_eq!(whole_sequences(format!("one{start}").as_bytes()), 3, "{start:?}");
        }
    }

    #[test]
    fn no_control_character_is_left_but_tab_and_newline() {
        for control in ('\0'..='\u{9f}').filter(|c| c.is_control() && !"\t\r\n\x1b".contains(*c)) {
            assert_eq!(plain_text(&format!("é{control}b")), "éb", "{control:?}");
        }
    }
}
