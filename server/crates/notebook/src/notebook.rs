//! A whole notebook: from its JSON to the text of its cells, and back.

use std::collections::HashSet;
use std::path::Path;

use pillion_text::{lines, stable_hash};

use crate::cell::{Cell, new_cell};
use crate::cells_text::{self, TextCell};
use crate::error::NotebookError;
use crate::json::{Object, items, replaced, with_items};
use crate::style::{CELLS_DEPTH, Style};
use crate::{matching, outputs};

/// From nbformat 4.5 on, every cell has an id. Before that, none may.
const FIRST_MINOR_VERSION_WITH_IDS: u64 = 5;

const EMPTY_NOTEBOOK: &str = r#"{
 "cells": [],
 "metadata": {
  "kernelspec": {
   "display_name": "Python 3",
   "language": "python",
   "name": "python3"
  },
  "language_info": {
   "name": "python"
  }
 },
 "nbformat": 4,
 "nbformat_minor": 5
}
"#;

pub fn is_notebook(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("ipynb"))
}

/// The JSON of a new Python notebook with the cells of `text`. Blank lines at a cell's end only part it from the next,
/// and are dropped.
pub fn new_notebook(text: &str) -> Result<String, NotebookError> {
    if is_json(text) {
        return checked(text);
    }
    let mut cells = cells_text::parse(text)?;
    for cell in &mut cells {
        cell.source.truncate(cell.source.trim_end_matches('\n').len());
    }
    Notebook::parse(EMPTY_NOTEBOOK)?.with_cells(&cells)
}

/// What one cell has printed or shown.
#[derive(Debug, PartialEq, Eq)]
pub struct CellOutput {
    /// The index, from 0, of the cell's last line in the text of cells.
    pub after_line: usize,
    /// A few lines, with no newline after the last.
    pub text: String,
}

/// A notebook in nbformat 4, which borrows its file's text.
pub struct Notebook<'a> {
    json: &'a str,
    /// The slice of `json` that is the list of cells.
    cells_json: &'a str,
    cells: Vec<Cell<'a>>,
    has_ids: bool,
    style: Style,
}

impl<'a> Notebook<'a> {
    /// An empty file is a notebook with no cells, as it is in VS Code.
    pub fn parse(json: &'a str) -> Result<Self, NotebookError> {
        let content = json.trim_start_matches('\u{feff}');
        if content.trim().is_empty() {
            return Notebook::parse(EMPTY_NOTEBOOK);
        }
        let root = Object::parse(content)?;
        match root.read("nbformat").ok_or(NotebookError::NotANotebook("`nbformat` number"))? {
            4 => {}
            other => return Err(NotebookError::Version(other)),
        }
        let list = root.get("cells").and_then(|cells_json| Some((cells_json, items(cells_json)?)));
        let (cells_json, cells) = list.ok_or(NotebookError::NotANotebook("list of `cells`"))?;
        let parse =
            |(cell, number)| Cell::parse(cell, number).map_err(|fault| NotebookError::Cell { number, fault });
        Ok(Self {
            json,
            cells_json,
            cells: cells.into_iter().zip(1..).map(parse).collect::<Result<_, _>>()?,
            has_ids: root.read("nbformat_minor") >= Some(FIRST_MINOR_VERSION_WITH_IDS),
            style: Style::of(&root),
        })
    }

    /// The text that the model reads and edits. It has no outputs, and its lines end with LF.
    pub fn cells_text(&self) -> String {
        self.cells.iter().map(|cell| cell.shown.text()).collect()
    }

    /// The outputs of each cell that has any, in the cells' order.
    pub fn outputs(&self) -> Vec<CellOutput> {
        let mut found = Vec::new();
        let mut line_count = 0;
        for cell in &self.cells {
            line_count += lines(&cell.shown.text()).count();
            let text = cell.object.get("outputs").map(outputs::summary).unwrap_or_default();
            if !text.is_empty() {
                found.push(CellOutput { after_line: line_count - 1, text });
            }
        }
        found
    }

    /// The notebook's JSON with the cells of `text`. All that did not change keeps its bytes.
    /// A text that is itself a notebook's JSON is given back as it is, and does not become a cell.
    pub fn with_cells_text(&self, text: &str) -> Result<String, NotebookError> {
        if is_json(text) { checked(text) } else { self.with_cells(&cells_text::parse(text)?) }
    }

    fn with_cells(&self, new: &[TextCell]) -> Result<String, NotebookError> {
        let shown: Vec<_> = self.cells.iter().map(|cell| &cell.shown).collect();
        let mut ids: HashSet<String> = self.cells.iter().filter_map(|cell| cell.object.read("id")).collect();
        let mut written = Vec::new();
        for (cell, origin) in new.iter().zip(matching::origins(&shown, new)) {
            let json = match origin {
                Some(origin) => self.cells[origin].changed_to(cell, &self.style)?,
                None => {
                    let id = self.has_ids.then(|| new_id(&cell.source, &mut ids));
                    let example = self.cells.iter().find(|old| old.shown.kind == cell.kind);
                    new_cell(cell, id.as_deref(), example.or(self.cells.first()), &self.style)
                }
            };
            written.push((origin, json));
        }
        let old: Vec<_> = self.cells.iter().map(|cell| cell.object.text).collect();
        let list = match (old.is_empty(), new.is_empty()) {
            (true, true) => self.cells_json.to_owned(),
            (true, false) => {
                self.style.array(&Vec::from_iter(written.into_iter().map(|cell| cell.1)), CELLS_DEPTH)
            }
            (false, _) => with_items(self.cells_json, &old, &written, &self.style.separator(CELLS_DEPTH)),
        };
        Ok(replaced(self.json, self.cells_json, &list))
    }
}

/// Whether a text is meant as a notebook's JSON. A text of cells starts with a header.
fn is_json(text: &str) -> bool {
    text.trim_start_matches('\u{feff}').trim_start().starts_with('{') && text.contains("\"cells\"")
}

fn checked(json: &str) -> Result<String, NotebookError> {
    Notebook::parse(json).map(|_| json.to_owned())
}

/// An id of eight digits, like Jupyter's, that follows from the source and is not among `taken`.
fn new_id(source: &str, taken: &mut HashSet<String>) -> String {
    let mut hash = stable_hash(source.as_bytes());
    while !taken.insert(hash[8..].to_owned()) {
        hash = stable_hash(hash.as_bytes());
    }
    hash[8..].to_owned()
}
