//! Where a statement ends, and where its own words start.

use crate::language::Language::{self, *};
use crate::tokens::{Kind, Token, Tokens};

/// Words that go on with a declaration even at the start of a line.
const CONTINUING: &[&str] = &["where", "extends", "implements", "throws", "noexcept", "override", "requires"];

/// How many of `tokens` belong to the first statement. It is at least one.
pub(super) fn length_of_first(tokens: &[Token], language: Language) -> usize {
    let first = &tokens[0];
    let mut open_angles = 0usize;
    let mut lists_types = false;
    let mut names_type = false;
    for (place, token) in tokens.iter().enumerate() {
        let Some(next) = tokens.get(place + 1) else { break };
        let before = place.checked_sub(1).map_or("", |place| tokens[place].text);
        match token.text {
            "<" if token.is_attached || before == "=" => open_angles += 1,
            ">" => open_angles = open_angles.saturating_sub(1),
            "extends" | "implements" => lists_types = true,
            "typedef" => names_type = true,
            _ => {}
        }
        let is_next_outdented = next.starts_line && next.indent <= first.indent;
        let ends = match token.text {
            _ if token.kind == Kind::Macro => true,
            ";" => true,
            "," if language == Java => before == "{",
            "," => language == JavaScript && open_angles == 0 && !lists_types,
            ":" if language == C => {
                matches!(before, "public" | "private" | "protected" | "signals" | "slots")
            }
            "{" if names_type => false,
            "{" if next.is_name() && (before == "(" || language == Rust) && next.text != "as" => true,
            _ if next.kind == Kind::Macro => true,
            _ if !next.starts_line || !starts_statement(next, language) => false,
            "{" => !matches!(language, JavaScript | Kotlin | Swift) || is_next_outdented,
            _ if matches!(language, JavaScript | Go | Kotlin | Swift) => {
                is_next_outdented && token.text != "="
            }
            // A macro of C may stand on a line of its own, with no semicolon.
            "(" => language == C && is_next_outdented && place == 1,
            _ => false,
        };
        if ends {
            return place + 1;
        }
    }
    tokens.len()
}

fn starts_statement(token: &Token, language: Language) -> bool {
    match token.kind {
        Kind::Sign => {
            matches!(token.text, "@" | "#" | "[" | "(" | "~" | "*") || token.text == "<" && language == Java
        }
        _ => !CONTINUING.contains(&token.text) || token.text == "override" && language != C,
    }
}

/// The statement after the attributes, annotations and decorators that it starts with.
pub(super) fn without_attributes<'s, 'a>(mut tokens: &'s [Token<'a>], language: Language) -> &'s [Token<'a>] {
    loop {
        tokens = match (tokens.text(0), tokens.text(1)) {
            ("#", "[") => tokens.from(2),
            ("#", "!") => tokens.from(3),
            ("[", _) if matches!(language, C | CSharp) => tokens.from(1),
            ("template", "<") if language == C => tokens[1..].after_generics(),
            ("@", "interface") => tokens.from(1),
            ("@", _) => {
                let mut end = 2;
                while matches!(tokens.text(end), "." | ":") {
                    end += 2;
                }
                tokens.from(end + usize::from(tokens.text(end) == "("))
            }
            _ => return tokens,
        };
    }
}
