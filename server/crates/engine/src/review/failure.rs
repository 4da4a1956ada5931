//! Why a file could not be read or changed.

use std::fmt;

use pillion_workspace::{Error, Failure, Workspace};

/// Advice for the model, which a user is not shown.
pub(crate) const READ_AGAIN: &str = " Read it again.";

/// A file that could not be read or changed. Its `Display` is for the user. `for_model` adds advice that only a model can follow.
#[derive(Debug, thiserror::Error)]
pub struct FileError {
    verb: &'static str,
    name: String,
    cause: String,
    /// The file is no longer as the model knows it.
    is_out_of_date: bool,
    others: OtherFiles,
}

/// What became of the other files of a change that has failed.
#[derive(Debug)]
enum OtherFiles {
    ThereAreNone,
    Unchanged,
    LeftChanged(Vec<String>),
}

impl FileError {
    pub(crate) fn new(verb: &'static str, name: &str, error: &Error) -> Self {
        Self {
            verb,
            name: name.to_owned(),
            cause: error.to_string(),
            is_out_of_date: matches!(error, Error::Overlap(_) | Error::NoEffect | Error::Changed),
            others: OtherFiles::ThereAreNone,
        }
    }

    /// The error of a change that was to be made in `file_count` files.
    pub(crate) fn of_change(workspace: &Workspace, failure: &Failure, file_count: usize) -> Self {
        let others = match &failure.left_changed[..] {
            [] if file_count > 1 => OtherFiles::Unchanged,
            [] => OtherFiles::ThereAreNone,
            left => OtherFiles::LeftChanged(left.iter().map(|path| workspace.name(path)).collect()),
        };
        Self { others, ..Self::new("change", &workspace.name(&failure.path), &failure.error) }
    }

    pub(crate) fn for_model(&self) -> String {
        self.sentences(if self.is_out_of_date { READ_AGAIN } else { "" })
    }

    fn sentences(&self, advice: &str) -> String {
        let others = match &self.others {
            OtherFiles::ThereAreNone => String::new(),
            OtherFiles::Unchanged => " No file was changed.".to_owned(),
            OtherFiles::LeftChanged(names) => {
                format!(" These were changed first, and could not be put back: {}.", names.join(", "))
            }
        };
        format!("Cannot {} {}: {}.{advice}{others}", self.verb, self.name, self.cause)
    }
}

impl fmt::Display for FileError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.sentences(""))
    }
}
