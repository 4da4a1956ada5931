//! The actions `definition` and `hover`.

use std::fmt::Write;
use std::ops::Range;

use pillion_secrets::mask;
use pillion_text::{indentation, shortened};
use pillion_workspace::SymbolTopic;

use super::listing::{joined, listed};
use super::lookup::Lookup;
use super::servers::Silence;
use super::sources::Place;
use crate::tools::ToolError;

/// How many symbols of one name are shown with their text. The others get one line each.
const MOST_SHOWN: usize = 3;
const MOST_ASKED: usize = 8;
const MOST_LISTED: usize = 30;
const MOST_SOURCE_LINES: usize = 120;
const MOST_SOURCE_BYTES: usize = 6000;
const LONGEST_LINE: usize = 500;
const MOST_HOVER_BYTES: usize = 2000;
/// In place of a hover, the text gives this many lines of a declaration.
const DECLARATION_LINES: usize = 3;
const IN_HIDDEN_FILE: &str = "It is defined in a file that you may not read.\n";

pub(super) async fn definition(lookup: &Lookup<'_>) -> Result<String, ToolError> {
    let mut places = Vec::new();
    let mut remarks = Vec::new();
    for (index, anchor) in lookup.anchors().await.into_iter().enumerate() {
        if index >= MOST_ASKED {
            places.push(anchor);
            continue;
        }
        let silence = match lookup.ask(&anchor, SymbolTopic::Definition).await {
            Ok(answer) if !answer.hits.is_empty() => {
                places.extend(answer.places().cloned());
                continue;
            }
            Ok(answer) if answer.has_hidden => {
                remarks.push(IN_HIDDEN_FILE.to_owned());
                continue;
            }
            Ok(answer) if !answer.unread.is_empty() => {
                let unread = answer.unread.iter().map(|(name, line)| format!("{name}:{line}"));
                remarks.push(format!("Defined outside the workspace, at {}\n", joined(unread, MOST_SHOWN)));
                continue;
            }
            Ok(_) => Silence::Unknown,
            Err(silence) => silence,
        };
        remarks.push(by_text(&silence));
        if lookup.are_declared { places.push(anchor) } else { places.extend(lookup.declared_by_text()) }
    }
    remarks.sort();
    remarks.dedup();
    if places.is_empty() && remarks.iter().all(|remark| remark.starts_with('[')) {
        return Ok(remarks.concat() + &undeclared(lookup));
    }
    Ok(remarks.concat() + &with_sources(places, MOST_SOURCE_LINES))
}

pub(super) async fn hover(lookup: &Lookup<'_>) -> Result<String, ToolError> {
    let anchors = lookup.anchors().await;
    let (asked, others) = anchors.split_at(anchors.len().min(MOST_SHOWN));
    let mut result = String::new();
    let mut silent = Vec::new();
    for anchor in asked {
        // A hover quotes the definition and its comment.
        if lookup.ask(anchor, SymbolTopic::Definition).await.is_ok_and(|answer| answer.has_hidden) {
            result += IN_HIDDEN_FILE;
            continue;
        }
        match lookup.ask(anchor, SymbolTopic::Hover).await {
            Ok(answer) if !answer.text.is_empty() => {
                let text = mask(&answer.text);
                let shown = &text[..text.floor_char_boundary(MOST_HOVER_BYTES)];
                let cut = if shown.len() < text.len() { " [The rest is cut.]" } else { "" };
                let _ = writeln!(result, "{}:{}\n{shown}{cut}", anchor.source.name, anchor.line() + 1);
            }
            outcome => silent.push((anchor.clone(), outcome.err().unwrap_or(Silence::Unknown))),
        }
    }
    if let Some((_, silence)) = silent.first() {
        result += &by_text(silence);
        let places = silent.iter().map(|(anchor, _)| anchor.clone()).collect();
        let places = if lookup.are_declared { places } else { lookup.declared_by_text() };
        result +=
            &if places.is_empty() { undeclared(lookup) } else { with_sources(places, DECLARATION_LINES) };
    }
    if !others.is_empty() {
        let _ = write!(result, "Others of this name:\n{}", listed(others, MOST_LISTED));
    }
    Ok(result)
}

/// Says that what follows does not come from a language server.
pub(super) fn by_text(silence: &Silence) -> String {
    format!("[By text only, since {silence}.]\n")
}

fn undeclared(lookup: &Lookup<'_>) -> String {
    format!("No declaration is found. The word stands at:\n{}", listed(&lookup.candidates, MOST_LISTED))
}

fn with_sources(mut places: Vec<Place>, most_lines: usize) -> String {
    places.sort_by(|one, other| one.key().cmp(&other.key()));
    places.dedup_by(|one, other| one.source.path == other.source.path && one.line() == other.line());
    if places.len() > MOST_SHOWN {
        return format!(
            "Several have this name. Add `path` and `line` for one:\n{}",
            listed(&places, MOST_LISTED)
        );
    }
    places.iter().map(|place| source_of(place, most_lines, MOST_SOURCE_BYTES / places.len())).collect()
}

/// A definition's lines, numbered as `read` gives them.
fn source_of(place: &Place, most_lines: usize, most_bytes: usize) -> String {
    let Range { start, end } = lines_of(place);
    let owned = place.symbol().map(|symbol| &symbol.qualified_name).filter(|name| **name != place.text());
    let mut text =
        format!("{}{}\n", place.source.name, owned.map(|name| format!(", {name}")).unwrap_or_default());
    for line in start..end {
        if line >= start + most_lines || text.len() > most_bytes {
            let _ = writeln!(text, "[It goes on to line {end}.]");
            break;
        }
        let _ = writeln!(text, "{}\t{}", line + 1, shortened(&mask(place.source.line(line)), LONGEST_LINE));
    }
    text
}

/// The lines of the symbol that is declared at a place. What the outline lacks goes on as far as it is indented.
fn lines_of(place: &Place) -> Range<usize> {
    let source = &place.source;
    let first = place.line();
    let is_here =
        |symbol: &&pillion_outline::Symbol| symbol.lines.start == first && symbol.name == place.text();
    if let Some(symbol) = source.outline.symbols().iter().find(is_here) {
        return symbol.lines.clone();
    }
    let depth = indentation(source.line(first)).len();
    let inner = (first + 1..).take_while(|line| indentation(source.line(*line)).len() > depth).count();
    let end = first + 1 + inner;
    let is_closed = inner > 0 && source.line(end).trim_start().starts_with([')', ']', '}']);
    first..end + usize::from(is_closed)
}
