//! Text from outside, made fit for a message.

/// Drops terminal escape sequences and control characters, and ends every line with LF.
///
/// Each line is parsed by itself, so a sequence that is never finished hides only the rest of its line.
pub fn plain_text(text: &str) -> String {
    print_lines(text, false)
}

/// Like `plain_text`, for what was drawn on a terminal. A move of the cursor becomes the spaces or the line break that
/// it stands for, since a console on Windows sends such moves in place of both.
pub fn drawn_text(text: &str) -> String {
    print_lines(text, true)
}

fn print_lines(text: &str, follows_cursor: bool) -> String {
    let mut plain = Printed { text: String::with_capacity(text.len()), follows_cursor };
    for line in text.split_inclusive('\n') {
        let content = line.strip_suffix("\r\n").or(line.strip_suffix('\n'));
        vte::Parser::new().advance(&mut plain, content.unwrap_or(line).as_bytes());
        if content.is_some() {
            plain.text.push('\n');
        }
    }
    plain.text
}

/// Collects what the parser finds outside of escape sequences.
struct Printed {
    text: String,
    follows_cursor: bool,
}

/// No terminal is wider than this.
const MOST_COLUMNS: u16 = 1000;

impl vte::Perform for Printed {
    fn print(&mut self, character: char) {
        if !character.is_control() {
            self.text.push(character);
        }
    }

    fn execute(&mut self, control: u8) {
        match control {
            b'\t' => self.text.push('\t'),
            b'\r' => self.text.push('\n'),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, parameters: &vte::Params, _: &[u8], _: bool, action: char) {
        let count = parameters.iter().next().map_or(1, |first| first[0].clamp(1, MOST_COLUMNS));
        let is_in_line = !self.text.is_empty() && !self.text.ends_with('\n');
        match action {
            'C' if self.follows_cursor => self.text.extend(std::iter::repeat_n(' ', count.into())),
            'H' if self.follows_cursor && is_in_line => self.text.push('\n'),
            _ => {}
        }
    }
}

/// The text on one line of at most `width` characters, with nothing that a terminal would act on.
pub fn one_line(text: &str, width: usize) -> String {
    let start: String = text.trim().chars().take(width * 8).collect();
    let line = plain_text(&start).split_whitespace().collect::<Vec<_>>().join(" ");
    if line.chars().count() <= width && start.len() == text.trim().len() {
        return line;
    }
    line.chars().take(width.saturating_sub(1)).chain(['…']).collect()
}

/// Text that the user is asked about. Nothing in it is dropped or can hide the rest: what would not show is
/// escaped, and what is beyond `width` characters is counted.
pub fn exactly(text: &str, width: usize) -> String {
    let mut shown = String::new();
    for character in text.chars().take(width) {
        match character {
            // These join, space or reorder other characters.
            '\u{ad}'
            | '\u{61c}'
            | '\u{200b}'..='\u{200f}'
            | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}'
            | '\u{feff}' => shown.extend(character.escape_unicode()),
            '\n' | '\t' | ' ' => shown.push(character),
            _ if character.is_control() || character.is_whitespace() => {
                shown.extend(character.escape_default())
            }
            _ => shown.push(character),
        }
    }
    match text.chars().skip(width).count() {
        0 => shown,
        more => format!("{shown}… and {more} more characters"),
    }
}

/// The same on one line, as a title.
pub fn exact_line(text: &str) -> String {
    exactly(text, 200).replace('\n', " ⏎ ")
}

/// " Did you mean `x`?" if one of `known` is close to `given`, or else nothing.
pub fn suggestion<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let scored = known.into_iter().map(|name| (strsim::jaro_winkler(&given.to_lowercase(), name), name));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((score, name)) if score > 0.8 => format!(" Did you mean `{name}`?"),
        _ => String::new(),
    }
}

/// Whether one missing, extra, wrong or swapped letter makes `known` of `given`.
pub fn is_one_slip_from(given: &str, known: &str) -> bool {
    strsim::damerau_levenshtein(given, known) == 1
}
