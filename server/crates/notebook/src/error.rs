//! Why a notebook cannot be read or changed as cells.

#[derive(Debug, thiserror::Error)]
pub enum NotebookError {
    #[error("the notebook is not valid JSON: {0}")]
    Json(#[from] serde_json::Error),
    #[error("the file is JSON but no notebook: it has no {0}")]
    NotANotebook(&'static str),
    #[error(
        "the notebook is in nbformat {0}, and only nbformat 4 is read as cells. \
         `jupyter nbconvert --to notebook --inplace FILE` converts an older one"
    )]
    Version(u64),
    #[error("cell {number} of the notebook {fault}")]
    Cell { number: usize, fault: CellFault },
    #[error(
        "`{0}` is not a cell header. Start a cell with `# %%`, `# %% [markdown]` or `# %% [raw]`, \
         or put a backslash before the line to keep it as source"
    )]
    Header(String),
}

#[derive(Debug, thiserror::Error)]
pub enum CellFault {
    #[error("is not a JSON object")]
    NotAnObject,
    #[error("has no `cell_type` of code, markdown or raw")]
    Kind,
    #[error("has no `source` that is valid text, as a string or a list of strings")]
    Source,
}
