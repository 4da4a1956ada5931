//! Finds the files that a prompt names after an `@`.

use std::ops::RangeInclusive;

/// The mentions that name no file, each with what it attaches. They outrank files of the same names, which `@./diff` still reaches.
pub const SPECIAL_MENTIONS: [(&str, &str); 3] = [
    ("selection", "The text that is selected"),
    ("diagnostics", "The errors and warnings"),
    ("diff", "What differs from the last commit; @diff:BASE for a branch"),
];
pub(super) const MOST_MENTIONS: usize = 50;

/// A file, and perhaps lines of it from one: `a.rs`, `a.rs:10`, `a.rs:10-20` or `"a b.rs":10-20`.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub name: String,
    pub lines: Option<RangeInclusive<usize>>,
}

impl Place {
    /// Reads one from the start of the text, and returns the rest too.
    pub fn parse(text: &str) -> (Self, &str) {
        let quoted = text
            .strip_prefix('"')
            .and_then(|rest| rest.split_once('"'))
            .filter(|(name, _)| !name.contains('\n'));
        let after_name = quoted.map_or(text, |(_, rest)| rest);
        let (word, rest) =
            after_name.split_at(after_name.find(char::is_whitespace).unwrap_or(after_name.len()));
        let numbered = word.trim_end_matches(is_punctuation).rsplit_once(':').and_then(|(name, lines)| {
            let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
            let (first, last): (usize, usize) = (first.parse().ok()?, last.parse().ok()?);
            Some((name, first.min(last)..=first.max(last)))
        });
        let (name, lines) = numbered.map_or((word, None), |(name, lines)| (name, Some(lines)));
        (Self { name: quoted.map_or(name, |(name, _)| name).to_owned(), lines }, rest)
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let quote = if self.name.contains(char::is_whitespace) { "\"" } else { "" };
        write!(out, "{quote}{}{quote}", self.name)?;
        match &self.lines {
            Some(lines) if lines.start() == lines.end() => write!(out, ":{}", lines.start()),
            Some(lines) => write!(out, ":{}-{}", lines.start(), lines.end()),
            None => Ok(()),
        }
    }
}

/// How a file or folder is mentioned, without the `@`.
pub fn mention_of(name: &str) -> String {
    let start = if SPECIAL_MENTIONS.iter().any(|(special, _)| *special == name) { "./" } else { "" };
    Place { name: format!("{start}{name}"), lines: None }.to_string()
}

/// What a sentence may put straight after a name.
pub(super) fn is_punctuation(character: char) -> bool {
    ".,;:!?)]}'\"".contains(character)
}

/// A name as it was typed, then with less and less of what may have been the sentence around it.
pub(super) fn spellings(name: &str) -> impl Iterator<Item = &str> {
    let is_end = |(at, c): &(usize, char)| {
        *at > 0 && (is_punctuation(*c) && *c != '.' || !c.is_ascii() && !c.is_alphanumeric())
    };
    let shortest = name.trim_end_matches(is_punctuation).len();
    let ends =
        (shortest..=name.len()).rev().take(8).chain(name.char_indices().find(is_end).map(|(at, _)| at));
    ends.map(|end| &name[..end])
}

/// The places that a text mentions. An `@` counts at the start of a word, and not in code, where it is a decorator.
pub(super) fn places(text: &str) -> Vec<Place> {
    let prose = text.split("```").step_by(2).flat_map(str::lines).flat_map(|line| line.split('`').step_by(2));
    let mut places = Vec::new();
    for piece in prose {
        let starts_word = |at: &usize| {
            piece[..*at].chars().next_back().is_none_or(|c| c.is_whitespace() || "([{".contains(c))
        };
        for at in piece.match_indices('@').map(|(at, _)| at).filter(starts_word) {
            let named = &piece[at + 1..];
            // The id of a commit may be all digits, which are no lines.
            let place = match named.split(char::is_whitespace).next().filter(|word| word.starts_with("diff:"))
            {
                Some(word) => Place { name: word.to_owned(), lines: None },
                None => Place::parse(named).0,
            };
            if !place.name.trim_end_matches(is_punctuation).is_empty() && !places.contains(&place) {
                places.push(place);
            }
            if places.len() == MOST_MENTIONS {
                return places;
            }
        }
    }
    places
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mentions_are_found_in_prose_only() {
        let text = "See @a.rs:20-10, (@\"b c\":3) and @d. Mail e@f.org `@g` @@ @\n```\n@h\n```\n@i:j";
        let found: Vec<_> = places(text).iter().map(Place::to_string).collect();
        assert_eq!(found, ["a.rs:10-20", "\"b c\":3", "d.", "@", "i:j"]);
    }
}
