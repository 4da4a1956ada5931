//! Finds the text that a model wants to replace, and never guesses between two places.
//!
//! The first tolerance that finds anything decides. After a tolerant match, whatever the model did not
//! change keeps the file's own bytes, and new lines take the file's indentation.

use std::borrow::Cow;
use std::ops::Range;

use similar::DiffTag;

use crate::indent::{Depths, has_only_tabs, indentation, is_blank, with_tabs_under};
use crate::line_diff::diff_lines;
use crate::{
    Edit, Span, apply_all, to_lf, with_endings_of, with_final_newline_of, without_ending, word_edits,
};

/// How many places an ambiguity names.
pub(crate) const MOST_PLACES: usize = 10;

#[derive(Debug, PartialEq, Eq)]
pub enum LocateError {
    Missing,
    /// A part of a patch adds lines, and says nothing of where.
    Unplaced,
    /// Where the first few matches start, counting lines from one.
    Ambiguous {
        lines: Vec<usize>,
    },
}

/// What a match ignores, besides line endings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tolerance {
    Nothing,
    /// Trailing space, and typographic quotes, dashes and spaces.
    Spacing,
    /// That, and indentation.
    Indentation,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Replaced {
    pub text: String,
    pub tolerance: Tolerance,
}

/// One character for one, so that a place in the result is a place in the text.
fn straightened(text: &str) -> Cow<'_, str> {
    let straight = |character| match character {
        '‘' | '’' | '‚' | '‛' => '\'',
        '“' | '”' | '„' | '‟' => '"',
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{a0}' | '\u{2009}' | '\u{202f}' => ' ',
        other => other,
    };
    if text.is_ascii() { text.into() } else { text.chars().map(straight).collect::<String>().into() }
}

impl Tolerance {
    pub(crate) const ALL: [Self; 3] = [Self::Nothing, Self::Spacing, Self::Indentation];

    /// How many bytes at the start of the line do not count.
    fn skipped(self, line: &str) -> usize {
        if self == Self::Indentation { indentation(line).len() } else { 0 }
    }

    /// What counts of each line.
    pub(crate) fn essences<'a>(self, lines: &[&'a str]) -> Vec<Cow<'a, str>> {
        let essence = |line: &&'a str| match self {
            Self::Nothing => Cow::from(*line),
            _ => straightened(line[self.skipped(line)..].trim_end()),
        };
        lines.iter().map(essence).collect()
    }
}

/// Replaces `old`, which must not be empty, with `new`. The text keeps its line endings, and its final newline
/// or lack of one unless that is all that changes.
pub fn replace(text: &str, old: &str, new: &str, every_match: bool) -> Result<Replaced, LocateError> {
    let (mut plain, old, new) = (to_lf(text), to_lf(old), to_lf(new));
    // A model cannot see that the last line has no newline.
    let is_padded = !plain.ends_with('\n') && old.ends_with('\n');
    if is_padded {
        plain.to_mut().push('\n');
    }
    for tolerance in Tolerance::ALL {
        let most = if every_match { usize::MAX } else { MOST_PLACES };
        let mut batch = match tolerance {
            Tolerance::Nothing => exact_edits(&plain, &old, &new, most),
            _ => tolerant_edits(&plain, &old, &new, tolerance, most),
        };
        // With only a part of its line's indentation, the new lines would be short of the rest.
        let is_inside_indentation = |edit: &Edit| {
            let before = line_before(&plain, edit.span.start);
            !before.is_empty() && is_blank(before)
        };
        let adds_lines =
            old.starts_with([' ', '\t']) && !old.trim_end().contains('\n') && new.trim_end().contains('\n');
        // Of a batch that was cut short, the rest may be anywhere.
        let are_all_inside = batch.len() < most && batch.iter().all(is_inside_indentation);
        if adds_lines && tolerance < Tolerance::Indentation && are_all_inside {
            continue;
        }
        if batch.len() > 1 && !every_match {
            let lines = batch.iter().map(|edit| plain[..edit.span.start].matches('\n').count() + 1).collect();
            return Err(LocateError::Ambiguous { lines });
        }
        batch.dedup_by(|later, earlier| later.span.start < earlier.span.end);
        if !batch.is_empty() {
            let made = apply_all(&plain, &batch);
            let made = with_final_newline_of(text, if is_padded { without_ending(&made) } else { &made });
            return Ok(Replaced { text: with_endings_of(text, &made), tolerance });
        }
    }
    Err(LocateError::Missing)
}

