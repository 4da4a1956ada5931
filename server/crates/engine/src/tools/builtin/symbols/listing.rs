//! Writes places for the model, within a limit that it is told of.

use std::fmt::Write;

use pillion_secrets::mask;
use pillion_text::shortened;

use super::sources::Place;

const LONGEST_LINE: usize = 160;
const MOST_COUNTED_FILES: usize = 20;
const MOST_LINE_NUMBERS: usize = 40;

fn is_same_file(one: &&Place, other: &&Place) -> bool {
    one.source.path == other.source.path
}

/// The first place on each line, in order.
fn one_for_each_line<'a>(places: impl IntoIterator<Item = &'a Place>) -> Vec<&'a Place> {
    let mut places = Vec::from_iter(places);
    places.sort_by(|one, other| one.key().cmp(&other.key()));
    places.dedup_by(|one, other| is_same_file(one, other) && one.line() == other.line());
    places
}

/// Each file's name, and below it each line with its number, its enclosing symbol and its text.
pub(super) fn listed<'a>(places: impl IntoIterator<Item = &'a Place>, most_lines: usize) -> String {
    let places = one_for_each_line(places);
    let (shown, left_out) = places.split_at(places.len().min(most_lines));
    let mut listing = String::new();
    for in_file in shown.chunk_by(is_same_file) {
        let source = &in_file[0].source;
        let _ = writeln!(listing, "{}", source.name);
        for place in in_file {
            let line = place.line();
            // A declaration at the top of a file names itself.
            let is_telling = |name: &&String| **name != place.text();
            let symbol = place.symbol().map(|symbol| &symbol.qualified_name).filter(is_telling);
            let symbol = symbol.map(|name| format!(" in {name}")).unwrap_or_default();
            let text = mask(source.line(line));
            let _ = writeln!(listing, "{}{symbol}: {}", line + 1, shortened(text.trim(), LONGEST_LINE));
        }
    }
    if !left_out.is_empty() {
        let files = Vec::from_iter(left_out.chunk_by(is_same_file));
        let count = |in_file: &&[&Place]| format!("{} ({})", in_file[0].source.name, in_file.len());
        let _ = writeln!(listing, "[More lines: {}]", joined(files.iter().map(count), MOST_COUNTED_FILES));
    }
    listing
}

/// Only the files and lines, as `a.ts:3,7 b.ts:1`.
pub(super) fn line_numbers<'a>(places: impl IntoIterator<Item = &'a Place>) -> String {
    let places = one_for_each_line(places);
    let (shown, left_out) = places.split_at(places.len().min(MOST_LINE_NUMBERS));
    let in_file = |places: &[&Place]| {
        let lines = Vec::from_iter(places.iter().map(|place| (place.line() + 1).to_string()));
        format!("{}:{}", places[0].source.name, lines.join(","))
    };
    let files = Vec::from_iter(shown.chunk_by(is_same_file).map(in_file)).join(" ");
    if left_out.is_empty() { files } else { format!("{files} and {} more lines", left_out.len()) }
}

/// The first items, and how many more there are.
pub(super) fn joined(items: impl ExactSizeIterator<Item = String>, most: usize) -> String {
    let more = items.len().saturating_sub(most);
    let shown = Vec::from_iter(items.take(most)).join(", ");
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}
