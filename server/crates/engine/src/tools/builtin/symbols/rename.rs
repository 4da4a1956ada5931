//! The action `rename`. It works out the changes, and the gate makes them.

use std::collections::HashSet;

use pillion_notebook::is_notebook;
use pillion_text::{Edit, EditShape, Span, apply_all};
use pillion_workspace::{FileChange, SymbolTopic};

use super::listing::{joined, line_numbers, listed};
use super::lookup::{Lookup, Meanings};
use super::references::{TEXT_IS_CUT, several};
use super::servers::{Answer, Silence};
use super::sources::{MOST_FILES, Place, Source};
use crate::tools::{Changes, ToolError};

const MOST_LINES: usize = 60;
const CHANGES_FILES: &str =
    "that would also move, create or delete files. Do that yourself, and edit the `references`";

pub(super) async fn rename(lookup: &Lookup<'_>, new_word: &str) -> Result<Changes, ToolError> {
    let place = declaration_of(lookup, only_symbol(lookup).await?).await?;
    let answer = lookup.ask(&place, SymbolTopic::Rename(new_word.to_owned())).await;
    let answer = answer.map_err(|silence| left_to_the_model(lookup, &silence))?;
    if let Some(obstacle) = obstacle(lookup, &answer) {
        return Err(ToolError::Refused(format!("Not renamed, since {obstacle}.")));
    }
    if answer.hits.is_empty() {
        return Err(left_to_the_model(lookup, &Silence::Unknown));
    }

    let word = &lookup.name.word;
    let mut changes = Changes { subject: Some(format!("The rename to `{new_word}`")), ..Changes::default() };
    let mut left = lookup.occurrences();
    let mut clashes = Vec::new();
    for in_file in answer.hits.chunk_by(|(one, _), (other, _)| one.source.path == other.source.path) {
        let source = &in_file[0].0.source;
        let edits = Vec::from_iter(in_file.iter().map(|(place, text)| Edit::new(place.span, &**text)));
        let text = apply_all(&source.text, &edits);
        let renamed = Source::of(source.path.clone(), source.name.clone(), text.clone()).await;
        left.retain(|place| place.source.path != source.path);
        left.extend(renamed.places_of(word));
        clashes.extend(source.places_of(new_word));
        changes.files.push(FileChange {
            path: source.path.clone(),
            base: Some(source.text.clone()),
            text: Some(text),
            shape: EditShape::EveryMatch { lines: 1 },
            ..FileChange::default()
        });
    }

    let mut report = format!("Changed: {}\n", line_numbers(answer.places()));
    if !clashes.is_empty() {
        report += &format!("`{new_word}` stood already at {}\n", line_numbers(&clashes));
    }
    report += &what_is_left(lookup, &answer, left).await;
    changes.remarks.push(report.trim_end().to_owned());
    Ok(changes)
}

/// A place of the one symbol that the model can mean.
async fn only_symbol(lookup: &Lookup<'_>) -> Result<Place, ToolError> {
    let is_complete = lookup.is_in_one_file || !lookup.matching.is_cut;
    if let ([place], true) = (&lookup.candidates[..], is_complete) {
        return Ok(place.clone());
    }
    let Meanings { mut all, is_cut } = lookup.meanings().await;
    match &all[0].references {
        Err(silence) if all.iter().all(|meaning| meaning.references.is_err()) => {
            Err(left_to_the_model(lookup, silence))
        }
        Ok(_) if all.len() == 1 && is_complete && !is_cut => Ok(all.remove(0).place),
        _ => {
            Err(ToolError::Refused(format!("Not renamed. {}", several(lookup, &all, is_cut || !is_complete))))
        }
    }
}

/// At a use of an imported name, TypeScript would rename only that file's import.
async fn declaration_of(lookup: &Lookup<'_>, place: Place) -> Result<Place, ToolError> {
    if lookup.are_declared {
        return Ok(place);
    }
    let Ok(answer) = lookup.ask(&place, SymbolTopic::Definition).await else { return Ok(place) };
    if let Some(obstacle) = obstacle(lookup, &answer) {
        return Err(ToolError::Refused(format!("Not renamed, since {obstacle}.")));
    }
    // Some servers change the imports of a module, and leave its file as it is.
    let is_module = |defined: &Place| {
        defined.span == Span::at(0) && defined.source.name.split(['/', '.']).any(|part| part == place.text())
    };
    if answer.places().any(is_module) {
        return Err(ToolError::Refused(format!("Not renamed, since {CHANGES_FILES}.")));
    }
    let declared = answer.places().find(|declared| declared.text() == place.text());
    Ok(declared.filter(|_| !answer.has(&place)).cloned().unwrap_or(place))
}

/// Why the edits of an answer cannot all be made.
fn obstacle(lookup: &Lookup<'_>, answer: &Answer) -> Option<String> {
    Some(if answer.has_hidden {
        "it also stands in a file that you may not read".to_owned()
    } else if answer.has_outside {
        "it also stands outside the workspace".to_owned()
    } else if let Some((name, _)) = answer.unread.first() {
        format!("it also stands in {name}, which cannot be read as text")
    } else if let Some(place) = answer.places().find(|place| is_notebook(&place.source.path)) {
        format!("it also stands in the notebook {}. Edit the `references`", place.source.name)
    } else if answer.changes_files {
        CHANGES_FILES.to_owned()
    } else if answer.is_cut {
        format!("it stands in more than {MOST_FILES} files")
    } else if !answer.stale.is_empty() {
        let names = joined(answer.stale.iter().map(|path| lookup.sources.workspace.name(path)), 10);
        format!(
            "the language server's edits do not fit the present text of {names}. Try again, or edit it yourself"
        )
    } else {
        return None;
    })
}

/// The text alone cannot tell the symbol from others of its name, so the model gets the places and decides.
fn left_to_the_model(lookup: &Lookup<'_>, silence: &Silence) -> ToolError {
    let places = listed(&lookup.occurrences(), MOST_LINES);
    let cut = if lookup.matching.is_cut { TEXT_IS_CUT } else { "" };
    ToolError::Refused(format!("Not renamed, since {silence}. Edit the places yourself:\n{places}{cut}"))
}

/// Where the old name still stands. `left` are those places in the renamed texts.
async fn what_is_left(lookup: &Lookup<'_>, answer: &Answer, left: Vec<Place>) -> String {
    let word = &lookup.name.word;
    let mut unchanged = lookup.occurrences();
    unchanged.retain(|place| !answer.has(place));
    let (proposed, _) = lookup.servers.part_by_proposed(answer, unchanged).await;
    let proposed: HashSet<_> = proposed.iter().map(|place| (&place.source.path, place.line())).collect();
    let (proposed, others): (Vec<_>, Vec<_>) =
        left.iter().partition(|place| proposed.contains(&(&place.source.path, place.line())));
    let mut text = String::new();
    if !proposed.is_empty() {
        text +=
            "Not changed in proposed text, which language servers do not see. Edit the uses among these:\n";
        text += &listed(proposed, MOST_LINES);
    }
    if !others.is_empty() {
        text += &format!("`{word}` still stands at:\n{}", listed(others, MOST_LINES));
    }
    match (lookup.matching.is_cut, text.is_empty()) {
        (true, _) => text + TEXT_IS_CUT,
        (false, true) => format!("`{word}` stands nowhere else."),
        (false, false) => text,
    }
}
