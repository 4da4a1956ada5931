//! What a statement of C, C++, Java or C# defines. In these, no keyword marks a function.

use super::definition::{Definition, Scope};
use crate::language::Language::{self, *};
use crate::symbol::Name;
use crate::tokens::{Kind, Token, Tokens};

/// Words that start a statement which defines no function.
const CONTROL: &[&str] = &[
    "if",
    "else",
    "for",
    "foreach",
    "while",
    "do",
    "switch",
    "case",
    "try",
    "catch",
    "return",
    "throw",
    "using",
    "lock",
    "fixed",
    "await",
    "yield",
    "friend",
    "static_assert",
    "import",
    "package",
];
/// Words that stand before `(…)` in a declaration, and are not its name.
const NO_NAMES: &[&str] = &[
    "__attribute__",
    "__declspec",
    "alignas",
    "decltype",
    "noexcept",
    "sizeof",
    "typeof",
    "requires",
    "void",
    "int",
    "char",
    "public",
    "private",
    "protected",
    "internal",
    "static",
    "async",
    "synchronized",
];

pub(super) fn read(tokens: &[Token], scope: Scope, language: Language) -> Option<Definition> {
    if tokens.text(0) == "using" && tokens.text(2) == "=" && language == C {
        return Definition::named(tokens.name_at(1), Scope::Block);
    }
    // In Java, a constant of an enum may have a body.
    if language == Java && scope == Scope::Type && tokens.text(1) == "{" && tokens[0].is_in_capitals() {
        return Definition::named(tokens.first(), Scope::Type);
    }
    if CONTROL.contains(&tokens.text(0)) || scope == Scope::List {
        return None;
    }
    if tokens.text(0) == "extern" && tokens.get(1)?.kind == Kind::Literal && tokens.text(2) == "{" {
        return Definition::group(scope);
    }
    if language == C && tokens.iter().take(3).any(|token| token.text == "typedef") {
        // The name stands below the body, which must still count as inside the symbol.
        let name = name_of_typedef(tokens)?;
        let line = if tokens.place_of("{").is_some() { tokens[0].line } else { name.line };
        return Definition::new(Name::new(name.text, line as usize), Scope::Type);
    }
    let header = &tokens[..header_length(tokens)];
    let after = tokens.text(header.len());
    if language != C {
        return type_of(header, language).or_else(|| function(header, after, scope, language));
    }
    function(header, after, scope, language).or_else(|| type_of(header, language).filter(|_| after == "{"))
}

/// How many tokens stand before the body, the value or the semicolon.
fn header_length(tokens: &[Token]) -> usize {
    let mut in_operator = false;
    let end = tokens.iter().position(|token| {
        in_operator = token.text == "operator" || in_operator && token.text != "(";
        matches!(token.text, "{" | ";" | "=>") || token.text == "=" && !in_operator
    });
    end.unwrap_or(tokens.len())
}

fn name_of_typedef<'s, 'a>(tokens: &'s [Token<'a>]) -> Option<&'s Token<'a>> {
    let pointer =
        tokens.iter().find(|token| token.text == "(" && token.inside.iter().take(2).any(|t| t.text == "*"));
    let is_function = tokens.iter().filter(|token| token.text == "(").count() > 1;
    let names = pointer.filter(|_| is_function).map_or(tokens, |pointer| &pointer.inside);
    names.iter().rfind(|token| token.is_name() && !NO_NAMES.contains(&token.text))
}

/// A class, a struct, an enum or a namespace.
fn type_of(header: &[Token], language: Language) -> Option<Definition> {
    let is_keyword = |token: &Token| match token.text {
        "class" | "enum" => true,
        "struct" | "namespace" => language != Java,
        "union" => language == C,
        "interface" | "record" => language != C,
        _ => false,
    };
    let keyword = header.iter().position(is_keyword)?;
    let before = &header[..keyword];
    if language != C && before.iter().any(|token| matches!(token.text, "." | "where" | "<")) {
        return None;
    }
    let rest = header.from(keyword + 1 + usize::from(matches!(header.text(keyword + 1), "class" | "struct")));
    if header[keyword].text == "namespace" {
        // A namespace holds most of its file, and would only lengthen every name.
        return Definition::group(Scope::Module);
    }
    if language != C {
        return Definition::named(rest.name_at(0), Scope::Type);
    }
    // Macros may stand before the name, as in `class EXPORT Parser final : Base`.
    // The body of `struct Outer<T>::Inner` is that of `Inner`.
    let path = rest.iter().take_while(|token| token.text != ":").count();
    let is_nested = path >= 2 && rest.text(path - 2) == "::";
    let names = rest
        .from(if is_nested { path - 1 } else { 0 })
        .iter()
        .take_while(|token| !matches!(token.text, ":" | "<" | "final"));
    let name = names.filter(|token| token.is_name()).last();
    Some(Definition { name: name.map(Token::name), body: Scope::Type })
}

