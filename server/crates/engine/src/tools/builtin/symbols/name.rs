//! The name of a symbol as the model gives it, and where it stands in a text.

use pillion_text::Span;

use crate::tools::ToolError;

const LONGEST_NAME: usize = 300;

#[derive(Clone)]
pub(super) struct Name {
    /// The name as it was given, such as `Parser.next`.
    pub given: String,
    /// The last part of the name, which is what stands in the code.
    pub word: String,
    /// The parts of the name before its last: types, modules or packages.
    pub owners: Vec<String>,
}

pub(super) fn is_letter(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Whether an offset lies between two letters of one word.
pub(super) fn splits_word(text: &str, offset: usize) -> bool {
    text[..offset].ends_with(is_letter) && text[offset..].starts_with(is_letter)
}

/// Each place where `word` stands whole.
pub(super) fn occurrences<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = Span> + 'a {
    let spans = text.match_indices(word).map(|(start, _)| Span::new(start, start + word.len()));
    spans.filter(|span| !splits_word(text, span.start) && !splits_word(text, span.end))
}

/// The parts of a name such as `a::B.c`.
pub(super) fn parts_of(name: &str) -> impl Iterator<Item = &str> {
    name.trim().trim_end_matches("()").split(['.', ':']).filter(|part| !part.is_empty())
}

impl Name {
    pub fn parse(given: &str) -> Result<Self, ToolError> {
        let mut owners: Vec<String> = parts_of(given).map(str::to_owned).collect();
        let is_plain = given.len() <= LONGEST_NAME
            && !given.trim().contains(|character: char| character.is_whitespace() || character.is_control());
        match owners.pop().filter(|word| is_plain && word.contains(is_letter)) {
            Some(word) => Ok(Self { given: given.trim().to_owned(), word, owners }),
            None => Err(ToolError::refused(
                "`name` must be one name, such as `next` or `Parser.next`. For other text, use `grep`.",
            )),
        }
    }

    /// The word that a rename puts in this one's place.
    pub fn successor(&self, new_name: Option<&str>) -> Result<String, ToolError> {
        let new = new_name.and_then(|new_name| Self::parse(new_name).ok());
        match new.filter(|new| self.owners.ends_with(&new.owners)) {
            None => Err(ToolError::refused("A rename needs `new_name`, which is one name with no owner.")),
            Some(new) if new.word == self.word => {
                Err(ToolError::refused("`name` and `new_name` are the same."))
            }
            Some(new) => Ok(new.word),
        }
    }

    /// A regular expression for the lines that may have the word.
    pub fn pattern(&self) -> String {
        let boundary = |edge: Option<char>| if edge.is_some_and(is_letter) { r"\b" } else { "" };
        format!(
            "{}{}{}",
            boundary(self.word.chars().next()),
            self.literal(),
            boundary(self.word.chars().last())
        )
    }

    /// A regular expression for the word itself.
    pub fn literal(&self) -> String {
        let escaped = |character: char| match character.is_ascii_punctuation() {
            true => format!(r"\x{:x}", u32::from(character)),
            false => character.to_string(),
        };
        self.word.chars().map(escaped).collect()
    }
}