/// Matches may overlap: "aa" stands twice in "aaa".
fn occurrences<'a>(text: &'a str, part: &'a str) -> impl Iterator<Item = usize> + 'a {
    let step = part.chars().next().map_or(0, char::len_utf8);
    let next = move |at: &usize| text[at + step..].find(part).map(|found| at + step + found);
    std::iter::successors(text.find(part).filter(|_| step > 0), next)
}

fn line_before(text: &str, offset: usize) -> &str {
    text[..offset].rsplit('\n').next().unwrap_or_default()
}

fn exact_edits(text: &str, old: &str, new: &str, most: usize) -> Vec<Edit> {
    let starts: Vec<usize> = occurrences(text, old).take(most).collect();
    // A model that leaves out a line's tab has not shown that it saw it, and a Makefile needs it.
    let added = new
        .split_once('\n')
        .filter(|(_, added)| added.starts_with("  ") && !old.contains('\t') && has_only_tabs(text));
    let edit = |start: usize| {
        let with_tabs = added.and_then(|(first, added)| {
            Some(format!(
                "{first}\n{}",
                with_tabs_under(&format!("{}{first}", line_before(text, start)), added)?
            ))
        });
        Edit::new(Span::new(start, start + old.len()), with_tabs.unwrap_or(new.to_owned()))
    };
    starts.into_iter().map(edit).collect()
}

/// The first line of `old` may be the end of a line, and its last the start of one, unless they have
/// space at that side.
fn tolerant_edits(text: &str, old: &str, new: &str, tolerance: Tolerance, most: usize) -> Vec<Edit> {
    let [file, old, new] = [text, old, new].map(|text| text.split('\n').collect::<Vec<_>>());
    let (have, wanted, last) = (tolerance.essences(&file), tolerance.essences(&old), old.len() - 1);
    if wanted.iter().all(|line| line.is_empty()) {
        return Vec::new();
    }
    let from_line_start = tolerance.skipped(old[0]) > 0;
    let to_line_end = old[last].ends_with(char::is_whitespace);
    let real_offset = |index: usize, essential: usize| {
        let skipped = tolerance.skipped(file[index]);
        skipped + offset_in(&file[index][skipped..], &have[index][..essential])
    };
    let (mut batch, mut line_start) = (Vec::new(), 0);
    for (first, window) in have.windows(old.len()).enumerate() {
        let starts: Vec<usize> = match last {
            0 if !to_line_end => occurrences(&window[0], &wanted[0]).take(most).collect(),
            1.. if window[1..last] != wanted[1..last] || !window[last].starts_with(&*wanted[last]) => {
                Vec::new()
            }
            _ => window[0].strip_suffix(&*wanted[0]).map(str::len).into_iter().collect(),
        };
        for start in starts.into_iter().filter(|&start| start == 0 || !from_line_start) {
            let end = wanted[last].len() + if last == 0 { start } else { 0 };
            if to_line_end && end < window[last].len() {
                continue;
            }
            let mut real = file[first..=first + last].to_vec();
            real[last] = match old[last] {
                "" => "",
                _ if to_line_end => real[last],
                _ => &real[last][..real_offset(first + last, end)],
            };
            // The first line's indentation belongs to the match, unless the model left it off.
            let whole = (start == 0 && !old[0].is_empty()).then_some(0);
            let part = if old[0].is_empty() { real[0].len() } else { real_offset(first, start) };
            let part = Some(part).filter(|&part| !from_line_start && Some(part) != whole);
            batch.extend(whole.into_iter().chain(part).find_map(|cut| {
                let mut real = real.clone();
                real[0] = &real[0][cut..];
                let lines = Match { file: &file, real: &real, old: &old, starts_line: Some(cut) == whole };
                let length = real.iter().map(|line| line.len()).sum::<usize>() + last;
                let span = Span::new(line_start + cut, line_start + cut + length);
                Some(Edit::new(span, lines.rewritten(&new, tolerance)?.join("\n")))
            }));
        }
        line_start += file[first].len() + 1;
        if batch.len() >= most {
            break;
        }
    }
    batch
}

