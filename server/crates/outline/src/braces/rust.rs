//! What a statement of Rust defines.

use super::definition::{Definition, Scope};
use crate::tokens::{Kind, Token, Tokens};

pub(super) fn read(statement: &[Token], scope: Scope) -> Option<Definition> {
    let tokens = without_modifiers(statement);
    match tokens.text(0) {
        // A raw identifier, as in `fn r#match`.
        "fn" if tokens.text(2) == "#" => Definition::named(tokens.name_at(3), Scope::Block),
        "fn" | "struct" | "enum" | "union" | "type" => Definition::named(tokens.name_at(1), Scope::Block),
        "trait" => Definition::named(tokens.name_at(1), Scope::Type),
        "mod" => Definition::named(tokens.name_at(1), Scope::Module),
        "macro_rules" => Definition::named(tokens.name_at(2), Scope::Block),
        "const" | "static" if matches!(scope, Scope::Module | Scope::Type) => {
            let name = tokens.name_at(1 + usize::from(matches!(tokens.text(1), "mut" | "ref")));
            Definition::named(name.filter(|name| name.text != "_"), Scope::Block)
        }
        "impl" if tokens.last()?.text == "{" => Definition::named(implemented(&tokens[1..]), Scope::Type),
        // Items also stand in `extern "C" {…}` and in the braces of a macro.
        "{" => Definition::group(scope),
        _ if tokens.text(tokens.len().checked_sub(2)?) == "!" => Definition::group(scope),
        _ => None,
    }
}

fn without_modifiers<'s, 'a>(mut tokens: &'s [Token<'a>]) -> &'s [Token<'a>] {
    loop {
        tokens = match (tokens.text(0), tokens.text(1)) {
            ("pub", "(") => tokens.from(2),
            ("extern", _) if tokens.get(1).is_some_and(|next| next.kind == Kind::Literal) => tokens.from(2),
            ("pub" | "async" | "unsafe" | "safe" | "default" | "extern" | "auto", _)
            | ("const", "fn" | "unsafe" | "async" | "extern") => tokens.from(1),
            _ => return tokens,
        };
    }
}

/// The name of the type that an `impl` is for. `header` is what follows that word.
fn implemented<'s, 'a>(header: &'s [Token<'a>]) -> Option<&'s Token<'a>> {
    let mut tokens = header.after_generics();
    let mut name = None;
    while let Some(token) = tokens.first().filter(|token| !matches!(token.text, "where" | "{" | "+")) {
        if token.text == "'" {
            tokens = tokens.from(2);
            continue;
        }
        if token.is_name() && !matches!(token.text, "for" | "mut" | "dyn" | "const") {
            name = Some(token);
        } else if matches!(token.text, "[" | "(") {
            name = token.inside.iter().find(|inner| inner.is_name()).or(name);
        }
        tokens = tokens[1..].after_generics();
    }
    name
}
