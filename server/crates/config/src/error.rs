//! Why settings cannot be loaded or changed. Each message names the file and the cause.

use std::io;
use std::path::PathBuf;

use pillion_policy::RuleError;

use crate::tool_names::UnknownTool;

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("There is no home folder. Set PILLION_HOME.")]
    NoHome,
    #[error("Cannot use PILLION_HOME: {0}.")]
    BadHome(io::Error),
    #[error("Cannot use the current folder: {0}.")]
    NoCurrentFolder(io::Error),
    #[error("Cannot read {}: {cause}.", file.display())]
    Read { file: PathBuf, cause: FileError },
    #[error("Cannot change {}: {cause}.", file.display())]
    Change { file: PathBuf, cause: FileError },
    /// The file is not TOML, or a setting has a wrong name or value. `explanation` is the parser's, reworded.
    #[error("{}:{line}: {explanation}", file.display())]
    Invalid { file: PathBuf, line: usize, explanation: String },
    #[error("{}:{line}: {cause}", file.display())]
    UnknownTool { file: PathBuf, line: usize, cause: UnknownTool },
    /// A project's settings are wrong once they are merged with the user's.
    #[error("{}: {cause}.", file.display())]
    InvalidProject { file: PathBuf, cause: serde_json::Error },
    #[error("{}: {cause}", file.display())]
    SavedRule { file: PathBuf, cause: RuleError },
    /// The project's files cannot be read whole. `problem` is `Project::problem`.
    #[error("Cannot trust {}: {problem}.", file.display())]
    Untrustable { file: PathBuf, problem: String },
}

/// Why one file could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Text(#[from] pillion_workspace::Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Toml(Box<toml_edit::TomlError>),
    #[error("`providers` is not a table")]
    ProvidersNotATable,
    #[error("the provider's entry is not a table")]
    ProviderNotATable,
}

impl ConfigError {
    pub(crate) fn read(file: impl Into<PathBuf>, cause: impl Into<FileError>) -> Self {
        Self::Read { file: file.into(), cause: cause.into() }
    }

    pub(crate) fn change(file: impl Into<PathBuf>, cause: impl Into<FileError>) -> Self {
        Self::Change { file: file.into(), cause: cause.into() }
    }
}

impl From<toml_edit::TomlError> for FileError {
    fn from(error: toml_edit::TomlError) -> Self {
        Self::Toml(Box::new(error))
    }
}
