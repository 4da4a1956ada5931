//! What a statement of JavaScript or TypeScript defines. A member of an object counts as a statement.

use super::definition::{Definition, Scope};
use crate::symbol::Name;
use crate::tokens::{Kind, Token, Tokens};

const MODIFIERS: &[&str] = &[
    "export",
    "default",
    "declare",
    "abstract",
    "async",
    "static",
    "public",
    "private",
    "protected",
    "readonly",
    "override",
    "get",
    "set",
];
/// Words that stand before `(…) {…}` and name no method.
const CONTROL: &[&str] = &["if", "for", "while", "switch", "catch", "with", "function", "return", "await"];
/// Functions that take a title and the code of a test.
const TESTS: &[&str] = &["describe", "it", "test", "suite", "context"];

pub(super) fn read(statement: &[Token], scope: Scope) -> Option<Definition> {
    let tokens = without_modifiers(statement);
    let is_default = statement.text(1) == "default";
    let name =
        tokens.name_at(1).filter(|name| name.text != "extends").or(statement.get(1).filter(|_| is_default));
    match tokens.text(0) {
        "function" if tokens.text(1) == "*" => Definition::named(tokens.name_at(2), Scope::Block),
        "function" => Definition::named(name, Scope::Block),
        "class" | "interface" if name.is_some() => Definition::named(name, Scope::Type),
        "enum" if name.is_some() => Definition::named(name, Scope::Block),
        "type" if matches!(tokens.text(2), "=" | "<") && name.is_some() => {
            Definition::named(name, Scope::Type)
        }
        "namespace" | "module" if tokens.get(1).is_some_and(|next| next.kind != Kind::Sign) => {
            let name = tokens.get(1..tokens.place_of("{")?)?.joined();
            Definition::new(Name::new(name.trim_matches(['"', '\'']), tokens[1].line as usize), Scope::Module)
        }
        "const" | "let" | "var" => variable(tokens, scope),
        _ => test(tokens)
            .or_else(|| member(tokens, scope))
            .or_else(|| assignment(tokens, scope))
            .or_else(|| function_in_expression(tokens)),
    }
}

fn without_modifiers<'s, 'a>(mut tokens: &'s [Token<'a>]) -> &'s [Token<'a>] {
    while tokens.text(0) == "*"
        || tokens.text(0) == "const" && tokens.text(1) == "enum"
        || MODIFIERS.contains(&tokens.text(0)) && (tokens.name_at(1).is_some() || tokens.text(1) == "*")
    {
        tokens = &tokens[1..];
    }
    tokens
}

/// A variable that holds a function or a class, or any that stands at the top and is no import.
fn variable(tokens: &[Token], scope: Scope) -> Option<Definition> {
    let value = tokens.from(tokens.place_of("=").map_or(tokens.len(), |place| place + 1));
    let is_import = value
        .iter()
        .take(3)
        .any(|token| matches!(token.text, "require" | "import") || token.inside.text(0) == "require");
    let body = body_of(value).or((scope == Scope::Module && !is_import).then_some(Scope::Block))?;
    Definition::named(tokens.name_at(1), body)
}

/// The scope inside `value`, if that is a function or a class.
fn body_of(value: &[Token]) -> Option<Scope> {
    let value = value.from(usize::from(value.text(0) == "async")).after_generics();
    match (value.text(0), value.text(1)) {
        ("class", _) => Some(Scope::Type),
        ("function" | "useCallback", _) | (_, "=>") => Some(Scope::Block),
        ("(", ":") => value.place_of("=>").map(|_| Scope::Block),
        _ => None,
    }
}

/// A call such as `describe("title", …)` or `it.each(…)("title", …)`.
fn test(tokens: &[Token]) -> Option<Definition> {
    if !TESTS.contains(&tokens.text(0)) || !matches!(tokens.text(1), "(" | ".") {
        return None;
    }
    let arguments = &tokens.iter().rfind(|token| token.text == "(")?.inside;
    let title = arguments.first().filter(|title| title.kind == Kind::Literal)?;
    arguments.place_of("=>").or(arguments.place_of("function"))?;
    Definition::new(title.title(), Scope::Block)
}

/// A method, or a property that holds a function.
fn member(tokens: &[Token], scope: Scope) -> Option<Definition> {
    let name = tokens.first().filter(|name| name.kind != Kind::Sign)?;
    let rest = tokens.from(1 + usize::from(tokens.text(1) == "?")).after_generics();
    let is_member = match (rest.text(0), scope) {
        ("(", Scope::Type) => true,
        ("(", Scope::Block) => {
            let has_body = rest.text(1) == "{" || rest.text(1) == ":" && rest.place_of("{").is_some();
            has_body && name.is_name() && !CONTROL.contains(&name.text)
        }
        (":", Scope::Type) => body_of(rest.from(rest.place_of("=")? + 1)).is_some(),
        (":", Scope::Block) => {
            let value = &rest[1..];
            let body = value.from(value.place_of("=>").map_or(0, |place| place + 1));
            body_of(value).is_some() && matches!(body.text(0), "{" | "(" | "function" | "async")
        }
        _ => false,
    };
    Definition::named(is_member.then_some(name), Scope::Block)
}

/// A function that is assigned, as in `Parser.prototype.next = function () {…}`.
fn assignment(tokens: &[Token], scope: Scope) -> Option<Definition> {
    let (target, value) = tokens.split_at(tokens.place_of("=")?);
    let (name, path) = target.split_last()?;
    let is_path = path.chunks(2).all(|pair| pair[0].is_name() && pair.text(1) == ".");
    if !is_path || !name.is_name() || scope == Scope::List {
        return None;
    }
    let mut value = &value[1..];
    // Of `exports = module.exports = function () {…}`, the first name counts.
    while let Some(place) = value.iter().position(|token| !token.is_name() && token.text != ".")
        && value.text(place) == "="
    {
        value = &value[place + 1..];
    }
    let body = body_of(value)?;
    if name.text == "exports" && value.name_at(1).is_some() && value.text(0) != "async" {
        return Definition::named(value.name_at(1), body);
    }
    let owners = path.iter().step_by(2).map(|token| token.text);
    let owners: Vec<_> =
        owners.filter(|text| !matches!(*text, "this" | "prototype" | "module" | "exports")).collect();
    Definition::new(name.name().owned_by(&owners.join(".")), body)
}

/// A function with a name of its own, as in `return async function handler() {…}`.
fn function_in_expression(tokens: &[Token]) -> Option<Definition> {
    let rest = tokens.from(tokens.place_of("function")? + 1);
    Definition::named(rest.name_at(0).filter(|_| rest.text(1) == "("), Scope::Block)
}
