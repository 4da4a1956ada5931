//! The text that `grep` answers with.
//!
//! ```text
//! [Parser.next 10-24]
//! 11-    let token = self.peek();
//! src/parser.rs:12:    self.advance();
//! ```
//!
//! Each line of a file has its number before it, so a line in brackets is always Pillion's own.

use std::path::Path;

use pillion_outline::{Outline, Symbol};
use pillion_policy::learn_from_text;
use pillion_text::shortened;
use pillion_workspace::Matches;

/// The search stops once so many files have matched.
pub(in crate::tools) const MOST_FILES_COUNTED: usize = 2000;
const MOST_MATCHES: usize = 200;
/// The room for lines. The note on what is left out comes on top, and both fit in 16 KB.
const MOST_BYTES: usize = 14_000;
const MOST_BYTES_OF_COUNTS: usize = 1500;
const LONGEST_LINE: usize = 300;
/// In a line that is cut, a match that starts after so many bytes is shown with that many before it.
const BYTES_BEFORE_MATCH: usize = 200;
const TOP_LEVEL: &str = "[top level]\n";
const MOST_CONTEXT: usize = 100;
/// A search with at most this many matches shows lines around them unasked, which often saves a `read`.
const FEW_MATCHES: usize = 5;
const UNASKED_CONTEXT: usize = 2;
/// A model asks for a wide context to get a whole definition, and has no use for its neighbours.
const MOST_PAST_SYMBOL: usize = 5;

/// The names of the files that match. `names` has one for each of them.
pub(in crate::tools) fn files_report(matches: &Matches, names: &[String]) -> String {
    let mut report = String::new();
    for (shown, name) in names.iter().enumerate() {
        if report.len() + name.len() > MOST_BYTES {
            let more = format!("{}{}", at_least(matches), names.len() - shown);
            return report + &format!("[Stopped at {shown} entries. {more} more files match.]\n");
        }
        report.extend([name, "\n"]);
    }
    if matches.files.truncated {
        report += &format!("[Stopped at {} entries. More files match.]\n", names.len());
    }
    report
}

/// The matching lines, with `context` lines around each. It reads the disk.
pub(in crate::tools) fn lines_report(matches: &Matches, names: &[String], context: Option<usize>) -> String {
    let total: usize = matches.files.items.iter().map(|(_, count)| count).sum();
    let mut report = Report {
        text: String::new(),
        shown: 0,
        context: context.unwrap_or(if total <= FEW_MATCHES { UNASKED_CONTEXT } else { 0 }).min(MOST_CONTEXT),
        is_context_asked: context.is_some(),
        is_under_symbol: false,
        has_context: false,
    };
    let mut left_out = Vec::new();
    for ((path, count), name) in matches.files.items.iter().zip(names) {
        if !left_out.is_empty() || report.shown == MOST_MATCHES {
            left_out.push((name.as_str(), *count));
            continue;
        }
        let most = MOST_MATCHES - report.shown;
        let (shown, found) = match matches.open(path, most) {
            Some((text, lines)) => (report.add_file(matches, path, name, &text, &lines), lines.len()),
            None => {
                let lines = matches.matching_lines(path, most);
                (report.add_bare_lines(matches, name, &lines), lines.len())
            }
        };
        let is_full = shown < found || report.shown == MOST_MATCHES;
        left_out.extend((is_full && shown < *count).then(|| (name.as_str(), count - shown)));
    }
    if !left_out.is_empty() {
        report.text += &note_on_left_out(report.shown, left_out, at_least(matches));
    }
    report.text
}

fn at_least(matches: &Matches) -> &'static str {
    if matches.files.truncated { "Over " } else { "" }
}

/// Counts what is left out for each file, the files with the most first.
fn note_on_left_out(shown: usize, mut files: Vec<(&str, usize)>, at_least: &str) -> String {
    let total: usize = files.iter().map(|(_, count)| count).sum();
    files.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let mut counts = String::new();
    for (listed, (name, count)) in files.iter().enumerate() {
        if counts.len() + name.len() > MOST_BYTES_OF_COUNTS {
            counts += &format!("{} other files, ", files.len() - listed);
            break;
        }
        counts += &format!("{name} ({count}), ");
    }
    let counts = counts.trim_end_matches(", ");
    format!(
        "[Stopped at {shown} matches. {at_least}{total} more are in {counts}. Narrow the pattern, path or glob.]\n"
    )
}

struct Report {
    text: String,
    /// How many matches it has.
    shown: usize,
    context: usize,
    /// Context that was not asked for stays within the match's symbol.
    is_context_asked: bool,
    /// Whether the last heading names a symbol, so that a match outside any needs one too.
    is_under_symbol: bool,
    /// Whether the last match has lines around it, so that the next one must be set apart.
    has_context: bool,
}

