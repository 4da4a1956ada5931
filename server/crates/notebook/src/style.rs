//! How a notebook's JSON is laid out and escaped, so that new text looks like the rest.

use std::fmt::Write;

use crate::json::{Object, between, range_in};

/// How deep the list of cells, a cell, and a cell's values stand in the file.
pub(crate) const CELLS_DEPTH: usize = 1;
pub(crate) const CELL_DEPTH: usize = 2;
pub(crate) const VALUE_DEPTH: usize = 3;

pub(crate) struct Style {
    /// The line ending. It is empty in a file that is all on one line.
    newline: String,
    indent: String,
    colon: String,
    /// What stands between two items on one line.
    pub comma: &'static str,
    escapes_non_ascii: bool,
}

impl Style {
    /// The style of a notebook whose outermost object, which has at least one member, is `root`.
    pub fn of(root: &Object) -> Self {
        let first = &root.members[0];
        let colon = between(root.text, first.key, first.value);
        let before_first = &root.text[..range_in(root.text, first.key).start];
        let (newline, indent) = match before_first.trim_start().rsplit_once('\n') {
            Some((above, indent)) if above.ends_with('\r') => ("\r\n", indent),
            Some((_, indent)) => ("\n", indent),
            None => ("", ""),
        };
        let is_non_ascii = |(at, _): (usize, &str)| {
            let code = root.text.get(at + 2..at + 6).and_then(|code| u16::from_str_radix(code, 16).ok());
            code.is_some_and(|code| code > 0x7f) && !root.text[..at].ends_with('\\')
        };
        Self {
            newline: newline.into(),
            indent: indent.into(),
            colon: colon.into(),
            comma: if colon.ends_with(' ') { ", " } else { "," },
            escapes_non_ascii: root.text.is_ascii() && root.text.match_indices("\\u").any(is_non_ascii),
        }
    }

    fn line_start(&self, depth: usize) -> String {
        self.newline.clone() + &self.indent.repeat(depth)
    }

    /// What stands between two items of an array or object at `depth`.
    pub fn separator(&self, depth: usize) -> String {
        if self.newline.is_empty() { self.comma.into() } else { format!(",{}", self.line_start(depth + 1)) }
    }

    pub fn array(&self, items: &[String], depth: usize) -> String {
        format!("[{}]", self.inside(items, depth))
    }

    pub fn object(&self, members: &[String], depth: usize) -> String {
        format!("{{{}}}", self.inside(members, depth))
    }

    fn inside(&self, items: &[String], depth: usize) -> String {
        if items.is_empty() {
            return String::new();
        }
        [self.line_start(depth + 1), items.join(&self.separator(depth)), self.line_start(depth)].concat()
    }

    pub fn member(&self, name: &str, value: &str) -> String {
        format!("\"{name}\"{}{value}", self.colon)
    }

    pub fn string(&self, text: &str) -> String {
        format!("\"{}\"", self.escaped(text))
    }

    /// The text as it stands between the quotes of a string.
    pub fn escaped(&self, text: &str) -> String {
        let quoted = serde_json::Value::from(text).to_string();
        let mut escaped = String::new();
        for character in quoted[1..quoted.len() - 1].chars() {
            if character.is_ascii() || !self.escapes_non_ascii {
                escaped.push(character);
                continue;
            }
            for unit in character.encode_utf16(&mut [0; 2]) {
                let _ = write!(escaped, "\\u{unit:04x}");
            }
        }
        escaped
    }
}
