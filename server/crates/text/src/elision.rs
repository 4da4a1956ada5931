//! Spots a remark that stands where text was left out, such as `// rest unchanged`.
//!
//! Only the shape counts, never the words: many lines go, and all that comes in their place is one or two
//! comments or placeholders.

use std::collections::HashSet;

use crate::diff::{are_alike, has_words};
use crate::{changed_lines, lines};

const FEWEST_LINES_LOST: usize = 5;
const MOST_REMARKS: usize = 2;
/// A line that starts with one of these is a comment in some language.
const COMMENT_STARTS: [&str; 25] = [
    "//",
    "/*",
    "<!--",
    "--",
    ";",
    "%",
    "(*",
    "{-",
    "{/*",
    "{#",
    "{{!",
    "{{/*",
    "{% comment",
    "<%#",
    "<%--",
    "<#",
    "@*",
    "' ",
    "\" ",
    "! ",
    ":: ",
    ".. ",
    "REM ",
    "rem ",
    "dnl ",
];
/// After a `#`, these start code and not a comment.
const DIRECTIVES: [&str; 11] =
    ["[", "![", "!/", "include", "import", "define", "undef", "if", "el", "endif", "pragma"];
const BRACKETS: [(char, char); 5] = [('(', ')'), ('[', ']'), ('<', '>'), ('（', '）'), ('【', '】')];
const ELLIPSES: [&str; 3] = ["...", "…", "⋮"];

/// What a text is written in, as far as that decides what a comment is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Writing {
    Code,
    /// A line that starts with `#` is a heading.
    Markdown,
}

/// The trimmed lines that go and come at one place, without those that are only punctuation.
#[derive(Default)]
struct Replacement<'a> {
    removed: Vec<&'a str>,
    added: Vec<&'a str>,
}

/// The first line of `new` that is a remark in the place of many lines of `old`.
pub fn elision<'a>(old: &'a str, new: &'a str, writing: Writing) -> Option<&'a str> {
    let old_lines: Vec<&str> = lines(old).map(str::trim).collect();
    let replacements = replacements(old, new, &old_lines);
    let judge = Judge {
        writing,
        added_anywhere: replacements.iter().flat_map(|place| place.added.iter().copied()).collect(),
        removed_anywhere: replacements.iter().flat_map(|place| place.removed.iter().copied()).collect(),
        unusual_brackets: BRACKETS
            .into_iter()
            .filter(|(open, close)| {
                !old_lines.iter().any(|line| line.starts_with(*open) && line.ends_with(*close))
            })
            .collect(),
    };
    replacements.iter().find_map(|replacement| judge.remark_in(replacement))
}

/// A diff matches stray braces and blank lines inside what was left out, so stretches with only such lines
/// between them are one place.
fn replacements<'a>(old: &'a str, new: &'a str, old_lines: &[&str]) -> Vec<Replacement<'a>> {
    let telling = |lines: Vec<&'a str>| {
        lines.into_iter().map(str::trim).filter(|line| has_words(line) || has_ellipsis(line))
    };
    let mut replacements: Vec<Replacement<'a>> = Vec::new();
    let mut last_end = 0;
    for change in changed_lines(old, new) {
        if replacements.is_empty() || old_lines[last_end..change.old_start].iter().any(has_words) {
            replacements.push(Replacement::default());
        }
        last_end = change.old_start + change.removed.len();
        let replacement = replacements.last_mut().expect("one was just added");
        replacement.removed.extend(telling(change.removed));
        replacement.added.extend(telling(change.added));
    }
    replacements
}

struct Judge<'a> {
    writing: Writing,
    added_anywhere: HashSet<&'a str>,
    removed_anywhere: HashSet<&'a str>,
    /// The brackets that enclose no line of the old text, and so are not part of its syntax.
    unusual_brackets: Vec<(char, char)>,
}

