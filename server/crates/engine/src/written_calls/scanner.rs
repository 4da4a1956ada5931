//! Walks a reply's Markdown, whole or as it streams, to the places where a written call may start.
//!
//! Inline code, block quotes and indented code are passed over. In a code fence, only its start counts.

use super::forms::{self, Start};

const CODE_INDENT: usize = 4;
const SHORTEST_FENCE: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Setting {
    /// At the start of a line, or after the end of a sentence.
    Open,
    InSentence,
    Fenced,
}

#[derive(Clone, Copy, Debug)]
pub struct Opening {
    /// Where the markup begins, with its fence if it has one.
    pub start: usize,
    /// Where the call itself begins.
    pub body: usize,
    pub setting: Setting,
    /// The call begins with a tag that only calls have, unlike bare JSON.
    pub is_tagged: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Line {
    #[default]
    Unread,
    Prose,
    /// Inside inline code that this many backticks opened.
    InlineCode(usize),
    /// Nothing on the rest of this line counts.
    Skipped,
}

#[derive(Clone, Copy)]
struct Fence {
    mark: char,
    length: usize,
}

/// What stands at the scanner's position cannot be told until more text has come.
struct NeedsMore;

#[derive(Default)]
pub struct Scanner {
    position: usize,
    line: Line,
    fence: Option<Fence>,
    has_seen_text: bool,
}

impl Scanner {
    /// A scanner for text that continues `earlier`, and so may begin inside a code fence.
    pub fn after(earlier: &str) -> Self {
        let mut scanner = Self::default();
        while scanner.next(earlier, true).is_some() {}
        Self { fence: scanner.fence, ..Self::default() }
    }

    /// No opening that is yet to be returned starts before this byte.
    pub fn position(&self) -> usize {
        self.position
    }

    pub fn skip_to(&mut self, position: usize) {
        self.position = self.position.max(position);
    }

    pub fn is_in_prose(&self) -> bool {
        self.fence.is_none() && matches!(self.line, Line::Unread | Line::Prose)
    }

    /// `text` is all of the reply so far. Unless it `is_complete`, the scanner stops before whatever further
    /// text could turn into an opening.
    pub fn next(&mut self, text: &str, is_complete: bool) -> Option<Opening> {
        while self.position < text.len() {
            let step = match self.line {
                Line::Unread => self.begin_line(text, is_complete),
                _ => self.go_on_in_line(text, is_complete),
            };
            match step {
                Ok(None) => {}
                Ok(opening) => return opening,
                Err(NeedsMore) => break,
            }
        }
        None
    }

    fn begin_line(&mut self, text: &str, is_complete: bool) -> Result<Option<Opening>, NeedsMore> {
        let rest = &text[self.position..];
        let content = rest.trim_start_matches([' ', '\t']);
        let indent = &rest[..rest.len() - content.len()];
        let mark = if content.starts_with('~') { '~' } else { '`' };
        let length = content.len() - content.trim_start_matches(mark).len();
        if length == content.len() && !is_complete {
            return Err(NeedsMore);
        }
        if length >= SHORTEST_FENCE {
            let (info, body) = match content[length..].split_once('\n') {
                Some(parts) => parts,
                None if is_complete => (&content[length..], ""),
                None => return Err(NeedsMore),
            };
            match self.fence {
                Some(open) if open.mark == mark && open.length <= length && info.trim().is_empty() => {
                    self.fence = None;
                    self.line = Line::Skipped;
                    return Ok(None);
                }
                None if !info.contains('`') => {
                    return self.open_fence(Fence { mark, length }, text, body.trim_start(), is_complete);
                }
                _ => {}
            }
        }
        let is_indented = self.has_seen_text && (indent.len() >= CODE_INDENT || indent.contains('\t'));
        let is_skipped = self.fence.is_some() || is_indented || content.starts_with('>');
        self.line = if is_skipped { Line::Skipped } else { Line::Prose };
        self.has_seen_text |= content.starts_with(|first: char| !first.is_whitespace());
        Ok(None)
    }

    /// `body` is the end of `text`, from the fence's first word on.
    fn open_fence(
        &mut self,
        fence: Fence,
        text: &str,
        body: &str,
        is_complete: bool,
    ) -> Result<Option<Opening>, NeedsMore> {
        let opening = self.opening_at(text.len() - body.len(), text, is_complete)?;
        self.fence = Some(fence);
        self.line = Line::Skipped;
        self.has_seen_text = true;
        Ok(opening.map(|opening| Opening { setting: Setting::Fenced, ..opening }))
    }

    fn go_on_in_line(&mut self, text: &str, is_complete: bool) -> Result<Option<Opening>, NeedsMore> {
        let rest = &text[self.position..];
        let Some(first) = rest.chars().next() else { return Ok(None) };
        let mut length = first.len_utf8();
        let mut opening = None;
        match (first, self.line) {
            ('\n', _) => self.line = Line::Unread,
            ('`', Line::Prose | Line::InlineCode(_)) => {
                length = rest.len() - rest.trim_start_matches('`').len();
                if length == rest.len() && !is_complete {
                    return Err(NeedsMore);
                } else if self.line == Line::Prose {
                    self.line = Line::InlineCode(length);
                } else if self.line == Line::InlineCode(length) {
                    self.line = Line::Prose;
                }
            }
            ('<' | '[' | '{', Line::Prose) => opening = self.opening_at(self.position, text, is_complete)?,
            // Such a call starts with an ordinary word, which a stream is not held back for.
            (_, Line::Prose) if self.position == 0 && is_complete && forms::starts_with_bare_name(text) => {
                opening = Some(Opening { start: 0, body: 0, setting: Setting::Open, is_tagged: false });
            }
            _ => {}
        }
        self.position += length;
        Ok(opening)
    }

    fn opening_at(&self, body: usize, text: &str, is_complete: bool) -> Result<Option<Opening>, NeedsMore> {
        let is_tagged = match forms::start_of(&text[body..]) {
            Start::Tagged => true,
            Start::Untagged => false,
            Start::Undecided if !is_complete => return Err(NeedsMore),
            Start::Undecided | Start::No => return Ok(None),
        };
        let setting = setting_after(&text[..body], is_tagged);
        Ok(Some(Opening { start: self.position, body, setting, is_tagged }))
    }
}

fn setting_after(before: &str, is_tagged: bool) -> Setting {
    let words = before.trim_end_matches([' ', '\t']);
    let Some(last) = words.trim_start().chars().last() else { return Setting::Open };
    // A model's own token for a call follows its last word with no space.
    let is_joined =
        is_tagged && words.len() == before.len() && (last.is_alphanumeric() || "`)".contains(last));
    if is_joined || "\n.:!?…。：！？".contains(last) || words.ends_with("</think>") {
        Setting::Open
    } else {
        Setting::InSentence
    }
}