impl Report {
    /// Adds the `matching` lines of a file for as long as there is room, and returns how many.
    fn add_file(
        &mut self,
        matches: &Matches,
        path: &Path,
        name: &str,
        text: &str,
        matching: &[usize],
    ) -> usize {
        learn_from_text(path, text);
        let text = pillion_secrets::mask(text);
        let lines: Vec<&str> = text.lines().collect();
        let outline = Outline::of(path, &text);
        let file = File { matches, name, lines: &lines, outline: &outline };
        let mut last = None;
        for (index, &line) in matching.iter().enumerate() {
            let next = matching.get(index + 1).copied().unwrap_or(lines.len());
            let mut excerpt = self.excerpt(&file, line, next, last.as_ref());
            // The first match is always shown, with as much around it as fits.
            while self.shown == 0 && excerpt.text.len() > MOST_BYTES && self.context > 0 {
                self.context /= 2;
                excerpt = self.excerpt(&file, line, next, last.as_ref());
            }
            if self.shown > 0 && self.text.len() + excerpt.text.len() > MOST_BYTES {
                return index;
            }
            self.text += &excerpt.text;
            self.shown += 1;
            self.is_under_symbol = excerpt.symbol.is_some();
            self.has_context = excerpt.has_context;
            last = Some(excerpt);
        }
        matching.len()
    }

    /// Adds matches with no context and no symbol for as long as there is room, and returns how many.
    fn add_bare_lines(&mut self, matches: &Matches, name: &str, lines: &[(usize, String)]) -> usize {
        for (index, (line, text)) in lines.iter().enumerate() {
            if self.text.len() > MOST_BYTES {
                return index;
            } else if std::mem::take(&mut self.is_under_symbol) {
                self.text += TOP_LEVEL;
            }
            let text = around_match(matches, &pillion_secrets::mask(text));
            self.text += &format!("{name}:{}:{text}\n", line + 1);
            self.shown += 1;
        }
        lines.len()
    }

    /// The match on `line` with the lines around it. Those stop at the `last` excerpt, and at the `next` match.
    fn excerpt<'a>(&self, file: &File<'a>, line: usize, next: usize, last: Option<&Excerpt>) -> Excerpt<'a> {
        // A definition of one line with no parent would only repeat the match.
        let symbol =
            file.outline.enclosing(line).filter(|own| own.lines.len() > 1 || own.name != own.qualified_name);
        let bounds = match symbol {
            Some(Symbol { lines, .. }) if self.is_context_asked => {
                lines.start.saturating_sub(MOST_PAST_SYMBOL)
                    ..file.lines.len().min(lines.end + MOST_PAST_SYMBOL)
            }
            None if self.is_context_asked => 0..file.lines.len(),
            Some(symbol) => symbol.lines.clone(),
            None => line..line + 1,
        };
        let start = line.saturating_sub(self.context).max(bounds.start).max(last.map_or(0, |last| last.end));
        let end = (line + 1 + self.context).min(bounds.end).min(next).max(line + 1);
        let has_context = self.context > 0 && bounds.len() > 1;
        let follows_last = last.is_some_and(|last| last.end == start);
        let mut text = match symbol {
            Some(symbol) if last.is_none_or(|last| last.symbol != Some(symbol)) => heading(symbol, line),
            None if self.is_under_symbol => TOP_LEVEL.to_owned(),
            _ if self.shown > 0 && !follows_last && (has_context || self.has_context) => "--\n".to_owned(),
            _ => String::new(),
        };
        for number in start..end {
            let whole = file.lines.get(number).unwrap_or(&"");
            text += &if number == line {
                format!("{}:{}:{}\n", file.name, number + 1, around_match(file.matches, whole))
            } else {
                format!("{}-{}\n", number + 1, shortened(whole, LONGEST_LINE))
            };
        }
        Excerpt { text, end, symbol, has_context }
    }
}

/// A matching line. If it is too long, the part that is kept holds the start of the match.
fn around_match(matches: &Matches, line: &str) -> String {
    let is_long = line.chars().nth(LONGEST_LINE).is_some();
    let match_start = matches.start_in(line).filter(|_| is_long).unwrap_or(0);
    match line.floor_char_boundary(match_start.saturating_sub(BYTES_BEFORE_MATCH)) {
        0 => shortened(line, LONGEST_LINE).into_owned(),
        cut => format!("[{cut} bytes are left out here.] {}", shortened(&line[cut..], LONGEST_LINE)),
    }
}

/// The symbol's name is left out where the match on `line` is its definition, and so shows all of it.
fn heading(symbol: &Symbol, line: usize) -> String {
    let lines = format!("{}-{}", symbol.lines.start + 1, symbol.lines.end);
    if line == symbol.lines.start && symbol.name == symbol.qualified_name {
        format!("[{lines}]\n")
    } else {
        format!("[{} {lines}]\n", symbol.qualified_name)
    }
}

struct File<'a> {
    matches: &'a Matches,
    name: &'a str,
    lines: &'a [&'a str],
    outline: &'a Outline,
}

/// One match as it is shown.
struct Excerpt<'a> {
    text: String,
    /// The line after its last.
    end: usize,
    symbol: Option<&'a Symbol>,
    has_context: bool,
}
