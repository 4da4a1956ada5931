//! Languages whose blocks stand in braces. Each has a reader that says what one statement defines.

mod c_family;
mod definition;
mod go;
mod javascript;
mod keywords;
mod rust;
mod statements;

use definition::{Definition, Scope};

use crate::language::Language;
use crate::symbol::Symbols;
use crate::tokens::{self, Kind, Token};

pub(crate) fn scan(text: &str, language: Language, symbols: &mut Symbols) {
    walk(&tokens::nested(tokens::tokens(text, language)), Scope::Module, language, symbols);
}

fn walk(mut tokens: &[Token], scope: Scope, language: Language, symbols: &mut Symbols) {
    while !tokens.is_empty() {
        let (statement, rest) = tokens.split_at(statements::length_of_first(tokens, language));
        tokens = rest;
        let Definition { name, body } =
            read(statements::without_attributes(statement, language), scope, language)
                .unwrap_or(Definition { name: None, body: Scope::Block });
        let name_line = name.as_ref().map(|name| name.line);
        if let Some(name) = name {
            symbols.open(name);
        }
        for bracket in statement.iter().filter(|token| !token.inside.is_empty()) {
            // What stands above the name, such as a decorator's arguments, is no part of the symbol.
            if name_line.is_some_and(|line| (bracket.line as usize) < line) {
                continue;
            }
            let is_body = bracket.text == "{" || language == Language::Go && name_line.is_none();
            walk(&bracket.inside, if is_body { body } else { Scope::List }, language, symbols);
        }
        if let (Some(_), Some(last)) = (name_line, statement.last()) {
            symbols.close(last.last_line as usize);
        }
    }
}

fn read(statement: &[Token], scope: Scope, language: Language) -> Option<Definition> {
    match language {
        _ if statement.first()?.kind == Kind::Macro => Definition::named(statement.first(), Scope::Block),
        Language::Rust => rust::read(statement, scope),
        Language::Go => go::read(statement, scope),
        Language::JavaScript => javascript::read(statement, scope),
        Language::Kotlin | Language::Swift | Language::Php => keywords::read(statement, scope, language),
        _ => c_family::read(statement, scope, language),
    }
}
