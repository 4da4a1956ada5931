//! Holds a command's output in bounded space: its two ends in memory, and its start in a log.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use pillion_secrets::{MaskedStream, masker};
use pillion_text::plain_text;

use crate::plain::{last_drawn, whole_characters, whole_sequences};

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The most that one excerpt holds.
    pub excerpt_bytes: usize,
    pub log_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { excerpt_bytes: 32 << 10, log_bytes: 32 << 20 }
    }
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Excerpt {
    pub text: String,
    pub omitted_bytes: u64,
}

/// A part of the output with its escape codes. Offsets count the bytes that the command wrote, once masked.
#[derive(Debug, PartialEq, Eq)]
pub struct Raw {
    /// Later than was asked for, if what lay between is not kept.
    pub start: u64,
    pub end: u64,
    pub text: String,
}

pub(crate) struct Output {
    limits: Limits,
    is_terminal: bool,
    /// More may come, so a character or an escape code at the end may be only half there.
    is_open: bool,
    /// None if the output is kept exactly as it was written.
    masking: Option<MaskedStream>,
    /// The first of the bytes that the model has not been given.
    head: Vec<u8>,
    unread: u64,
    /// The last bytes of all.
    tail: VecDeque<u8>,
    total: u64,
    /// The log has no name on disk, so it is gone however Pillion ends. It is made once `tail` overflows.
    log: Option<File>,
    logged: u64,
}

impl Output {
    pub fn new(limits: Limits, is_terminal: bool) -> Self {
        Self {
            limits,
            is_terminal,
            is_open: true,
            masking: None,
            head: Vec::new(),
            unread: 0,
            tail: VecDeque::new(),
            total: 0,
            log: None,
            logged: 0,
        }
    }

    pub fn masking(self, masks: bool) -> Self {
        Self { masking: masks.then(MaskedStream::default), ..self }
    }

    pub fn total(&self) -> u64 {
        self.total
    }

    pub fn push(&mut self, bytes: &[u8]) {
        match self.masking.as_mut().map(|stream| stream.push(&masker(), bytes)) {
            Some(masked) => self.keep(&masked),
            None => self.keep(bytes),
        }
    }

    /// Marks the end of the output.
    pub fn close(&mut self) {
        if let Some(rest) = self.masking.as_mut().map(|stream| stream.finish(&masker())) {
            self.keep(&rest);
        }
        self.is_open = false;
    }

    fn keep(&mut self, bytes: &[u8]) {
        let most = self.limits.excerpt_bytes;
        if self.total == self.tail.len() as u64 && self.tail.len() + bytes.len() > most {
            self.log = tempfile::tempfile().ok();
            let so_far = self.tail.make_contiguous().to_vec();
            self.extend_log(0, &so_far);
        }
        self.extend_log(self.total, bytes);
        self.head.extend_from_slice(&bytes[..bytes.len().min(most - self.head.len())]);
        let kept = &bytes[bytes.len().saturating_sub(most)..];
        self.tail.drain(..(self.tail.len() + kept.len()).saturating_sub(most));
        self.tail.extend(kept);
        self.unread += bytes.len() as u64;
        self.total += bytes.len() as u64;
    }

    /// After one failed write the log stops, so that it never has a hole.
    fn extend_log(&mut self, offset: u64, bytes: &[u8]) {
        let fitting = &bytes[..(bytes.len() as u64).min(self.limits.log_bytes - self.logged) as usize];
        let write = |log: &mut File| log.seek(SeekFrom::Start(offset)).and_then(|_| log.write_all(fitting));
        if self.logged == offset && self.log.as_mut().is_some_and(|log| write(log).is_ok()) {
            self.logged += fitting.len() as u64;
        }
    }

    /// Leaves only the two ends that are in memory.
    pub fn discard_log(&mut self) {
        self.log = None;
        self.logged = 0;
    }

    /// What came since the last call: all of it, or its start and end.
    pub fn take_unread(&mut self, limit: usize) -> Excerpt {
        let mut head = std::mem::take(&mut self.head);
        let unread = std::mem::take(&mut self.unread);
        let limit = limit.min(self.limits.excerpt_bytes);
        if unread <= limit as u64 {
            if self.is_open {
                self.head = head.split_off(whole_sequences(&head));
                self.unread = self.head.len() as u64;
            }
            return Excerpt { text: self.plain(&head), omitted_bytes: 0 };
        }
        let start = &head[..whole_sequences(&head[..limit / 2])];
        let end = self.last(limit / 2);
        let omitted_bytes = unread - (start.len() + end.len()) as u64;
        let text = format!("{}\n[{omitted_bytes} bytes omitted]\n{}", self.plain(start), self.plain(&end));
        Excerpt { text, omitted_bytes }
    }

