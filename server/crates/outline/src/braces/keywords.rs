//! What a statement of Kotlin, Swift or PHP defines. In these, a keyword starts each definition.

use super::definition::{Definition, Scope};
use crate::language::Language::{self, *};
use crate::symbol::Name;
use crate::tokens::{Kind, Token, Tokens};

pub(super) fn read(tokens: &[Token], scope: Scope, language: Language) -> Option<Definition> {
    let is_declaration_scope = matches!(scope, Scope::Module | Scope::Type);
    for (place, token) in tokens.iter().enumerate() {
        let rest = &tokens[place + 1..];
        match (token.text, language) {
            // These are modifiers here, as in `enum class`, `fun interface` and `class func`.
            ("enum" | "fun", Kotlin) if matches!(rest.text(0), "class" | "interface") => {}
            ("class", Swift) if matches!(rest.text(0), "func" | "var" | "let" | "override" | "final") => {}
            ("import" | "use" | "return" | "if" | "guard" | "case" | "while" | "for", _) => return None,
            ("new", Php) => return Definition::group(Scope::Type),
            ("namespace", Php) => return Definition::group(Scope::Module),
            ("object", Kotlin) if rest.name_at(0).is_none() => return Definition::group(Scope::Type),
            ("extension", Swift) => return Definition::named(last_of_path(rest), Scope::Type),
            ("class" | "enum", _)
            | ("interface" | "object" | "typealias", Kotlin)
            | ("struct" | "protocol" | "actor" | "typealias", Swift)
            | ("interface" | "trait", Php) => return Definition::named(rest.name_at(0), Scope::Type),
            ("fun", Kotlin) => return kotlin_function(rest.after_generics()),
            ("func", Swift) if rest.first()?.kind == Kind::Sign => {
                let operator = rest[..rest.place_of("(")?].joined();
                return Definition::new(Name::new(&operator, token.line as usize), Scope::Block);
            }
            ("func", Swift) => return Definition::named(rest.first(), Scope::Block),
            ("function", Php) => {
                return Definition::named(rest.name_at(usize::from(rest.text(0) == "&")), Scope::Block);
            }
            ("init" | "deinit" | "subscript", Swift) | ("init" | "constructor", Kotlin)
                if scope == Scope::Type =>
            {
                return Definition::named(Some(token), Scope::Block);
            }
            // A property counts if it has code.
            ("var" | "val" | "let", Kotlin | Swift) => {
                let has_code = is_declaration_scope && rest.place_of("{").is_some();
                return Definition::named(
                    last_of_path(rest.after_generics()).filter(|_| has_code),
                    Scope::Block,
                );
            }
            ("(", Swift) if place > 0 && tokens[place - 1].text.ends_with("private") => {}
            ("@", _) => {}
            _ if token.is_name() => {}
            _ => return None,
        }
    }
    None
}

/// The last name of `a.b.c`.
fn last_of_path<'s, 'a>(mut tokens: &'s [Token<'a>]) -> Option<&'s Token<'a>> {
    while tokens.text(1) == "." {
        tokens = tokens.from(2);
    }
    tokens.name_at(0)
}

/// `name(…)`, or `Receiver.name(…)` for an extension.
fn kotlin_function(tokens: &[Token]) -> Option<Definition> {
    let parameters = tokens.iter().skip(1).position(|token| token.text == "(")? + 1;
    let (name, receiver) = tokens[..parameters].split_last().filter(|(name, _)| name.kind != Kind::Sign)?;
    let owner = receiver.name_at(0).map_or("", |owner| owner.text);
    Definition::new(name.name().owned_by(owner), Scope::Block)
}
