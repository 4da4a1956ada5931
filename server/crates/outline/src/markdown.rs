//! The headings of Markdown. Each lasts up to the next of its level or a higher one.

use crate::symbol::{Name, Symbols};

pub(crate) fn scan(text: &str, symbols: &mut Symbols) {
    let lines: Vec<&str> = text.lines().map(str::trim_end).collect();
    // The levels of the open headings.
    let mut open: Vec<usize> = Vec::new();
    let mut fence: Option<&str> = None;
    let mut last_filled = 0;
    let start = front_matter_length(&lines);
    for (number, line) in lines.iter().enumerate().skip(start) {
        if let Some(opening) = fence {
            let is_closing =
                fence_of(line).is_some_and(|marks| marks.starts_with(opening) && marks == line.trim());
            fence = fence.filter(|_| !is_closing);
        } else if let Some(opening) = fence_of(line) {
            fence = Some(opening);
        } else if let Some((level, title)) = marked(line).or_else(|| {
            let starts_paragraph = number == start || lines[number - 1].is_empty();
            underlined(line, lines.get(number + 1)?).filter(|_| starts_paragraph)
        }) {
            while open.pop_if(|outer| *outer >= level).is_some() {
                symbols.close(last_filled);
            }
            symbols.open(Name::title(without_anchor(title), number));
            open.push(level);
        }
        if !line.is_empty() {
            last_filled = number;
        }
    }
    for _ in open {
        symbols.close(last_filled);
    }
}

fn front_matter_length(lines: &[&str]) -> usize {
    match lines {
        ["---", rest @ ..] => rest.iter().position(|line| *line == "---").map_or(0, |end| end + 2),
        _ => 0,
    }
}

/// The backticks or tildes with which `line` starts or ends a block of code.
fn fence_of(line: &str) -> Option<&str> {
    let line = line.trim_start().trim_start_matches("- ");
    let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let info = line.trim_start_matches(mark);
    let marks = &line[..line.len() - info.len()];
    (marks.len() >= 3 && !info.contains('`')).then_some(marks)
}

/// The level and the title of `## Title`.
fn marked(line: &str) -> Option<(usize, &str)> {
    let unindented = line.trim_start_matches(' ');
    let rest = unindented.trim_start_matches('#');
    let level = unindented.len() - rest.len();
    let unclosed = Some(rest.trim_end_matches('#')).filter(|rest| rest.ends_with(' ')).unwrap_or(rest);
    let is_heading =
        line.len() - unindented.len() < 4 && (1..=6).contains(&level) && rest.starts_with([' ', '\t']);
    Some((level, unclosed.trim())).filter(|(_, title)| is_heading && !title.is_empty())
}

/// The level and the title of a line that has `===` or `---` below it.
fn underlined<'a>(line: &'a str, next: &str) -> Option<(usize, &'a str)> {
    let is_rule = |mark| next.len() >= 2 && next.bytes().all(|byte| byte == mark);
    let level = [b'=', b'-'].into_iter().position(is_rule)? + 1;
    (!line.is_empty() && !line.starts_with([' ', '\t', '-', '>', '|', '<'])).then_some((level, line))
}

/// The title after an `<a id="…"></a>` at its start.
fn without_anchor(title: &str) -> &str {
    let after = title.strip_prefix("<a ").and_then(|rest| rest.split_once("></a>"));
    after.map(|(_, rest)| rest.trim_start()).filter(|rest| !rest.is_empty()).unwrap_or(title)
}
