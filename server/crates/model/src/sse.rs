//! Splits a byte stream into the `data` of its server-sent events.

use crate::Error;
use crate::error::excerpt;

#[derive(Default)]
pub(crate) struct Events {
    line: Vec<u8>,
    data: Vec<u8>,
    /// The start of whatever was not an event, to show when a server sends no stream at all.
    stray: Vec<u8>,
    seen_any: bool,
}

impl Events {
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
            if let Some(data) = line.strip_prefix(b"data:") {
                self.data.extend_from_slice(data);
                self.data.push(b'\n');
                self.seen_any = true;
            } else if line.is_empty() && !self.data.is_empty() {
                on_data(String::from_utf8_lossy(&self.data).trim())?;
                self.data.clear();
            } else if !self.seen_any && !line.starts_with(b":") && self.stray.len() < 1024 {
                self.stray.extend(self.line.iter().take(1024));
            }
            self.line.clear();
        }
        Ok(())
    }

    /// Fails if the body was something other than events.
    pub fn finish(self) -> Result<(), Error> {
        if self.seen_any || self.stray.trim_ascii().is_empty() {
            return Ok(());
        }
        Err(Error::Malformed(excerpt(&String::from_utf8_lossy(&self.stray))))
    }
}
