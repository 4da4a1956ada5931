//! Reads the findings out of the answer to a `/review`, and puts each on its lines.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use pillion_config::Config;
use pillion_protocol::{AnnotationKind, Event};
use pillion_text::{Relocation, Rope, one_line, span_of_lines};

use crate::shared::Shared;
use crate::shared::annotations::Content;

const MOST_FINDINGS: usize = 100;
const MOST_CHARACTERS: usize = 1000;
/// How many of one item's `name:line`s are tried. A time of day and a port look the same.
const MOST_PLACES_TRIED: usize = 8;

/// A `name:line` or `name:first-last` in the answer.
#[derive(Debug, PartialEq)]
struct Cited<'a> {
    name: &'a str,
    first: usize,
    last: usize,
    /// The item's text after it, if nothing but markup stands before it.
    rest: Option<&'a str>,
}

/// The text after a list's marker or a heading's, if the line starts with one.
fn after_marker(line: &str) -> Option<&str> {
    let (marker, rest) = line.split_once(' ')?;
    let is_number = marker.strip_suffix(['.', ')']).is_some_and(|number| number.parse::<u32>().is_ok());
    let is_heading = !marker.is_empty() && marker.bytes().all(|byte| byte == b'#');
    (is_number || is_heading || ["-", "*", "+", "•"].contains(&marker)).then_some(rest)
}

/// Cuts an answer into its list items and paragraphs, without their markers and their blocks of code.
fn items(answer: &str) -> Vec<String> {
    let mut items: Vec<String> = Vec::new();
    let mut is_in_code = false;
    let mut follows_blank = true;
    for line in answer.lines() {
        let is_fence = line.trim_start().starts_with("```");
        is_in_code ^= is_fence;
        if is_fence || is_in_code || line.trim().is_empty() {
            follows_blank = true;
            continue;
        }
        let text = after_marker(line.trim_start()).unwrap_or(line).trim();
        let starts_with_place = citations(text).next().is_some_and(|cited| cited.rest.is_some());
        let names_further_place =
            starts_with_place && items.last().is_some_and(|item| citations(item).next().is_some());
        let is_outermost = !line.starts_with("  ") && !line.starts_with('\t');
        let starts_item = is_outermost && (follows_blank || after_marker(line.trim_start()).is_some());
        match items.last_mut().filter(|_| !starts_item && !names_further_place) {
            Some(item) => *item += &format!(" {text}"),
            None => items.push(text.to_owned()),
        }
        follows_blank = false;
    }
    items
}

fn citations(item: &str) -> impl Iterator<Item = Cited<'_>> {
    fn number(text: &str) -> Option<(usize, &str)> {
        let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
        Some((digits.parse().ok()?, rest))
    }
    item.match_indices(':').filter_map(|(colon, _)| {
        let (first, rest) = number(&item[colon + 1..])?;
        let (last, rest) = rest.strip_prefix(['-', '–']).and_then(number).unwrap_or((first, rest));
        let before = &item[..colon];
        // Between backticks, a name may hold spaces and brackets.
        let name = match rest.starts_with('`') && before.contains('`') {
            true => before.rsplit('`').next()?,
            false => before.rsplit(|c: char| c.is_whitespace() || "`*([<\"'".contains(c)).next()?,
        };
        let is_markup = |c: char| c.is_whitespace() || "`*_:-–—".contains(c);
        let leads = before[..before.len() - name.len()].chars().all(is_markup);
        let rest = rest.trim_start_matches(['`', '*', '_']).trim_start_matches([' ', ':', '-', '–', '—']);
        (!name.is_empty()).then_some(Cited {
            name,
            first,
            last: last.max(first),
            rest: leads.then_some(rest),
        })
    })
}

/// Puts the findings of an answer in the place of the session's earlier ones. `reviewed` are the texts that the
/// model's diff was made from, which its line numbers refer to.
pub(crate) async fn take_from(
    shared: &Shared,
    config: &Arc<Config>,
    answer: &str,
    reviewed: &BTreeMap<PathBuf, String>,
) {
    let workspace = shared.workspace();
    let rules = shared.paths(config);
    shared.annotations.remove(&shared.annotations.ids(AnnotationKind::Finding));
    let mut findings = Vec::new();
    for item in items(&pillion_secrets::mask(answer)) {
        for cited in citations(&item).take(MOST_PLACES_TRIED) {
            let path = file_named(shared, cited.name, reviewed);
            if !shared.checkout.contains(&path) || rules.hides(&path) {
                continue;
            }
            let Ok(Some(now)) = workspace.shown_text(&path).await else { continue };
            let seen = match reviewed.get(&path) {
                Some(text) => Rope::from_str(text),
                None => {
                    workspace.read(&path).await.ok().flatten().map_or(now.clone(), |view| view.text.into())
                }
            };
            // A line number past the end is a slip, and the finding is no less about this file.
            let last_line = seen.byte_to_line(seen.len_bytes().saturating_sub(1)) + 1;
            let span = span_of_lines(&seen, cited.first.clamp(1, last_line), cited.last.max(1));
            let content = Content::Finding {
                text: one_line(cited.rest.filter(|rest| !rest.is_empty()).unwrap_or(&item), MOST_CHARACTERS),
                reviewed_lines: seen.byte_slice(span.range()).to_string(),
            };
            findings.push(shared.annotations.add(
                &path,
                &now,
                Relocation::between(&seen, &now).of(span),
                content,
            ));
            break;
        }
        if findings.len() == MOST_FINDINGS {
            shared
                .subscribers
                .notice(format!("Only the first {MOST_FINDINGS} findings are marked in the files."));
            break;
        }
    }
    shared.subscribers.emit(Event::Findings(findings));
}

/// A model may keep the diff's `b/`, or give only the end of a path.
fn file_named(shared: &Shared, name: &str, reviewed: &BTreeMap<PathBuf, String>) -> PathBuf {
    let path = shared.workspace().resolve(name);
    if reviewed.contains_key(&path) || path.is_file() {
        return path;
    }
    let end = name.strip_prefix("b/").or(name.strip_prefix("a/")).unwrap_or(name);
    match Vec::from_iter(reviewed.keys().filter(|path| path.ends_with(end)))[..] {
        [only] => only.clone(),
        _ => shared.workspace().resolve(end),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn findings_are_read_from_lists_headings_and_bare_lines() {
        let answer = "I found these.\n\n1. `my dir/a.rs:3` Overflows.\n   Check it.\n   - `b.rs:4-6`: Leaks.\n\n\
                      ### Race\n**c.rs:7** is unguarded.\n```\nd.rs:1\n```\ne.rs:8: One.\nf.rs:9: Two.\n\
                      - Wrong in [g.rs:2](g.rs).";
        let found = |item: &String| {
            let Cited { name, first, last, rest } = citations(item).next()?;
            Some(format!("{name} {first} {last} {}", rest.unwrap_or(item)))
        };
        assert_eq!(
            Vec::from_iter(items(answer).iter().filter_map(found)),
            [
                "my dir/a.rs 3 3 Overflows. Check it.",
                "b.rs 4 6 Leaks.",
                "c.rs 7 7 Race **c.rs:7** is unguarded.",
                "e.rs 8 8 One.",
                "f.rs 9 9 Two.",
                "g.rs 2 2 Wrong in [g.rs:2](g.rs).",
            ]
        );
    }
}
