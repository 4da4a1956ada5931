//! The definitions in a file: its types, functions, headings or keys, with the lines of each.
//!
//! There are no grammars. `tokens` takes comments and strings out of the way, and then `braces` or
//! `indented` looks at how each statement starts. The time is linear in the text, and any text
//! gives an outline, also one that is half typed.

mod braces;
mod data;
mod indented;
mod language;
mod markdown;
mod symbol;
#[cfg(test)]
mod tests;
mod tokens;

use std::path::Path;

use language::Language;
pub use symbol::Symbol;
use symbol::Symbols;

/// A longer text gets an empty outline, since its tokens would take many times its size in memory.
const MAX_BYTES: usize = 4 << 20;

#[derive(Debug, Default)]
pub struct Outline {
    symbols: Vec<Symbol>,
    is_of_code: bool,
}

impl Outline {
    /// The outline of `text`, in the language that `path` or a `#!` line names. It is empty for an unknown one.
    ///
    /// A long name is cut, so secret values must be masked in `text` already.
    pub fn of(path: &Path, text: &str) -> Outline {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let Some(language) = Language::of(path, text).filter(|_| text.len() <= MAX_BYTES) else {
            return Outline::default();
        };
        let mut symbols = Symbols::default();
        match language {
            Language::Markdown => markdown::scan(text, &mut symbols),
            Language::Toml => data::scan_toml(text, &mut symbols),
            Language::Yaml => data::scan_yaml(text, &mut symbols),
            Language::Json => data::scan_json(text, &mut symbols),
            Language::Python | Language::Ruby | Language::Lua | Language::Shell => {
                indented::scan(text, language, &mut symbols);
            }
            _ => braces::scan(text, language, &mut symbols),
        }
        let is_of_code =
            !matches!(language, Language::Markdown | Language::Toml | Language::Yaml | Language::Json);
        Outline { symbols: symbols.into_vec(), is_of_code }
    }

    /// Whether the symbols are a program's definitions, and not headings or the keys of data.
    pub fn is_of_code(&self) -> bool {
        self.is_of_code
    }

    /// All symbols, in the order of the file.
    pub fn symbols(&self) -> &[Symbol] {
        &self.symbols
    }

    /// The innermost symbol that holds `line`, which counts from 0. A definition's own line is in it.
    pub fn enclosing(&self, line: usize) -> Option<&Symbol> {
        let started = self.symbols.partition_point(|symbol| symbol.lines.start <= line);
        self.symbols[..started].iter().rev().find(|symbol| symbol.lines.contains(&line))
    }
}
