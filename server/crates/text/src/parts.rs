//! Finds the parts of one edit that make no sense without each other, from their text alone.
//!
//! No language is parsed, so these are rules of thumb. Each takes time in proportion to the parts' text.

use std::collections::{HashMap, HashSet};

/// Parts of one replacement belong together across this many unchanged lines, as those of a unified diff's hunk do.
const MOST_LINES_BETWEEN_NEAR: usize = 3;

/// The words that start a block which another word ends.
const OPENING_WORDS: [&str; 18] = [
    "if", "unless", "for", "while", "until", "case", "do", "begin", "try", "def", "function", "class",
    "module", "repeat", "#if", "#ifdef", "#ifndef", "/*",
];
const CLOSING_WORDS: [&str; 9] = ["end", "fi", "done", "esac", "except", "finally", "endif", "#endif", "*/"];
/// The words after which a new name stands.
const DECLARING_WORDS: [&str; 18] = [
    "let",
    "mut",
    "var",
    "val",
    "const",
    "static",
    "local",
    "fn",
    "def",
    "func",
    "fun",
    "function",
    "class",
    "struct",
    "enum",
    "trait",
    "interface",
    "type",
];

/// How an edit was written, which says how much its parts have to do with each other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum EditShape {
    /// The whole file was written, so only the parts' text can tie them together.
    #[default]
    WholeFile,
    /// Passages were replaced, so parts that are near each other belong together too.
    Passages,
    /// Every match of a text with this many lines was replaced. The matches are independent of each other.
    EveryMatch { lines: usize },
}

/// One stretch of changed lines.
pub(crate) struct Part<'a> {
    pub old: &'a str,
    pub new: &'a str,
    /// The unchanged text between the part before and this one.
    pub gap: &'a str,
}

/// Two parts that belong together, by their indices.
type Pair = (usize, usize);

