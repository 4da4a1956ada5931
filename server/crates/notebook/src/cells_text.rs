//! The text of cells: a header line for each cell, and then its source.

use pillion_text::{lines, one_line};

use crate::error::NotebookError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Code,
    Markdown,
    Raw,
}

impl Kind {
    pub fn named(name: &str) -> Option<Self> {
        [Self::Code, Self::Markdown, Self::Raw].into_iter().find(|kind| kind.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Code => "code",
            Self::Markdown => "markdown",
            Self::Raw => "raw",
        }
    }
}

/// A cell as the text has it.
pub(crate) struct TextCell {
    /// The number in its header, counted from 1. After an edit it may be missing, repeated or out of date.
    pub number: Option<usize>,
    pub kind: Kind,
    /// Its source, in which every line ends with LF alone.
    pub source: String,
}

impl TextCell {
    pub fn new(number: usize, kind: Kind, source: &str) -> Self {
        let source: Vec<_> = source.split('\n').map(|line| line.trim_end_matches('\r')).collect();
        Self { number: Some(number), kind, source: source.join("\n") }
    }

    /// The header and the source. A source that ends with a newline shows an empty line at its end.
    pub fn text(&self) -> String {
        let mut text = String::from("# %%");
        text.extend(self.number.map(|number| format!(" cell {number}")));
        text.extend((self.kind != Kind::Code).then(|| format!(" [{}]", self.kind.name())));
        text.push('\n');
        for line in self.source.split('\n').filter(|_| !self.source.is_empty()) {
            text.extend([if looks_like_header(line) { "\\" } else { "" }, line, "\n"]);
        }
        text
    }
}

/// The cells of a text. What stands before the first header is a code cell, unless it is blank.
pub(crate) fn parse(text: &str) -> Result<Vec<TextCell>, NotebookError> {
    let mut cells = vec![TextCell { number: None, kind: Kind::Code, source: String::new() }];
    for line in lines(text).map(|line| line.trim_end_matches(['\r', '\n'])) {
        if let Some(words) = after_marker(line) {
            cells.push(header(words).ok_or_else(|| NotebookError::Header(one_line(line, 80)))?);
        } else if let Some(cell) = cells.last_mut() {
            cell.source.extend([if looks_like_header(line) { &line[1..] } else { line }, "\n"]);
        }
    }
    for cell in &mut cells {
        cell.source.pop();
    }
    if cells[0].source.trim().is_empty() {
        cells.remove(0);
    }
    Ok(cells)
}

/// What follows `# %%` in a header. A magic that is commented out, such as `# %%time`, is no header.
fn after_marker(line: &str) -> Option<&str> {
    let rest = line.strip_prefix("# %%").or(line.strip_prefix("#%%"))?;
    (rest.is_empty() || rest.starts_with([' ', '\t', '['])).then_some(rest)
}

/// Whether a line is a header with any number of backslashes before it. In the text, such a source line has one more.
fn looks_like_header(line: &str) -> bool {
    after_marker(line.trim_start_matches('\\')).is_some()
}

/// The empty cell that a header's words start. None if they hold other words, such as a title, which would be lost.
fn header(words: &str) -> Option<TextCell> {
    let mut cell = TextCell { number: None, kind: Kind::Code, source: String::new() };
    let words = words.to_lowercase();
    for word in words.split(|c: char| c.is_whitespace() || "[]():".contains(c)) {
        match word {
            "" | "cell" | "new" | "python" => {}
            "md" => cell.kind = Kind::Markdown,
            // A cell that was put between two others is often numbered `3b` or `3.5`, which is no cell's number.
            _ if word.starts_with(|c: char| c.is_ascii_digit()) => cell.number = word.parse().ok(),
            _ => cell.kind = Kind::named(word)?,
        }
    }
    Some(cell)
}
