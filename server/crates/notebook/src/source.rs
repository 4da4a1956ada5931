//! A cell's source in JSON, which is one string or a list of strings.

use std::ops::Range;

use pillion_text::{fine_edits, lines};

use crate::json::{between, items, range_in};
use crate::style::{Style, VALUE_DEPTH};

/// The strings, with their quotes, that a source is written as.
fn strings(json: &str) -> Vec<&str> {
    items(json).unwrap_or_else(|| vec![json])
}

pub(crate) fn is_list(json: &str) -> bool {
    json.starts_with('[')
}

/// The text of a string or a list of strings. Outputs are written in the same two ways.
pub(crate) fn read(json: &str) -> Option<String> {
    strings(json).into_iter().map(|string| serde_json::from_str::<String>(string).ok()).collect()
}

pub(crate) fn write(text: &str, as_list: bool, style: &Style) -> String {
    if !as_list {
        return style.string(text);
    }
    style.array(&Vec::from_iter(lines(text).map(|line| style.string(line))), VALUE_DEPTH)
}

/// The source `json`, whose text is `old`, changed to `new`. The characters that stay keep their spelling.
pub(crate) fn rewrite(json: &str, old: &str, new: &str, style: &Style) -> String {
    if old.is_empty() || new.is_empty() {
        return write(new, is_list(json), style);
    }
    let spellings = spellings(json, old);
    let mut result = Rewritten {
        json: json[..spellings[0].start].to_owned(),
        line_break: line_break(json, style),
        is_after_line: false,
    };
    let keep = |result: &mut Rewritten, kept: Range<usize>| {
        if !kept.is_empty() {
            result.push(&old[kept.clone()], &json[spellings[kept.start].start..spellings[kept.end - 1].end]);
        }
    };
    let mut done = 0;
    for edit in fine_edits(old, new) {
        keep(&mut result, done..edit.span.start);
        for line in lines(&edit.text) {
            result.push(line, &style.escaped(line));
        }
        done = edit.span.end;
    }
    keep(&mut result, done..old.len());
    result.json + &json[spellings[old.len() - 1].end..]
}

/// A source's JSON while it is put together.
struct Rewritten {
    json: String,
    /// What ends one line's string and starts the next.
    line_break: String,
    is_after_line: bool,
}

impl Rewritten {
    fn push(&mut self, text: &str, spelling: &str) {
        if self.is_after_line {
            self.json.push_str(&self.line_break);
        }
        self.json.push_str(spelling);
        self.is_after_line = text.ends_with('\n');
    }
}

fn line_break(json: &str, style: &Style) -> String {
    match strings(json)[..] {
        _ if !is_list(json) => String::new(),
        [first, second, ..] => format!("\"{}\"", between(json, first, second)),
        [only] if json.contains('\n') => format!("\",{}\"", &json[1..range_in(json, only).start]),
        _ => format!("\"{}\"", style.comma),
    }
}

/// For each byte of `text`, where its character is written in `json`.
fn spellings(json: &str, text: &str) -> Vec<Range<usize>> {
    let mut spellings = Vec::with_capacity(text.len());
    let mut characters = text.chars();
    for string in strings(json) {
        let quoted = range_in(json, string);
        let mut at = quoted.start + 1;
        while at < quoted.end - 1
            && let Some(character) = characters.next()
        {
            let length = match json.as_bytes()[at..] {
                [b'\\', b'u', ..] => "\\u0000".len() * character.len_utf16(),
                [b'\\', ..] => 2,
                _ => character.len_utf8(),
            };
            spellings.extend(std::iter::repeat_n(at..at + length, character.len_utf8()));
            at += length;
        }
    }
    spellings
}
