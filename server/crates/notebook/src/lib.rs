//! A Jupyter notebook as one plain text of cells, with no I/O.
//!
//! ```text
//! # %% cell 1 [markdown]
//! Some prose.
//! # %% cell 2
//! print("some code")
//! ```
//!
//! An edit of that text becomes an edit of the notebook's JSON, in which all else keeps its bytes.

mod cell;
mod cells_text;
mod error;
mod json;
mod matching;
mod notebook;
mod outputs;
mod source;
mod style;

pub use error::NotebookError;
pub use notebook::{CellOutput, Notebook, is_notebook, new_notebook};
