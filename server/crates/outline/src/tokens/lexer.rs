//! The one pass over a text that makes its tokens.

use super::literals::{self, Ending};
use super::token::{Kind, Token};
use crate::language::Language::{self, *};

const TAB_WIDTH: u16 = 8;

/// The tokens of `text`, with no comments, and with brackets as plain signs.
pub(crate) fn tokens(text: &str, language: Language) -> Vec<Token<'_>> {
    let mut lexer = Lexer {
        text,
        language,
        tokens: Vec::new(),
        at: 0,
        line: 0,
        indent: indent_of(text.as_bytes()),
        token_end: 0,
        plain_until: 0,
        here_word: None,
        open_braces: 0,
        conditions: Vec::new(),
    };
    if language == Php {
        lexer.skip(literals::through(text.as_bytes(), 0, b"<?"));
    }
    while lexer.at < text.len() {
        lexer.step();
    }
    lexer.tokens
}

fn indent_of(line: &[u8]) -> u16 {
    let blanks = line.iter().take_while(|byte| matches!(byte, b' ' | b'\t'));
    blanks.fold(0, |width: u16, &byte| width.saturating_add(if byte == b'\t' { TAB_WIDTH } else { 1 }))
}

/// An `#if` of C that has not ended.
struct Condition {
    /// How many braces were open before it.
    open_braces: isize,
    /// Whether the branch that is being read is dropped.
    is_dropped: bool,
    /// Whether it starts with `#if 0`, and that branch is being read.
    is_never_true: bool,
}

struct Lexer<'a> {
    text: &'a str,
    language: Language,
    tokens: Vec<Token<'a>>,
    at: usize,
    line: u32,
    indent: u16,
    /// Where the last token ended.
    token_end: usize,
    /// Quotes are plain signs up to here, after one that was never closed. So no stretch is searched twice.
    plain_until: usize,
    /// The word that ends the here-document which starts on the next line.
    here_word: Option<&'a [u8]>,
    open_braces: isize,
    conditions: Vec<Condition>,
}

impl<'a> Lexer<'a> {
    fn step(&mut self) {
        let bytes = self.text.as_bytes();
        let rest = &bytes[self.at..];
        let before = self.at.checked_sub(1).map_or(b'\n', |place| bytes[place]);
        if rest[0] == b'\n'
            && let Some(word) = self.here_word.take()
        {
            self.push(Kind::Literal, literals::here_text(rest, word));
        } else if rest[0].is_ascii_whitespace() {
            self.skip(1);
        } else if let Some(length) = literals::comment(rest, self.language, before) {
            self.skip(length);
        } else if self.language == C && rest[0] == b'#' && self.starts_line() {
            self.directive(rest);
        } else if let Some(length) = self.literal(rest, before) {
            self.push(Kind::Literal, length);
        } else if self.is_in_word(rest[0]) {
            self.push(Kind::Word, rest.iter().take_while(|&&byte| self.is_in_word(byte)).count());
        } else {
            let length = match (self.language, rest) {
                (Shell, [b'<', b'<', b'<', ..]) => 3,
                (Shell, [b'\\', _, ..]) | (Ruby, [b'$', b'\'' | b'"' | b'`', ..]) => 2,
                (_, [b'=' | b'-', b'>', ..] | [b':', b':', ..] | [b'=', b'=', ..]) => 2,
                _ => 1,
            };
            self.push(Kind::Sign, length);
        }
    }

    fn is_in_word(&self, byte: u8) -> bool {
        match byte {
            b'$' => matches!(self.language, JavaScript | Java | Php),
            b'#' => self.language == JavaScript,
            b'-' => matches!(self.language, Shell | Toml),
            _ => byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii(),
        }
    }

