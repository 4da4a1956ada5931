//! What a statement of Go defines.

use super::definition::{Definition, Scope};
use crate::tokens::{Token, Tokens};

pub(super) fn read(tokens: &[Token], scope: Scope) -> Option<Definition> {
    let body_of_type = if tokens.place_of("interface").is_some() { Scope::Type } else { Scope::Block };
    match (tokens.text(0), tokens.text(1), scope) {
        ("func", "(", Scope::Module) => {
            let receiver = tokens[1].inside.iter().rfind(|token| token.is_name())?;
            Definition::new(tokens.name_at(2)?.name().owned_by(receiver.text), Scope::Block)
        }
        ("func", _, Scope::Module) => Definition::named(tokens.name_at(1), Scope::Block),
        // In `type (…)`, each statement starts with the name that it defines.
        ("type" | "var" | "const", "(", Scope::Module) => Definition::group(Scope::Module),
        ("type", _, _) => Definition::named(tokens.name_at(1), body_of_type),
        ("var" | "const", _, Scope::Module) => {
            Definition::named(tokens.name_at(1).filter(|name| name.text != "_"), Scope::Block)
        }
        ("package" | "import" | "_", _, _) => None,
        (_, _, Scope::Module) => Definition::named(tokens.name_at(0), body_of_type),
        (_, "(", Scope::Type) => Definition::named(tokens.name_at(0), Scope::Block),
        _ => None,
    }
}