    pub fn recent(&self, limit: usize) -> Excerpt {
        let last = self.last(limit);
        Excerpt { omitted_bytes: self.total - last.len() as u64, text: self.plain(&last) }
    }

    /// At most `limit` of the last bytes, beginning at the start of a character.
    fn last(&self, limit: usize) -> Vec<u8> {
        let last = self.tail.range(self.tail.len().saturating_sub(limit)..);
        let cut = last.clone().take(3).take_while(|byte| *byte & 0xc0 == 0x80).count();
        last.skip(cut).copied().collect()
    }

    /// A page of the log, and where the next starts. `omitted_bytes` is what the log could not hold.
    pub fn page(&self, offset: u64) -> io::Result<(Excerpt, Option<u64>)> {
        let (start, mut bytes) = self.bytes_from(offset, self.limits.excerpt_bytes)?;
        if start + (bytes.len() as u64) < self.total {
            bytes.truncate(Some(whole_sequences(&bytes)).filter(|whole| *whole > 0).unwrap_or(bytes.len()));
        }
        let gap = match start - offset.min(start) {
            0 => String::new(),
            count => format!("[The log is incomplete: {count} bytes were not kept here.]\n"),
        };
        let omitted_bytes = self.tail_start().saturating_sub(self.logged);
        let next = Some(start + bytes.len() as u64).filter(|&next| next < self.total);
        Ok((Excerpt { text: gap + &self.plain(&bytes), omitted_bytes }, next))
    }

    pub fn raw(&self, offset: u64, limit: usize) -> io::Result<Raw> {
        let (start, mut bytes) = self.bytes_from(offset, limit)?;
        let end = start + bytes.len() as u64;
        let goes_on = if end == self.total { self.is_open } else { end != self.logged };
        if goes_on {
            bytes.truncate(whole_characters(&bytes));
        }
        Ok(Raw { start, end: start + bytes.len() as u64, text: String::from_utf8_lossy(&bytes).into_owned() })
    }

    /// The first bytes that are kept from `offset` on, and where they start.
    fn bytes_from(&self, offset: u64, limit: usize) -> io::Result<(u64, Vec<u8>)> {
        if let Some(mut log) = self.log.as_ref().filter(|_| offset < self.logged) {
            let mut bytes = vec![0; (self.logged - offset).min(limit as u64) as usize];
            log.seek(SeekFrom::Start(offset))?;
            return log.read_exact(&mut bytes).map(|()| (offset, bytes));
        }
        let start = offset.clamp(self.tail_start(), self.total);
        Ok((start, self.tail.range((start - self.tail_start()) as usize..).take(limit).copied().collect()))
    }

    fn tail_start(&self) -> u64 {
        self.total - self.tail.len() as u64
    }

    fn plain(&self, bytes: &[u8]) -> String {
        let text = String::from_utf8_lossy(bytes);
        if self.is_terminal { last_drawn(&text) } else { plain_text(&text) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_excerpt_keeps_both_ends_and_counts_the_rest() {
        let mut output = Output::new(Limits::default(), false);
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

    #[test]
    fn the_text_is_the_same_wherever_the_output_is_split() {
        let written = "\x1b[1;31mré😀\x1b[0m\r\n\x1b]0;title\x07end";
        for size in 1..written.len() {
            let mut output = Output::new(Limits { excerpt_bytes: 32, ..Limits::default() }, false);
            let mut plain = String::new();
            let mut raw = String::new();
            let mut offset = 0;
            for piece in written.repeat(3).as_bytes().chunks(size.min(20)) {
                output.push(piece);
                plain += &output.take_unread(usize::MAX).text;
                let part = output.raw(offset, 64).unwrap();
                raw = raw + &part.text;
                offset = part.end;
            }
            assert_eq!((plain, raw), ("ré😀\nend".repeat(3), written.repeat(3)), "pieces of {size}");
        }
    }
}
