//! A symbol, and the list that a scan adds them to.

use std::ops::Range;

/// A name is cut after this many bytes.
const MAX_NAME_BYTES: usize = 120;
/// Symbols that are nested deeper are left out, which bounds the length of a qualified name.
const MAX_DEPTH: usize = 12;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    pub name: String,
    /// The name after those of its parents, as `Parser.next`. Headings and tests' titles are joined by ` > `.
    pub qualified_name: String,
    /// How many symbols of the outline hold this one.
    pub depth: usize,
    /// Its lines, counted from 0. The first is the one with the name.
    pub lines: Range<usize>,
}

/// What a definition is called.
pub(crate) struct Name {
    pub text: String,
    /// The type or table that the definition names as its owner, as a method in Go does.
    pub owner: Option<String>,
    /// Whether the name is prose, as a heading is.
    pub is_title: bool,
    pub line: usize,
}

impl Name {
    pub fn new(text: &str, line: usize) -> Name {
        Name { text: shortened(text), owner: None, is_title: false, line }
    }

    pub fn title(text: &str, line: usize) -> Name {
        Name { is_title: true, ..Name::new(text, line) }
    }

    pub fn owned_by(self, owner: &str) -> Name {
        Name { owner: (!owner.is_empty()).then(|| shortened(owner)), ..self }
    }
}

/// The first line of `text`, cut to the length of a name.
fn shortened(text: &str) -> String {
    let line = text.lines().next().unwrap_or_default();
    if line.len() <= MAX_NAME_BYTES {
        return line.to_owned();
    }
    let start = &line[..line.floor_char_boundary(MAX_NAME_BYTES)];
    format!("{}…", start.rsplit_once(' ').map_or(start, |(words, _)| words))
}

/// The symbols found so far. Each `open` is followed by its children and then by one `close`.
#[derive(Default)]
pub(crate) struct Symbols {
    all: Vec<Symbol>,
    /// The places in `all` of the open symbols, outermost first. None stands for one that was left out.
    open: Vec<Option<usize>>,
    /// For each open symbol, whether its name is a title.
    open_titles: Vec<bool>,
}

impl Symbols {
    pub fn open(&mut self, name: Name) {
        let depth = self.open.len();
        let in_title = self.open_titles.last() == Some(&true);
        self.open_titles.push(name.is_title);
        if depth >= MAX_DEPTH {
            self.open.push(None);
            return;
        }
        let mut qualified_name = String::new();
        if let Some(Some(parent)) = self.open.last() {
            qualified_name.push_str(&self.all[*parent].qualified_name);
            qualified_name.push_str(if name.is_title || in_title { " > " } else { "." });
        }
        if let Some(owner) = &name.owner {
            qualified_name.push_str(owner);
            qualified_name.push('.');
        }
        qualified_name.push_str(&name.text);
        self.open.push(Some(self.all.len()));
        self.all.push(Symbol { name: name.text, qualified_name, depth, lines: name.line..name.line + 1 });
    }

    /// Ends the innermost open symbol with `last_line`.
    pub fn close(&mut self, last_line: usize) {
        self.open_titles.pop();
        if let Some(Some(place)) = self.open.pop() {
            let lines = &mut self.all[place].lines;
            lines.end = lines.end.max(last_line + 1);
        }
    }

    pub fn into_vec(self) -> Vec<Symbol> {
        self.all
    }
}