impl<'a> Judge<'a> {
    fn remark_in(&self, Replacement { removed, added }: &Replacement<'a>) -> Option<&'a str> {
        // A line that only moves, or changes its indentation, is neither lost nor new.
        let lost: Vec<&str> =
            removed.iter().copied().filter(|line| !self.added_anywhere.contains(line)).collect();
        let new = added.iter().copied().filter(|line| !self.removed_anywhere.contains(line));
        if lost.len() < FEWEST_LINES_LOST {
            return None;
        }
        let (remarks, code): (Vec<&str>, Vec<&str>) = new.partition(|line| self.is_remark(line, lost[0]));
        if remarks.is_empty() || remarks.len() > MOST_REMARKS {
            return None;
        }
        // A remark with an ellipsis counts even in the place of comments, or beside new code.
        if let Some(remark) = remarks.iter().find(|remark| has_ellipsis(remark)) {
            return (lost.len() >= code.len() + FEWEST_LINES_LOST).then_some(remark);
        }
        let lost_code = lost.iter().filter(|line| !self.is_comment(line)).count();
        if lost_code < code.len() + FEWEST_LINES_LOST {
            return None;
        }
        // New code makes it a refactoring with a comment. The edit that the model came to make may stand
        // next to the remark, though: those lines resemble the first or the last ones that go.
        let edges = || lost[..code.len()].iter().chain(&lost[lost.len() - code.len()..]);
        if !code.iter().all(|line| edges().any(|old| are_alike(old, line))) {
            return None;
        }
        // A comment that was reworded, or a line that was commented out, stands for nothing else.
        remarks.into_iter().find(|remark| !lost.iter().any(|old| self.is_reworded(old, remark)))
    }

    fn is_reworded(&self, old: &str, remark: &str) -> bool {
        if self.is_comment(old) { are_alike(old, remark) } else { remark.ends_with(old) }
    }

    /// `first_lost` may be the head of a block that the remark has folded, as in `fn a() { /* same */ }`.
    fn is_remark(&self, line: &str, first_lost: &str) -> bool {
        let head = Some(first_lost).filter(|head| head.ends_with(['{', '[', '(', ':', '>']));
        let after_stub = head.into_iter().chain(["pass ", "{ "]).filter_map(|stub| line.strip_prefix(stub));
        let mut forms = [line].into_iter().chain(after_stub.map(str::trim_start));
        forms.any(|form| self.is_comment(form) || self.is_placeholder(form))
    }

    fn is_comment(&self, line: &str) -> bool {
        if let Some(rest) = line.strip_prefix('#') {
            let is_code = DIRECTIVES.iter().any(|start| rest.starts_with(start)) || rest.ends_with('{');
            return self.writing == Writing::Code && !is_code;
        }
        // In a style sheet, `--name: value;` sets a variable.
        let is_variable = line.starts_with("--") && !line.starts_with("-- ") && line.contains([':', '=']);
        let is_docstring = line.len() > 6 && line.starts_with("\"\"\"") && line.ends_with("\"\"\"");
        // In reStructuredText, `.. _name:` is a label and `.. name::` a directive.
        let is_markup = line.starts_with(".. _") || line.starts_with(".. ") && line.contains("::");
        is_docstring
            || !is_markup && !is_variable && COMMENT_STARTS.iter().any(|start| line.starts_with(start))
    }

    /// Such as `...`, `- … and so on` or `(as before)`.
    fn is_placeholder(&self, line: &str) -> bool {
        let bare = line.trim_matches(['*', '_', '-', '"', ',', ' ']);
        let is_prose = |text: &str| !text.contains(['=', '{', '}', '(', ')', '<', '>', '"', '`']);
        let is_bracketed = self.unusual_brackets.iter().any(|(open, close)| {
            bare.strip_prefix(*open).and_then(|rest| rest.strip_suffix(*close)).is_some_and(is_prose)
        });
        let inner = bare.trim_matches(|c| BRACKETS.iter().any(|(open, close)| c == *open || c == *close));
        // `...rest` spreads a value.
        let is_spread = inner.strip_prefix("...").is_some_and(|rest| {
            rest.starts_with(|c: char| c.is_ascii_alphabetic()) && (!rest.contains(' ') || !is_prose(rest))
        });
        let trails_off = ELLIPSES
            .iter()
            .any(|dots| inner.starts_with(dots) && !is_spread || inner.ends_with(dots) && is_prose(inner));
        is_bracketed || trails_off || inner.starts_with("... }")
    }
}

fn has_ellipsis(line: &str) -> bool {
    ELLIPSES.iter().any(|dots| line.contains(dots))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_elision(replacement: &str) -> bool {
        let body: String = (0..12).map(|n| format!("    total += weight_{n} * {n};\n\n")).collect();
        let old = format!("fn start() {{\n{body}}}\n\nfn end() {{}}\n");
        let new = format!("fn start() {{\n{replacement}\n\n}}\n\nfn end() {{}}\n");
        elision(&old, &new, Writing::Code).is_some()
    }

    #[test]
    fn a_remark_is_known_by_its_shape() {
        let remarks = [
            "// le reste ne change pas",
            "#其余不变",
            "-- остальное как было",
            "(* as it was *)",
            "{/* one */}\n{/* two */}",
            "; idem",
            "...",
            "… y lo demás",
            "[the other weights]",
            "pass  # as above",
            "    total += weight_0 * 100;\n    // and so on",
            "    prepare();\n    // ... as before",
        ];
        for remark in remarks {
            assert!(is_elision(remark), "{remark}");
        }
    }

    #[test]
    fn deletions_and_refactorings_are_no_elisions() {
        let changes = [
            "",
            "    sum(weights)",
            "    // The weights are a table now.\n    sum(weights)",
            "    ...weights,",
            "#include <weights.h>",
            "    // total += weight_3 * 3;",
        ];
        for change in changes {
            assert!(!is_elision(change), "{change}");
        }
    }
}
