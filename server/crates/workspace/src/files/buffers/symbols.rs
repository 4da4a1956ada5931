//! What a language server is asked about a symbol, and what it answers.

use std::path::PathBuf;

use pillion_text::{Columns, Position, Rope, Span};

pub struct SymbolRequest {
    pub question: SymbolQuestion,
    /// Files that matter to the answer and are not open in the editor, with their texts.
    pub closed: Vec<(PathBuf, Rope)>,
}

pub enum SymbolQuestion {
    /// About the symbol that starts at `offset` in `text`, which is the file as the servers have it.
    At { path: PathBuf, text: Rope, offset: usize, topic: SymbolTopic },
    /// For the symbols of the whole workspace whose names match.
    Search(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum SymbolTopic {
    Definition,
    References,
    Hover,
    /// Holds the new name.
    Rename(String),
}

#[derive(Default)]
pub struct SymbolAnswers {
    /// One for each server that was asked.
    pub answers: Vec<SymbolAnswer>,
    /// A server is still starting or indexing.
    pub is_busy: bool,
}

#[derive(Default)]
pub struct SymbolAnswer {
    pub places: Vec<SymbolPlace>,
    /// How many places are in something other than a local file, such as an archive.
    pub foreign_places: usize,
    /// The Markdown of a hover.
    pub text: String,
    /// The rename would also create, move or delete a file.
    pub changes_files: bool,
    pub error: Option<String>,
}

impl SymbolAnswer {
    pub fn is_empty(&self) -> bool {
        self.places.is_empty() && self.foreign_places == 0 && self.text.is_empty() && !self.changes_files
    }
}

pub struct SymbolPlace {
    pub path: PathBuf,
    pub start: Position,
    pub end: Position,
    pub columns: Columns,
    /// For a rename, the text that replaces the place. For a search, the name of the symbol.
    pub text: String,
}

impl SymbolPlace {
    /// `None` if the place does not lie in this text.
    pub fn span_in(&self, text: &Rope) -> Option<Span> {
        let start = self.start.offset(text, self.columns)?;
        // Servers end an edit of a whole file at the start of a line that it does not have.
        let end = self.end.offset(text, self.columns).unwrap_or(text.len_bytes());
        (start <= end).then(|| Span::new(start, end))
    }
}
