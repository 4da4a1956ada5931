//! Cuts the input into messages, in bounded memory. After a broken message it goes on with the next.

use std::io::{self, BufRead, Read};

const MOST_BYTES: usize = 64 << 20;
const LONGEST_HEADER: usize = 1024;

#[derive(Clone, Copy, Debug)]
pub enum Framing {
    /// LSP: a `Content-Length` header before each message.
    Headers,
    /// ACP: one message a line.
    Lines,
}

/// A message's bytes, or why there are none.
pub type Frame = Result<Vec<u8>, BrokenFrame>;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BrokenFrame {
    #[error("The message is larger than the limit of {} MiB.", MOST_BYTES >> 20)]
    TooLarge,
    #[error("The message has no valid Content-Length header.")]
    NoLength,
}

impl Framing {
    /// `None` at the end of the input.
    pub fn read(self, input: &mut impl BufRead) -> io::Result<Option<Frame>> {
        match self {
            Self::Headers => read_headed(input, MOST_BYTES as u64),
            Self::Lines => read_line(input),
        }
    }

    /// Reads a message with headers from Pillion itself, which may be of any size. `None` at the end of the input.
    pub fn read_from_host(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
        Ok(read_headed(input, u64::MAX)?.and_then(Result::ok))
    }

    pub fn write(self, body: &[u8], output: &mut Vec<u8>) {
        if let Self::Headers = self {
            output.extend_from_slice(format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes());
        }
        output.extend_from_slice(body);
        if let Self::Lines = self {
            output.push(b'\n');
        }
    }
}

fn read_line(input: &mut impl BufRead) -> io::Result<Option<Frame>> {
    loop {
        let mut line = Vec::new();
        if input.take(MOST_BYTES as u64 + 1).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        if line.len() > MOST_BYTES && !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
            return Ok(Some(Err(BrokenFrame::TooLarge)));
        }
        if !line.trim_ascii().is_empty() {
            return Ok(Some(Ok(line)));
        }
    }
}

fn read_headed(input: &mut impl BufRead, most_bytes: u64) -> io::Result<Option<Frame>> {
    let mut length = None;
    let mut any_header = false;
    loop {
        let Some(line) = end_of_line(input)? else { return Ok(None) };
        // The rest of a broken message may stand before the header, on the same line.
        match line.to_lowercase().rsplit_once("content-length:") {
            Some((_, number)) => length = number.trim().parse::<u64>().ok(),
            None if line.trim().is_empty() && any_header => break,
            None if line.trim().is_empty() => continue,
            None => {}
        }
        any_header = true;
    }
    Ok(Some(match length {
        None => Err(BrokenFrame::NoLength),
        // The length may be a lie, so the body is not skipped by it but searched for the next header.
        Some(length) if length > most_bytes => Err(BrokenFrame::TooLarge),
        Some(length) => {
            let mut body = Vec::new();
            if (input.take(length).read_to_end(&mut body)? as u64) < length {
                return Ok(None);
            }
            Ok(body)
        }
    }))
}

/// The last bytes of the next line.
fn end_of_line(input: &mut impl BufRead) -> io::Result<Option<String>> {
    let mut line = Vec::new();
    while !line.ends_with(b"\n") {
        line.drain(..line.len().saturating_sub(LONGEST_HEADER));
        if input.take(LONGEST_HEADER as u64).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
    }
    Ok(Some(String::from_utf8_lossy(&line).into_owned()))
}
