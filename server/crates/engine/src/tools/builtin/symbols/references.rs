//! The action `references`.

use std::fmt::Write;

use super::definition::by_text;
use super::listing::{joined, line_numbers, listed};
use super::lookup::{Lookup, Meaning, Meanings};
use super::servers::Answer;
use super::sources::{MOST_FILES, Place};
use crate::tools::ToolError;

const MOST_LINES: usize = 100;
/// How many symbols of one name have their references listed.
const MOST_SYMBOLS: usize = 3;

pub(super) async fn references(lookup: &Lookup<'_>) -> Result<String, ToolError> {
    let Meanings { all, is_cut } = lookup.meanings().await;
    let answers: Vec<&Answer> = all.iter().filter_map(|meaning| meaning.references.as_ref().ok()).collect();
    let mut result = String::new();
    match (answers.first(), &all[0].references) {
        (None, Err(silence)) => result += &(by_text(silence) + &listed(&lookup.occurrences(), MOST_LINES)),
        _ if all.len() > MOST_SYMBOLS => return Ok(several(lookup, &all, is_cut)),
        _ => {}
    }
    if let Some(first) = answers.first() {
        for Meaning { place, references } in &all {
            if all.len() > 1 {
                let _ = writeln!(result, "# The one at {}", line_numbers([place]));
            }
            result += &match references {
                Ok(answer) => uses(lookup, answer, MOST_LINES / answers.len()),
                Err(silence) => format!("Not known, since {silence}.\n"),
            };
        }
        let mut others = lookup.occurrences();
        others.retain(|place| !answers.iter().any(|answer| answer.has(place)));
        let (proposed, unreported) = lookup.servers.part_by_proposed(first, others).await;
        result += &in_proposals(&proposed);
        if !unreported.is_empty() {
            let _ = writeln!(result, "The word also stands at {}", line_numbers(&unreported));
        }
    }
    if lookup.matching.is_cut {
        result += TEXT_IS_CUT;
    }
    Ok(result)
}

pub(super) const TEXT_IS_CUT: &str = "[The word is too common for all of its files to be searched.]\n";

/// Lists the symbols that share a name, and asks for one.
pub(super) fn several(lookup: &Lookup<'_>, meanings: &[Meaning], is_cut: bool) -> String {
    let places = match lookup.are_declared {
        true => listed(&lookup.candidates, MOST_LINES / 2),
        false => listed(meanings.iter().map(|meaning| &meaning.place), MOST_LINES / 2),
    };
    let more = if is_cut && !lookup.are_declared { "[There may be more.]\n" } else { "" };
    let first = &lookup.candidates[0];
    let is_on_one_line =
        lookup.is_in_one_file && lookup.candidates.iter().all(|place| place.line() == first.line());
    let cure = if is_on_one_line { "Give a line that has only one" } else { "Add `path` and `line` for one" };
    format!("Several may be `{}`. {cure}:\n{places}{more}", lookup.name.given)
}

fn uses(lookup: &Lookup<'_>, answer: &Answer, most_lines: usize) -> String {
    let mut text = listed(answer.places(), most_lines);
    if !answer.unread.is_empty() {
        let places = answer.unread.iter().map(|(name, line)| format!("{name}:{line}"));
        let _ = writeln!(text, "Outside the workspace: {}", joined(places, 5));
    }
    if !answer.stale.is_empty() {
        let names = answer.stale.iter().map(|path| lookup.sources.workspace.name(path));
        let _ =
            writeln!(text, "[Left out, since the language server has an older text: {}]", joined(names, 10));
    }
    if answer.is_cut {
        let _ = writeln!(text, "[Only the first {MOST_FILES} files are counted.]");
    }
    text
}

fn in_proposals(places: &[Place]) -> String {
    if places.is_empty() {
        return String::new();
    }
    format!("In proposed text, found by the word alone:\n{}", listed(places, MOST_LINES / 2))
}
