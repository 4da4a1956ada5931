//! Lets the edit tools work on a notebook's cells. What reaches the gate and the review is the notebook's JSON.

use std::borrow::Cow;
use std::path::Path;

use pillion_notebook::{Notebook, NotebookError, is_notebook, new_notebook};

use crate::tools::ToolError;

/// What `read` puts before each line of a cell's output.
pub(in crate::tools) const OUTPUT_MARK: &str = "[out] ";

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
/// If the content is JSON and replaces a notebook, only its cells are taken, since the model has seen only cells.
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
        Some(old) => Some(old.with_cells_text(&without_outputs(content, &old.cells_text()))),
        None => (!is_json).then(|| new_notebook(&without_outputs(content, ""))),
    }
}

/// The text of cells without the outputs that the model has copied from a `read`.
fn without_outputs(new: &str, old: &str) -> String {
    let is_output = |line: &str| {
        let line = line.trim_end();
        format!("{line} ").starts_with(OUTPUT_MARK) && !old.lines().any(|own| own.trim_end() == line)
    };
    pillion_text::lines(new).filter(|line| !is_output(line)).collect()
}
