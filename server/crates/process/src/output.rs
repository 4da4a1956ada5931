//! Holds a command's output in bounded space, and makes it readable.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;

/// The most that one excerpt holds.
const EXCERPT_BYTES: usize = 32 << 10;
const LOG_BYTES: u64 = 32 << 20;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Excerpt {
    pub text: String,
    pub omitted_bytes: u64,
}

pub(crate) struct Output {
    /// The first of the bytes that the model has not been given.
    head: Vec<u8>,
    unread: u64,
    /// The last bytes of all.
    tail: VecDeque<u8>,
    total: u64,
    /// Has no name on disk, so it goes with Pillion however that ends.
    log: File,
    logged: u64,
}

impl Output {
    pub fn new() -> std::io::Result<Self> {
        let log = tempfile::tempfile()?;
        Ok(Self { head: Vec::new(), unread: 0, tail: VecDeque::new(), total: 0, log, logged: 0 })
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.head.extend_from_slice(&bytes[..bytes.len().min(EXCERPT_BYTES - self.head.len())]);
        self.tail.extend(&bytes[bytes.len().saturating_sub(EXCERPT_BYTES)..]);
        self.tail.drain(..self.tail.len().saturating_sub(EXCERPT_BYTES));
        let fitting = &bytes[..bytes.len().min((LOG_BYTES - self.logged) as usize)];
        // After one failed write the log stops, so that it never has a hole.
        if self.logged == self.total && self.log.write_all(fitting).is_ok() {
            self.logged += fitting.len() as u64;
        }
        self.unread += bytes.len() as u64;
        self.total += bytes.len() as u64;
    }

    /// What came since the last call: all of it, or its start and end.
    pub fn take_unread(&mut self, limit: usize) -> Excerpt {
        let (head, unread) = (std::mem::take(&mut self.head), std::mem::take(&mut self.unread));
        let limit = limit.min(EXCERPT_BYTES);
        if unread <= limit as u64 {
            return Excerpt { text: plain_bytes(&head), omitted_bytes: 0 };
        }
        let (half, tail) = (limit / 2, self.tail.make_contiguous());
        let omitted_bytes = unread - 2 * half as u64;
        let (start, end) = (plain_bytes(&head[..half]), plain_bytes(&tail[tail.len() - half..]));
        Excerpt { text: format!("{start}\n[{omitted_bytes} bytes omitted]\n{end}"), omitted_bytes }
    }

    pub fn recent(&mut self) -> Excerpt {
        Excerpt {
            omitted_bytes: self.total - self.tail.len() as u64,
            text: plain_bytes(self.tail.make_contiguous()),
        }
    }

    /// A page of the log, and where the next starts. `omitted_bytes` is what the log could not hold.
    pub fn page(&self, offset: u64) -> std::io::Result<(Excerpt, Option<u64>)> {
        let mut bytes = vec![0; self.logged.saturating_sub(offset).min(EXCERPT_BYTES as u64) as usize];
        self.log.read_exact_at(&mut bytes, offset)?;
        // Leave a character that the page would cut to the next page.
        if let Err(cut) = std::str::from_utf8(&bytes)
            && cut.error_len().is_none()
            && cut.valid_up_to() > 0
        {
            bytes.truncate(cut.valid_up_to());
        }
        let next = Some(offset + bytes.len() as u64).filter(|&next| next < self.logged);
        Ok((Excerpt { text: plain_bytes(&bytes), omitted_bytes: self.total - self.logged }, next))
    }
}

fn plain_bytes(bytes: &[u8]) -> String {
    plain_text(&String::from_utf8_lossy(bytes))
}

/// Drops terminal escape sequences and control characters, and ends every line with LF.
pub fn plain_text(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut rest = text.chars().peekable();
    while let Some(character) = rest.next() {
        match character {
            '\x1b' => match rest.next_if(|next| *next != '\n') {
                Some('[') => while rest.next_if(|c| *c != '\n').is_some_and(|c| !('@'..='~').contains(&c)) {},
                Some(']') => while rest.next_if(|c| !matches!(c, '\x07' | '\x1b' | '\n')).is_some() {},
                Some('(' | ')') => drop(rest.next()),
                _ => {}
            },
            '\r' if rest.peek() != Some(&'\n') => plain.push('\n'),
            '\n' | '\t' => plain.push(character),
            _ if character.is_control() => {}
            _ => plain.push(character),
        }
    }
    plain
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
    }

    #[test]
    fn an_excerpt_keeps_both_ends_and_counts_the_rest() {
        let mut output = Output::new().unwrap();
        output.push(b"start");
        output.push(&[b'.'; 100_000]);
        output.push(b"final");
        let expected =
            Excerpt { text: "start\n[100000 bytes omitted]\nfinal".into(), omitted_bytes: 100_000 };
        assert_eq!(output.take_unread(10), expected);
        output.push(b"more");
        assert_eq!(output.take_unread(10).text, "more");
        assert_eq!(
            output.page(100_005).unwrap(),
            (Excerpt { text: "finalmore".into(), omitted_bytes: 0 }, None)
        );
    }
}
