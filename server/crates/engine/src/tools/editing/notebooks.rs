//! Lets the edit tools work on a notebook's cells. What reaches the gate and the review is the notebook's JSON.

use std::borrow::Cow;
use std::path::Path;

use pillion_notebook::{Notebook, NotebookError, is_notebook, new_notebook};

use crate::tools::ToolError;

/// `None` for any other file, and for a notebook that is broken, which is then text like any other.
pub(in crate::tools) fn notebook<'a>(path: &Path, text: &'a str) -> Option<Notebook<'a>> {
    is_notebook(path).then(|| Notebook::parse(text).ok()).flatten()
}

/// The text whose lines `read` numbers: the cells of a notebook, and otherwise the file's own.
pub(crate) fn text_as_read<'a>(path: &Path, text: &'a str) -> Cow<'a, str> {
    notebook(path, text).map_or(text.into(), |notebook| notebook.cells_text().into())
}

pub(in crate::tools) fn refusal(name: &str, error: &NotebookError) -> ToolError {
    ToolError::Refused(format!("Not changed: in {name}, {error}."))
}

/// The JSON that a `write` of `content` gives a notebook which is now `old`. `None` if the content stands as it is.
///
/// Of JSON that replaces a notebook only the cells are taken, since the model has seen nothing else of that.
pub(in crate::tools) fn written_json(
    path: &Path,
    old: Option<&str>,
    content: &str,
) -> Option<Result<String, NotebookError>> {
    if !is_notebook(path) {
        return None;
    }
    let is_json = content.trim_start().starts_with('{');
    match old.and_then(|old| notebook(path, old)) {
        Some(old) if is_json => Some(old.with_cells_text(&notebook(path, content)?.cells_text())),
        Some(old) => Some(old.with_cells_text(content)),
        None => (!is_json).then(|| new_notebook(content)),
    }
}