/// `text` is the file as it stands, with the parts' new text if `is_applied` and else with their old.
pub(crate) fn belonging_together(
    parts: &[Part<'_>],
    shape: EditShape,
    text: &str,
    is_applied: bool,
) -> Vec<Pair> {
    let mut pairs = halves_of_blocks(parts);
    if let EditShape::EveryMatch { lines } = shape {
        pairs.extend(within_matches(parts, lines));
        return pairs;
    }
    let is_near = |part: &Part<'_>| part.gap.lines().nth(MOST_LINES_BETWEEN_NEAR).is_none();
    let needs_previous =
        |part: &Part<'_>| shape == EditShape::Passages && is_near(part) || goes_on_indenting(part);
    pairs.extend((1..parts.len()).filter(|&at| needs_previous(&parts[at])).map(|at| (at - 1, at)));
    pairs.extend(moved_lines(parts));
    pairs.extend(names_and_uses(parts, text, is_applied));
    pairs
}

fn within_matches(parts: &[Part<'_>], lines_of_match: usize) -> Vec<Pair> {
    let mut pairs = Vec::new();
    let mut lines_into_match = 0;
    for at in 1..parts.len() {
        lines_into_match += parts[at - 1].old.lines().count() + parts[at].gap.lines().count();
        if lines_into_match < lines_of_match {
            pairs.push((at - 1, at));
        } else {
            lines_into_match = 0;
        }
    }
    pairs
}

/// Whether a part only follows blank lines, and starts by indenting a line differently. A diff cuts a block that is
/// indented anew at each of its blank lines.
fn goes_on_indenting(part: &Part<'_>) -> bool {
    let first_lines = part.old.lines().next().zip(part.new.lines().next());
    part.gap.trim().is_empty() && first_lines.is_some_and(|(old, new)| old != new && old.trim() == new.trim())
}

/// How many blocks of one kind a text opens, and how many it closes.
#[derive(Clone, Copy, Default)]
struct Ends {
    opened: isize,
    closed: isize,
}

/// Braces, parentheses and square brackets come first. Then come blocks of words, and tags.
const KINDS_OF_BLOCK: usize = 5;
const KINDS_OF_BRACKET: usize = 3;

fn ends_in(text: &str) -> [Ends; KINDS_OF_BLOCK] {
    let mut ends = [Ends::default(); KINDS_OF_BLOCK];
    for line in text.lines() {
        let bytes = line.as_bytes();
        let mut is_in_string = false;
        for (at, &byte) in bytes.iter().enumerate() {
            let before = at.checked_sub(1).map(|at| bytes[at]);
            let after = bytes.get(at + 1).copied();
            match byte {
                _ if before == Some(b'\'') && after == Some(b'\'') => {}
                b'"' if before != Some(b'\\') => is_in_string = !is_in_string,
                _ if is_in_string => {}
                b'{' => ends[0].opened += 1,
                b'}' => ends[0].closed += 1,
                b'(' => ends[1].opened += 1,
                b')' => ends[1].closed += 1,
                b'[' => ends[2].opened += 1,
                b']' => ends[2].closed += 1,
                b'<' if after == Some(b'/') => ends[4].closed += 1,
                b'<' if after.is_some_and(|next| next.is_ascii_alphabetic() || next == b'>') => {
                    ends[4].opened += 1
                }
                b'/' if after == Some(b'>') && before != Some(b'<') => ends[4].opened -= 1,
                _ => {}
            }
        }
        let first_word =
            line.trim_start().split([' ', '\t', ':', ';', ',', '(', ')']).next().unwrap_or_default();
        let last_word = line.split_whitespace().next_back().unwrap_or_default();
        let opens = OPENING_WORDS.contains(&first_word) || last_word == "do";
        ends[3].opened += isize::from(opens);
        ends[3].closed +=
            isize::from(CLOSING_WORDS.contains(&first_word) || opens && CLOSING_WORDS.contains(&last_word));
    }
    ends
}

/// Pairs each part that leaves a block open, or one too many closed, with the part that makes up for it.
fn halves_of_blocks(parts: &[Part<'_>]) -> Vec<Pair> {
    struct Unmatched {
        at: usize,
        depth: isize,
        is_certain: bool,
    }
    let mut pairs = Vec::new();
    let mut waiting: [Vec<Unmatched>; KINDS_OF_BLOCK] = Default::default();
    for (at, part) in parts.iter().enumerate() {
        for (kind, (old, new)) in ends_in(part.old).into_iter().zip(ends_in(part.new)).enumerate() {
            let mut depth = (new.opened - new.closed) - (old.opened - old.closed);
            // In most languages `if` and `<T` open nothing, so those count only where an `end` or a `</` comes or goes.
            let is_certain = kind < KINDS_OF_BRACKET || new.closed != old.closed;
            while let Some(earlier) = waiting[kind].last_mut()
                && earlier.depth * depth < 0
                && (is_certain || earlier.is_certain)
            {
                pairs.push((earlier.at, at));
                let matched = depth.signum() * depth.abs().min(earlier.depth.abs());
                earlier.depth += matched;
                depth -= matched;
                waiting[kind].pop_if(|earlier| earlier.depth == 0);
            }
            waiting[kind].extend((depth != 0).then_some(Unmatched { at, depth, is_certain }));
        }
    }
    pairs
}

/// Pairs a part that only removes lines, or only adds them, with the part where the same lines come or go. One of
/// them alone would lose those lines or double them.
fn moved_lines(parts: &[Part<'_>]) -> Vec<Pair> {
    fn worded(text: &str) -> impl Iterator<Item = &str> {
        text.lines().map(str::trim).filter(crate::diff::has_words)
    }
    let mut pairs = Vec::new();
    for is_removal in [true, false] {
        let sides = |at: usize| {
            if is_removal { (parts[at].old, parts[at].new) } else { (parts[at].new, parts[at].old) }
        };
        let mut pure = (0..parts.len()).filter(|&at| sides(at).1.is_empty()).peekable();
        if pure.peek().is_none() {
            continue;
        }
        let other_sides: HashMap<&str, usize> =
            (0..parts.len()).flat_map(|at| worded(sides(at).1).map(move |line| (line, at))).collect();
        for at in pure {
            let found = Vec::from_iter(worded(sides(at).0).filter_map(|line| other_sides.get(line)));
            if found.len() * 2 > worded(sides(at).0).count() {
                pairs.extend(found.into_iter().map(|&other| (at, other)));
            }
        }
    }
    pairs
}

fn names(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|name| name.starts_with(|c: char| !c.is_numeric()))
}

/// The names that a line imports, declares or assigns to.
fn declared_names(line: &str) -> Vec<&str> {
    let words = Vec::from_iter(names(line));
    let is_import = match words[..] {
        ["import" | "use", ..] | ["pub", "use", ..] => true,
        ["from", ..] => words.contains(&"import"),
        _ => false,
    };
    if is_import {
        return words
            .into_iter()
            .filter(|word| !["import", "use", "pub", "from", "as"].contains(word))
            .collect();
    }
    let after_keywords =
        words.windows(2).filter(|pair| DECLARING_WORDS.contains(&pair[0])).map(|pair| pair[1]);
    let assigned = line
        .split_once(" = ")
        .or(line.split_once(" := "))
        .and_then(|(target, _)| names(target.split(':').next()?).last());
    after_keywords.chain(assigned).filter(|name| !DECLARING_WORDS.contains(name)).collect()
}

/// Pairs the part that declares a name which the file did not have with the parts that use it. The same goes for a
/// name that leaves the file.
fn names_and_uses(parts: &[Part<'_>], text: &str, is_applied: bool) -> Vec<Pair> {
    let mut pairs = Vec::new();
    for is_new in [true, false] {
        let sides =
            |at: usize| if is_new { (parts[at].new, parts[at].old) } else { (parts[at].old, parts[at].new) };
        let mut declared = HashMap::new();
        let mut declarations = HashSet::new();
        for at in 0..parts.len() {
            for name in sides(at).0.lines().flat_map(declared_names) {
                declared.entry(name).or_insert((at, 0_isize));
                declarations.insert((name, at));
            }
        }
        if declared.is_empty() {
            continue;
        }
        // A name that the file's other version has too was not brought in, or taken out, by this edit.
        let mut count = |text: &str, by: isize| {
            for name in names(text) {
                if let Some((_, in_other_text)) = declared.get_mut(name) {
                    *in_other_text += by;
                }
            }
        };
        count(text, 1);
        if is_new == is_applied {
            for (side, other_side) in (0..parts.len()).map(sides) {
                count(side, -1);
                count(other_side, 1);
            }
        }
        for at in 0..parts.len() {
            let uses = names(sides(at).0).filter(|name| !declarations.contains(&(*name, at)));
            let needed =
                uses.filter_map(|name| declared.get(name)).filter(|(_, in_other_text)| *in_other_text == 0);
            pairs.extend(needed.map(|&(declaring, _)| (declaring, at)));
        }
    }
    pairs
}
