//! Checks a language server's answer against a file's text. A server may still have an older text of the file.

use pillion_text::{Edit, Span, apply_all, with_endings_of};
use pillion_workspace::SymbolTopic;

use super::mapping::changed_words;
use super::name::{is_letter, occurrences, splits_word};

/// A server's places in one file, each narrowed to the name, or for a whole module to its start.
/// `None` if they are about another text.
pub(super) fn verified(
    topic: &SymbolTopic,
    word: &str,
    text: &str,
    mut places: Vec<Edit>,
) -> Option<Vec<Edit>> {
    places.sort_by_key(|place| (place.span.start, place.span.end));
    places.dedup();
    let names: Vec<Span> = occurrences(text, word).collect();
    let narrowed = |place: &Edit| {
        let span = place.span;
        if *topic == SymbolTopic::Definition && span.start == 0 && span.end >= text.trim_end().len() {
            return Some(Edit::new(Span::at(0), ""));
        }
        let next_name = names.get(names.partition_point(|name| name.start < span.start));
        let name = next_name.filter(|name| name.end <= span.end || name.start == span.start && span.end > 0);
        let is_whole = !splits_word(text, span.start) && !splits_word(text, span.end);
        let other = &text[span.range()];
        // A use may go by an alias, and a definition may be a whole module or have no name.
        let is_alias =
            !other.is_empty() && other.chars().all(|character| is_letter(character) || character == '$');
        let is_plausible = is_whole && (is_alias || *topic == SymbolTopic::Definition);
        name.copied().or(is_plausible.then_some(span)).map(|span| Edit::new(span, ""))
    };
    match topic {
        SymbolTopic::Rename(new_word) => renaming_edits(&names, word, new_word, text, places),
        _ => places.iter().map(narrowed).collect(),
    }
}

/// Most servers replace each use. Others send a diff or the whole file, which must change nothing but the name.
fn renaming_edits(
    names: &[Span],
    word: &str,
    new_word: &str,
    text: &str,
    edits: Vec<Edit>,
) -> Option<Vec<Edit>> {
    if edits.windows(2).any(|pair| pair[0].span.end > pair[1].span.start) {
        return None;
    }
    let name_near = |span: Span| names.get(names.partition_point(|name| name.end < span.start));
    if edits.iter().all(|edit| name_near(edit.span) == Some(&edit.span)) {
        return Some(edits);
    }
    let edits = changed_words(text, &with_endings_of(text, &apply_all(text, &edits)));
    let is_renaming = |edit: &Edit| {
        let removed = text[edit.span.range()].replace(word, "").replace(new_word, "");
        name_near(edit.span).is_some_and(|name| name.touches(edit.span))
            && !removed.contains(is_letter)
            && (edit.text.is_empty() || occurrences(&edit.text, new_word).next().is_some())
    };
    edits.iter().all(is_renaming).then_some(edits)
}
