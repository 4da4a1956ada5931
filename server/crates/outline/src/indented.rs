//! Python, Ruby, Lua and the shell, where a definition lasts as long as its lines are indented.
//!
//! Only Python requires that. For the others it is simpler than pairing each `end` with its start,
//! and one line that is misread cannot shift the rest of the file.

use crate::language::Language::{self, *};
use crate::symbol::{Name, Symbols};
use crate::tokens::{self, Kind, Token, Tokens};

pub(crate) fn scan(text: &str, language: Language, symbols: &mut Symbols) {
    let tokens = tokens::tokens(text, language);
    // The indentation of each open definition.
    let mut open: Vec<u16> = Vec::new();
    let mut last_line = 0;
    for line in tokens.chunk_by(|_, next| !next.starts_line) {
        let first = &line[0];
        let end = line[line.len() - 1].last_line as usize;
        while let Some(&indent) = open.last().filter(|&&indent| first.indent <= indent) {
            let is_aligned = first.indent == indent;
            if is_aligned && continues(first.text, language) {
                break;
            }
            let is_its_end = is_aligned && matches!(first.text, "end" | "}");
            symbols.close(if is_its_end { end } else { last_line });
            open.pop();
        }
        let name = match language {
            Python => python(line),
            Ruby => test(line).or_else(|| ruby(line)),
            Lua => test(line).or_else(|| lua(line)),
            _ => shell(line),
        };
        if let Some(name) = name {
            symbols.open(name);
            open.push(first.indent);
        }
        last_line = end;
    }
    for _ in open {
        symbols.close(last_line);
    }
}

/// Whether a line that starts with `word` belongs to the definition that it is aligned with.
fn continues(word: &str, language: Language) -> bool {
    matches!((word, language), (")" | "]", _) | ("{", Shell) | ("rescue" | "ensure" | "else", Ruby))
}

fn python(line: &[Token]) -> Option<Name> {
    let line = line.from(usize::from(line.text(0) == "async"));
    let first = line.first()?;
    match first.text {
        "def" | "class" => Some(line.name_at(1)?.name()),
        _ => (first.indent == 0 && first.is_in_capitals() && matches!(line.text(1), "=" | ":"))
            .then(|| first.name()),
    }
}

/// A block of RSpec or busted, such as `it "parses" do`.
fn test(line: &[Token]) -> Option<Name> {
    let line = line.from(if line.text(0) == "RSpec" { 2 } else { 0 });
    if !matches!(line.text(0), "describe" | "context" | "it" | "test") {
        return None;
    }
    line.place_of("do").or(line.place_of("function"))?;
    let title = line.get(1 + usize::from(line.text(1) == "("))?;
    (title.kind == Kind::Literal || title.text.starts_with(char::is_uppercase)).then(|| title.title())
}

/// The first token, and those that follow it with no blank between, up to a `(`.
fn attached<'s, 'a>(tokens: &'s [Token<'a>]) -> &'s [Token<'a>] {
    let is_part = |token: &&Token| token.is_attached && !matches!(token.text, "(" | ";" | "{");
    &tokens[..tokens.len().min(1 + tokens.iter().skip(1).take_while(is_part).count())]
}

/// The name at the end of a path such as `a.b:c`, with the rest as its owner.
fn name_in_path(path: &[Token]) -> Option<Name> {
    let line = path.first()?.line as usize;
    let Some(last) = path.iter().rposition(|token| matches!(token.text, "." | ":" | "::")) else {
        return Some(Name::new(&path.joined(), line));
    };
    let owner = path[..last].joined().replace("::", ".");
    let name = Some(path[last + 1..].joined()).filter(|name| !name.is_empty())?;
    Some(Name::new(&name, line).owned_by(if owner == "self" { "" } else { &owner }))
}

fn ruby(line: &[Token]) -> Option<Name> {
    let line = line.from(usize::from(line.text(1) == "def" && line[0].is_name()));
    match line.text(0) {
        "def" if line.get(1)?.text != ":" => name_in_path(attached(&line[1..])),
        "class" | "module" if line.name_at(1).is_some() || line.text(1) == "::" => {
            let path = attached(&line[1..]);
            name_in_path(&path[..path.place_of("<").unwrap_or(path.len())])
        }
        _ => None,
    }
}

fn lua(line: &[Token]) -> Option<Name> {
    let line = line.from(usize::from(line.text(0) == "local"));
    if line.text(0) == "function" {
        return line.name_at(1).and_then(|_| name_in_path(attached(&line[1..])));
    }
    let (target, value) = line.split_at(line.place_of("=")?);
    match target {
        _ if value.text(1) != "function" => None,
        [.., key, bracket] if bracket.text == "]" && key.kind == Kind::Literal => Some(key.name()),
        _ => target.iter().step_by(2).all(Token::is_name).then(|| name_in_path(target))?,
    }
}

fn shell(line: &[Token]) -> Option<Name> {
    let has_keyword = line.text(0) == "function";
    let line = line.from(usize::from(has_keyword));
    let name = attached(line);
    let has_brackets = line.text(name.len()) == "(" && line.text(name.len() + 1) == ")";
    let is_function = (has_keyword || has_brackets) && name.place_of("=").is_none();
    Some(Name::new(&name.joined(), line.name_at(0).filter(|_| is_function)?.line as usize))
}
