//! Makes text of what was written for a terminal.

use pillion_text::plain_text;

/// An escape sequence that is longer than this is not waited for.
const LONGEST_ESCAPE: usize = 256;

/// Of each line, what a terminal would still show after its carriage returns: a progress bar's last state.
pub(crate) fn last_drawn(text: &str) -> String {
    let last =
        |line| str::rsplit(line, '\r').map(plain_text).find(|drawn| !drawn.is_empty()).unwrap_or_default();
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

/// The same for a character, a CRLF or an escape sequence.
pub(crate) fn whole_sequences(bytes: &[u8]) -> usize {
    let (bytes, near) =
        (bytes.strip_suffix(b"\r").unwrap_or(bytes), bytes.len().saturating_sub(LONGEST_ESCAPE));
    let escape = (near..bytes.len()).rfind(|at| bytes[*at] == 0x1b).filter(|at| match &bytes[at + 1..] {
        [] | [b'(' | b')'] => true,
        [b'[', rest @ ..] => !rest.iter().any(|byte| matches!(byte, b'@'..=b'~' | b'\n')),
        [b']', rest @ ..] => !rest.iter().any(|byte| matches!(byte, 0x07 | b'\n')),
        _ => false,
    });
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
}
