//! The top-level keys of JSON and YAML, and the tables of TOML.

use crate::language::Language;
use crate::symbol::{Name, Symbols};
use crate::tokens::{self, Kind, Token, Tokens};

pub(crate) fn scan_json(text: &str, symbols: &mut Symbols) {
    let tokens = tokens::nested(tokens::tokens(text, Language::Json));
    let Some(object) = tokens.first().filter(|token| token.text == "{") else { return };
    for member in object.inside.split(|token| token.text == ",") {
        if let [key, colon, .., value] = member
            && colon.text == ":"
        {
            symbols.open(key.name());
            symbols.close(value.last_line as usize);
        }
    }
}

/// Finds the tables, and the keys above the first of them.
pub(crate) fn scan_toml(text: &str, symbols: &mut Symbols) {
    let tokens = tokens::nested(tokens::tokens(text, Language::Toml));
    let mut in_table = false;
    let mut last_line = 0;
    for line in tokens.chunk_by(|_, next| !next.starts_line) {
        let first = &line[0];
        if first.text == "[" {
            let path: &[Token] = first
                .inside
                .first()
                .filter(|inner| inner.text == "[")
                .map_or(&first.inside, |inner| &inner.inside);
            symbols.close(last_line);
            symbols.open(Name::new(&path.joined(), first.line as usize));
            in_table = true;
        } else if let Some(end) = line.place_of("=").filter(|_| !in_table && first.kind != Kind::Sign) {
            symbols.close(last_line);
            symbols.open(Name::new(&line[..end].joined(), first.line as usize));
        }
        last_line = line[line.len() - 1].last_line as usize;
    }
    symbols.close(last_line);
}

pub(crate) fn scan_yaml(text: &str, symbols: &mut Symbols) {
    let mut last_filled = 0;
    for (number, line) in text.lines().map(str::trim_end).enumerate() {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        if line.starts_with("---") {
            symbols.close(last_filled);
        } else if !line.starts_with([' ', '\t', '-', '{', '[', '%'])
            && let Some(key) = line.split_once(": ").map(|(key, _)| key).or(line.strip_suffix(':'))
        {
            symbols.close(last_filled);
            symbols.open(Name::new(key.trim_matches(['"', '\'', ' ']), number));
        }
        last_filled = number;
    }
    symbols.close(last_filled);
}