/// The offset in `real` after as many characters as `start` has.
fn offset_in(real: &str, start: &str) -> usize {
    real.char_indices().nth(start.chars().count()).map_or(real.len(), |(offset, _)| offset)
}

/// The lines that a model wrote, and the file's lines that they matched, all without endings.
pub(crate) struct Match<'a> {
    pub file: &'a [&'a str],
    pub real: &'a [&'a str],
    pub old: &'a [&'a str],
    /// False if the first line is only the end of one.
    pub starts_line: bool,
}

impl Match<'_> {
    /// What `real` becomes when `old` becomes `new`. `None` if their lines do not nest alike.
    pub fn rewritten(&self, new: &[&str], tolerance: Tolerance) -> Option<Vec<String>> {
        let partial = usize::from(!self.starts_line);
        let translation = match tolerance {
            Tolerance::Indentation => {
                let depths = Depths::of(&self.old[partial..], &self.real[partial..])?;
                Some(depths.translation(self.file, &new[partial.min(new.len())..]))
            }
            _ => None,
        };
        let is_typographic = |lines: &[&str]| lines.iter().any(|line| straightened(line) != *line);
        let straightens = is_typographic(self.old) && !is_typographic(self.real);
        let mut result = Vec::new();
        for operation in diff_lines(self.old, new) {
            let (tag, from, to): (DiffTag, Range<usize>, Range<usize>) = operation.as_tag_tuple();
            for (step, index) in to.enumerate() {
                let replaced = (step < from.len()).then(|| from.start + step);
                let (depth, body) = new[index].split_at(indentation(new[index]).len());
                let body = if straightens { straightened(body) } else { body.into() };
                let body = match replaced {
                    Some(at) if tag == DiffTag::Equal => {
                        result.push(self.real[at].to_owned());
                        continue;
                    }
                    Some(at) if !straightens => {
                        // Two spaces at its end are a line break in Markdown.
                        let unseen = &self.real[at][self.real[at].trim_end().len()..];
                        let keeps = self.old[at] == self.old[at].trim_end()
                            && body == body.trim_end()
                            && !body.is_empty();
                        carried(self.real[at].trim(), self.old[at].trim(), &body)
                            + if keeps { unseen } else { "" }
                    }
                    _ => body.into_owned(),
                };
                result.push(match &translation {
                    Some(translate) if index >= partial && !body.is_empty() => translate(depth) + &body,
                    _ => format!("{depth}{body}"),
                });
            }
        }
        Some(result)
    }
}

