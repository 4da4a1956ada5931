//! Keeps what may be a written call out of the text that is streamed to the user.

use super::scanner::{Scanner, Setting};

pub struct Holdback {
    scanner: Scanner,
    text: String,
    /// How many bytes of `text` have been released.
    released: usize,
    /// An opening has been found, so the rest waits for the end of the reply.
    is_holding: bool,
}

impl Holdback {
    /// `earlier` is the text that this reply continues.
    pub fn after(earlier: &str) -> Self {
        Self { scanner: Scanner::after(earlier), text: String::new(), released: 0, is_holding: false }
    }

    /// Takes more of the reply, and returns what can be shown now.
    pub fn push(&mut self, more: &str) -> &str {
        self.text.push_str(more);
        if self.is_holding {
            return "";
        }
        while let Some(opening) = self.scanner.next(&self.text, false) {
            self.is_holding = match opening.setting {
                Setting::Open => true,
                Setting::Fenced => self.text[..opening.start].trim().is_empty(),
                Setting::InSentence => false,
            };
            if self.is_holding {
                return self.release(opening.start);
            }
        }
        self.release(self.scanner.position())
    }

    /// Returns what is left to show once the reply's text is known to be `kept`.
    pub fn finish(&mut self, kept: &str, has_lost_markup: bool) -> String {
        match has_lost_markup {
            false => self.release(self.text.len()).to_owned(),
            true if self.text.starts_with(kept) => self.release(kept.len()).to_owned(),
            // A request that was sent again has streamed other words before these.
            true if self.shown().contains(kept) => String::new(),
            true => format!("\n\n{kept}"),
        }
    }

    /// All that has been released.
    pub fn shown(&self) -> &str {
        &self.text[..self.released]
    }

    fn release(&mut self, end: usize) -> &str {
        let start = self.released;
        self.released = end.max(start);
        &self.text[start..self.released]
    }
}