    /// The length of the string or the regular expression that starts here.
    fn literal(&mut self, rest: &'a [u8], before: u8) -> Option<usize> {
        if let Some((length, word)) = literals::here_document(rest, self.language) {
            self.here_word = Some(word);
            return Some(length);
        }
        if let Some(length) = literals::raw_string(rest, self.language) {
            return Some(length);
        }
        // An apostrophe stands in the words of JSX, and between the digits of a number in C++.
        let is_apostrophe = rest[0] == b'\''
            && match self.language {
                JavaScript => before.is_ascii_alphabetic() && !self.expects_value(),
                C => {
                    self.token_end == self.at
                        && self.tokens.last().is_some_and(|last| last.kind == Kind::Word && !last.is_name())
                }
                _ => false,
            };
        if is_apostrophe || self.at < self.plain_until {
            return None;
        }
        let ending = if rest[0] == b'/' && matches!(self.language, JavaScript | Ruby) && self.expects_value()
        {
            literals::regular_expression(rest)
        } else {
            literals::string(rest, self.language)?
        };
        match ending {
            Ending::Closed(length) => Some(length),
            Ending::Unclosed(length) => {
                self.plain_until = self.at + length;
                None
            }
        }
    }

    /// Whether a value may start here, so that a slash is no division.
    fn expects_value(&self) -> bool {
        self.tokens.last().is_none_or(|last| match last.kind {
            Kind::Sign => !matches!(last.text, ")" | "]" | "}" | "<" | ">" | "/"),
            _ => matches!(
                last.text,
                "return" | "case" | "typeof" | "when" | "if" | "unless" | "and" | "or" | "in"
            ),
        })
    }

    /// Reads a line of C's preprocessor. Of two branches that each open a brace, only the first counts.
    fn directive(&mut self, rest: &[u8]) {
        let mut length = 0;
        while length < rest.len() && rest[length] != b'\n' {
            length += match &rest[length..] {
                [b'\\', b'\r', b'\n', ..] => 3,
                [b'\\', b'\n', ..] => 2,
                comment @ [b'/', b'*', ..] if rest[length - 1].is_ascii_whitespace() => {
                    literals::through(comment, 2, b"*/")
                }
                _ => 1,
            };
        }
        let text = self.text;
        let mut words = text[self.at + 1..self.at + length].split_ascii_whitespace();
        let is_dropped = self.is_dropped();
        match (words.next().unwrap_or_default(), words.next().unwrap_or_default()) {
            ("define", word) if !is_dropped && let Some((name, _)) = word.split_once('(') => {
                self.push(Kind::Macro, length);
                if let Some(token) = self.tokens.last_mut() {
                    token.text = name;
                }
                return;
            }
            (word, value) if word.starts_with("if") => {
                let is_never_true = value == "0" && !is_dropped;
                let is_dropped = is_dropped || is_never_true;
                self.conditions.push(Condition { open_braces: self.open_braces, is_dropped, is_never_true });
            }
            (word, _) if word.starts_with("el") => {
                if let Some(condition) = self.conditions.last_mut() {
                    condition.is_dropped &= !std::mem::take(&mut condition.is_never_true);
                    condition.is_dropped |= condition.open_braces != self.open_braces;
                }
            }
            (word, _) if word.starts_with("endif") => drop(self.conditions.pop()),
            _ => {}
        }
        self.skip(length);
    }

    fn is_dropped(&self) -> bool {
        self.conditions.last().is_some_and(|condition| condition.is_dropped)
    }

    fn starts_line(&self) -> bool {
        self.tokens.last().is_none_or(|last| last.last_line < self.line)
    }

    fn push(&mut self, kind: Kind, length: usize) {
        let start = self.at;
        let mut token = Token {
            kind,
            text: "",
            line: self.line,
            last_line: self.line,
            indent: self.indent,
            starts_line: self.starts_line(),
            is_attached: self.token_end == start,
            inside: Box::default(),
        };
        self.skip(length);
        if self.is_dropped() {
            return;
        }
        token.text = &self.text[start..self.at];
        token.last_line = self.line - u32::from(token.text.ends_with('\n'));
        self.open_braces += isize::from(token.text == "{") - isize::from(token.text == "}");
        self.token_end = self.at;
        self.tokens.push(token);
    }

    /// Moves on by `length` bytes, or a little further to the start of a character.
    fn skip(&mut self, length: usize) {
        let bytes = self.text.as_bytes();
        let end = self.text.ceil_char_boundary(self.at + length);
        for place in self.at..end {
            if bytes[place] == b'\n' {
                self.line += 1;
                self.indent = indent_of(&bytes[place + 1..]);
            }
        }
        self.at = end;
    }
}