/// A function, a method or a property. `after` is the text of the token that follows the header.
fn function(header: &[Token], after: &str, scope: Scope, language: Language) -> Option<Definition> {
    let has_body = after == "{" || after == "=>" && language == CSharp;
    if scope == Scope::Block && (language == C || after != "{") {
        return None;
    }
    if let Some(place) = header.place_of("operator").filter(|_| language != Java) {
        let sign = header.from(place + 1);
        let sign =
            sign[..sign.iter().skip(1).position(|token| token.text == "(")? + 1].joined().replace('(', "()");
        let gap = if sign.starts_with(char::is_alphabetic) { " " } else { "" };
        let name =
            Name::new(&format!("operator{gap}{}", sign.replace('[', "[]")), header[place].line as usize);
        return Definition::new(name.owned_by(owner(&header[..place])), Scope::Block);
    }
    let Some((place, parameters)) = place_of_name(header) else {
        let is_property = language == CSharp && scope == Scope::Type && has_body && header.len() > 1;
        return Definition::named(
            header.iter().rfind(|token| token.is_name()).filter(|_| is_property),
            Scope::Block,
        );
    };
    let token = &header[place];
    let before = &header[..place];
    let is_call = match before.last().map(|token| token.text) {
        Some("new") => true,
        Some("." | "," | "->" | ":" | "?") => language != CSharp || scope != Scope::Type,
        Some(_) => false,
        // With no type before it, it is a constructor, a macro or a constant of an enum.
        None => scope == Scope::Block || !has_body && (scope == Scope::Module || token.is_in_capitals()),
    };
    // In `class EXPORT(x) Parser {`, the brackets are a macro's.
    let is_type = matches!(before.last().map(|token| token.text), Some("class" | "struct"));
    let has_values =
        header[parameters].inside.first().is_some_and(|first| first.kind != Kind::Sign && !first.is_name());
    let is_pointer = matches!(header[parameters].inside.text(0), "*" | "&");
    if is_call || is_type || is_pointer || has_values && !has_body {
        return None;
    }
    if before.is_empty() && token.is_in_capitals() && language == C && scope == Scope::Module {
        let call = format!("{}({})", token.text, header[parameters].inside.joined().replace(',', ", "));
        return Definition::new(Name::new(&call, token.line as usize), Scope::Block);
    }
    let name = match before.split_last() {
        Some((last, before)) if last.text == "~" => {
            Name::new(&format!("~{}", token.text), token.line as usize).owned_by(owner(before))
        }
        _ => token.name().owned_by(owner(before)),
    };
    Definition::new(name, Scope::Block)
}

/// The places of a function's name and of its parameters. A name in capitals counts only if no other follows.
fn place_of_name(header: &[Token]) -> Option<(usize, usize)> {
    let mut found = None;
    let mut place = 0;
    while place < header.len() && !(found.is_some() && header[place].text == ":") {
        let token = &header[place];
        let next = header.len() - header[place + 1..].after_generics().len();
        let is_annotation = place > 0 && header[place - 1].text == "@";
        if token.is_name() && header.text(next) == "(" && !is_annotation && !NO_NAMES.contains(&token.text) {
            if !token.is_in_capitals() {
                return Some((place, next));
            }
            found = found.or(Some((place, next)));
        }
        place = next;
    }
    found
}

/// The class in `Class::` or `Class<T>::`, if `before` ends with that.
fn owner<'a>(before: &[Token<'a>]) -> &'a str {
    match before {
        [path @ .., last, colons] if colons.text == "::" && last.text == ">" => {
            let generics = path.iter().rposition(|token| token.text == "<");
            generics.and_then(|place| place.checked_sub(1)).map_or("", |place| path[place].text)
        }
        [.., last, colons] if colons.text == "::" && last.is_name() => last.text,
        _ => "",
    }
}
