//! A word, a string, a sign or a pair of brackets, and where it stands.

use crate::symbol::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Word,
    /// A string or a regular expression, with its quotes.
    Literal,
    Sign,
    /// A whole `#define` of C that takes arguments. The token's text is the macro's name.
    Macro,
}

#[derive(Debug)]
pub(crate) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub line: u32,
    /// The line on which it ends. Once brackets are nested, an opening one ends with its partner.
    pub last_line: u32,
    /// The width of the blanks that its line starts with.
    pub indent: u16,
    pub starts_line: bool,
    /// Whether it follows the token before it with no blank between.
    pub is_attached: bool,
    /// What stands between an opening bracket and its partner, once brackets are nested.
    pub inside: Box<[Token<'a>]>,
}

impl Token<'_> {
    /// Whether this is a word that is no number.
    pub fn is_name(&self) -> bool {
        self.kind == Kind::Word && !self.text.starts_with(|letter: char| letter.is_ascii_digit())
    }

    /// Whether this is a name in capitals, as those of macros and constants are.
    pub fn is_in_capitals(&self) -> bool {
        self.is_name() && self.text.len() > 1 && !self.text.contains(char::is_lowercase)
    }

    pub fn name(&self) -> Name {
        Name::new(self.unquoted(), self.line as usize)
    }

    pub fn title(&self) -> Name {
        Name::title(self.unquoted(), self.line as usize)
    }

    pub fn unquoted(&self) -> &str {
        let inner = |quote| self.text.strip_prefix(quote)?.strip_suffix(quote);
        ['"', '\'', '`'].into_iter().find_map(inner).unwrap_or(self.text)
    }
}

/// Ways to look at a run of tokens that do not fail at its end.
pub(crate) trait Tokens<'a> {
    /// The text of the token at `place`, or "" past the end.
    fn text(&self, place: usize) -> &'a str;
    /// The token at `place`, if it is a name.
    fn name_at(&self, place: usize) -> Option<&Token<'a>>;
    /// The place of the first token with this text.
    fn place_of(&self, text: &str) -> Option<usize>;
    /// The tokens from `place` on.
    fn from(&self, place: usize) -> &[Token<'a>];
    /// The tokens after the `<…>` that these start with, or all if they start with none.
    fn after_generics(&self) -> &[Token<'a>];
    /// The texts of all tokens, with no blanks between.
    fn joined(&self) -> String;
}

impl<'a> Tokens<'a> for [Token<'a>] {
    fn text(&self, place: usize) -> &'a str {
        self.get(place).map_or("", |token| token.text)
    }

    fn name_at(&self, place: usize) -> Option<&Token<'a>> {
        self.get(place).filter(|token| token.is_name())
    }

    fn place_of(&self, text: &str) -> Option<usize> {
        self.iter().position(|token| token.text == text)
    }

    fn from(&self, place: usize) -> &[Token<'a>] {
        self.get(place..).unwrap_or_default()
    }

    fn after_generics(&self) -> &[Token<'a>] {
        if self.text(0) != "<" {
            return self;
        }
        let mut depth = 0;
        let end = self.iter().position(|token| {
            depth += i32::from(token.text == "<") - i32::from(token.text == ">");
            depth == 0
        });
        self.from(end.map_or(self.len(), |end| end + 1))
    }

    fn joined(&self) -> String {
        self.iter().map(|token| token.text).collect()
    }
}
