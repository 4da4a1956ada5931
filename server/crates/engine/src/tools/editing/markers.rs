//! Keeps the notes that Pillion puts into a tool's result out of the user's files.

/// How each marker starts. `#` stands for a number.
const MARKERS: [&str; 18] = [
    "[# more changes are left out.]",
    "[# lines of progress are left out.]",
    "[The last lines:]",
    "[The rest of this old result was cleared.]",
    "[# more bytes on this line]",
    "[Lines # to # of #",
    "[No more fits at once.",
    "[The file is empty.]",
    "[The image is attached.]",
    "[# bytes are left out here.",
    "[# more are left out.]",
    "[Stopped at # matches.",
    "[Stopped at # entries.",
    "[The log is incomplete: # bytes",
    "[The rest of the page is left out.]",
    "[That file lacks the `omitted_bytes`.",
    "[This is the saved file; the editor's buffer may differ.]",
    "[Conflict: this is the user's unsaved buffer,",
];

/// The first marker in `new` that `old` does not have. One that opens a quotation is the model's own text.
pub(in crate::tools) fn new_marker<'a>(old: &str, new: &'a str) -> Option<&'a str> {
    let starts =
        new.match_indices('[').map(|(at, _)| at).filter(|at| !new[..*at].ends_with(['"', '\'', '`']));
    let mut markers = starts.filter_map(|at| MARKERS.iter().find_map(|marker| matched(marker, &new[at..])));
    markers.find(|marker| !old.contains(marker))
}

/// The start of `text`, if it fits the pattern.
fn matched<'a>(pattern: &str, text: &'a str) -> Option<&'a str> {
    let mut rest = text;
    for expected in pattern.chars() {
        rest = match expected {
            '#' => {
                let is_digit = |character: char| character.is_ascii_digit();
                rest.strip_prefix(is_digit)?.trim_start_matches(is_digit)
            }
            _ => rest.strip_prefix(expected)?,
        };
    }
    Some(&text[..text.len() - rest.len()])
}
