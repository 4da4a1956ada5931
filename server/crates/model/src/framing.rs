//! Splits a byte stream into its events: the `data` of server-sent events, or lines of JSON.

use std::borrow::Cow;

use crate::Error;
use crate::error::excerpt;

#[derive(Default)]
pub(crate) struct Events {
    are_lines: bool,
    line: Vec<u8>,
    data: Vec<u8>,
    /// The start of whatever was not an event, to show when a server sends no stream at all.
    stray: Vec<u8>,
    seen_any: bool,
}

/// The strict check is much the faster, and nearly always passes.
fn text(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

impl Events {
    pub fn new(are_lines: bool) -> Self {
        Self { are_lines, ..Self::default() }
    }

    pub fn feed(
        &mut self,
        bytes: &[u8],
        mut on_data: impl FnMut(&str) -> Result<(), Error>,
    ) -> Result<(), Error> {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend_from_slice(piece);
            if !piece.ends_with(b"\n") {
                break;
            }
            let line = self.line.trim_ascii_end();
            if self.are_lines && line.starts_with(b"{") {
                self.seen_any = true;
                on_data(&text(line))?;
            } else if let Some(data) = line.strip_prefix(b"data:").filter(|_| !self.are_lines) {
                self.data.extend_from_slice(data);
                self.data.push(b'\n');
                self.seen_any = true;
            } else if line.is_empty() && !self.data.is_empty() {
                on_data(text(&self.data).trim())?;
                self.data.clear();
            } else if !line.starts_with(b":") && !line.starts_with(b"event:") && self.stray.len() < 1024 {
                self.stray.extend(self.line.iter().take(1024));
            }
            self.line.clear();
        }
        Ok(())
    }

    /// The bytes of a line that has not ended.
    pub fn unfinished(&self) -> usize {
        self.line.len()
    }

    /// What came in place of events, if that says why the stream has no end.
    pub fn complaint(&self) -> Option<Error> {
        let stray = String::from_utf8_lossy(&self.stray);
        // Gemini writes an error in mid-stream as bare JSON.
        let json: serde_json::Value = serde_json::from_str(&stray).unwrap_or_default();
        match Error::in_stream(&json) {
            None if !self.seen_any && !stray.trim().is_empty() => Some(Error::Malformed(excerpt(&stray))),
            error => error,
        }
    }
}
