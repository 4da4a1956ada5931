//! What a language's reader says of a statement.

use crate::symbol::Name;
use crate::tokens::Token;

/// What kind of place a statement stands in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    /// The top of a file, or a module or namespace.
    Module,
    /// The body of a class, an interface or the like.
    Type,
    /// Any other braces, such as a function's body.
    Block,
    /// Round or square brackets.
    List,
}

pub(super) struct Definition {
    /// None for a statement that only groups others, as `extern "C" {…}` does.
    pub name: Option<Name>,
    /// The scope of the statements in its body.
    pub body: Scope,
}

impl Definition {
    pub fn new(name: Name, body: Scope) -> Option<Definition> {
        Some(Definition { name: Some(name), body })
    }

    /// The definition that `token` names, if it is there.
    pub fn named(token: Option<&Token>, body: Scope) -> Option<Definition> {
        Definition::new(token?.name(), body)
    }

    pub fn group(body: Scope) -> Option<Definition> {
        Some(Definition { name: None, body })
    }
}