/// Makes the change from `old` to `new` in `real`, which is `old` but for typography.
fn carried(real: &str, old: &str, new: &str) -> String {
    if real == old {
        return new.to_owned();
    }
    let moved = |Edit { span, text }| {
        Edit::new(Span::new(offset_in(real, &old[..span.start]), offset_in(real, &old[..span.end])), text)
    };
    apply_all(real, &word_edits(old, new).into_iter().map(moved).collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(text: &str, old: &str, new: &str, expected: &str) {
        assert_eq!(replace(text, old, new, false).map(|replaced| replaced.text).as_deref(), Ok(expected));
    }

    fn places(text: &str, old: &str) -> Vec<usize> {
        match replace(text, old, "z", false) {
            Err(LocateError::Ambiguous { lines }) => lines,
            Err(_) => Vec::new(),
            Ok(replaced) => panic!("{replaced:?}"),
        }
    }

    #[test]
    fn one_match_or_all_on_request() {
        check("a\r\nb\r\n", "a\nb", "a\nx\nb", "a\r\nx\r\nb\r\n");
        assert_eq!(replace("x\ny\nx\n", "x", "z", true).unwrap().text, "z\ny\nz\n");
        assert_eq!(replace("aaa", "aa", "b", true).unwrap().text, "ba");
        assert_eq!(replace("\tx\n\t\tx\n", "    x", "    y", true).unwrap().text, "\ty\n\t\ty\n");
        assert_eq!(places("x\ny\nx\n", "x"), [1, 3]);
        assert_eq!(places("ééé", "éé"), [1, 1]);
        assert_eq!(places("\ta\n\tb\n  a\n  b\n", "    a\n    b"), [1, 3]);
    }

    #[test]
    fn an_exact_match_outranks_tolerant_ones() {
        check("a \nb\na\nb\n", "a\nb", "c", "a \nb\nc\n");
    }

    #[test]
    fn trailing_space_is_ignored_and_kept() {
        check("x = a  \nb\t\nc  \n", "a\nb\nc", "a\nB\nc", "x = a  \nB\t\nc  \n");
        check("a\nb\n", "a  \nb \n", "a  \nc\n", "a\nc\n");
        assert_eq!(places("foobar\n", "foo "), [0; 0]);
    }

    #[test]
    fn typography_is_ignored_and_kept() {
        check("say(“it’s 1”, 1)\n", "(\"it's 1\", 1)", "(\"it's 1\", 2)", "say(“it’s 1”, 2)\n");
        check("say(\"a\")\n", "say(“a”)", "say(“a”, “b”)", "say(\"a\", \"b\")\n");
    }

    #[test]
    fn new_lines_take_the_files_indentation() {
        check("all:\n\tcc a\n", "all:\n    cc a\n", "all:\n    cc a\n    cc b\n", "all:\n\tcc a\n\tcc b\n");
        check("all:\n\tcc a\n", "cc a", "cc a\n        cc b", "all:\n\tcc a\n\tcc b\n");
        check(
            "class A:\n  def f():\n    x\n",
            "    def f():\n        x",
            "    def f():\n        if y:\n            x\n    z = 1",
            "class A:\n  def f():\n    if y:\n      x\n  z = 1\n",
        );
        check(
            "{\n\t\ta\n\t\tb\n}\n",
            "a\n    b",
            "a\n    if c {\n        b\n    }",
            "{\n\t\ta\n\t\tif c {\n\t\t\tb\n\t\t}\n}\n",
        );
        check("f {\n    a\n}\n", "\ta\n", "\tif b {\n\t\ta\n\t}\n", "f {\n    if b {\n        a\n    }\n}\n");
        check(
            "\t/*\n\t * a\n",
            "    /*\n     * a\n",
            "    /*\n     * a\n     * b\n",
            "\t/*\n\t * a\n\t * b\n",
        );
    }

    #[test]
    fn an_exact_match_does_not_cost_the_indentation_or_the_final_newline() {
        check(
            "f:\n        return 1\n",
            "    return 1",
            "    x = 1\n    return x",
            "f:\n        x = 1\n        return x\n",
        );
        check("all: b\n\tcc a\n", "all: b", "all: b\n    cc b", "all: b\n\tcc b\n\tcc a\n");
        check("\t\ta()\n", "a()", "a()\n    } else {\n        b()", "\t\ta()\n\t} else {\n\t\tb()\n");
        check("a\nb", "a\nb\n", "a\nc\n", "a\nc");
        check("a\nb\n", "b\n", "c", "a\nc\n");
    }

    #[test]
    fn lines_that_nest_otherwise_or_lack_a_blank_line_do_not_match() {
        assert_eq!(places("if a:\n  b\nc\n", "if a:\n    b\n    c\n"), [0; 0]);
        assert_eq!(places("a\n\nb\n", "a\nb"), [0; 0]);
        assert_eq!(places("a\n", "\t"), [0; 0]);
    }
}
