//! Why a file could not be read or changed. Each message follows the file's name and a colon.

use std::path::{Path, PathBuf};

use pillion_text::BadPath;

use crate::limits::MOST_FILE_BYTES;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it is a folder")]
    Folder,
    #[error("one of the folders in its path is a file")]
    BelowFile,
    #[error("it is a device, pipe or socket, not a file")]
    Special,
    #[error(transparent)]
    BadPath(#[from] Refusal),
    #[error("it is a binary file")]
    Binary,
    #[error("it is larger than the limit of {} MiB", MOST_FILE_BYTES >> 20)]
    TooLarge,
    #[error("it has become a symbolic link")]
    BecameLink,
    #[error("it is read-only")]
    ReadOnly,
    #[error("the new text has characters that its encoding, {0}, cannot hold")]
    Unencodable(&'static str),
    #[error(
        "its encoding is only a guess ({0}), so new text that is not ASCII could be garbled. The user can declare it, \
         with `charset` in .editorconfig or `files.encodings = {{ \"GLOB\" = \"ENCODING\" }}` in Pillion's settings"
    )]
    GuessedEncoding(&'static str),
    #[error(
        "it is declared to be {0} but has bytes that are not, so new text that is not ASCII could be garbled. The \
         user must mend those bytes, or declare its real encoding in .editorconfig or `files.encodings`"
    )]
    NotAsDeclared(&'static str),
    #[error("there is no encoding `{0}`; use a name such as gbk, shift_jis or windows-1251")]
    UnknownEncoding(String),
    #[error("the workspace {} is gone; it was renamed, moved or deleted", .0.display())]
    WorkspaceGone(PathBuf),
    #[error("the change could not be recorded. {}", .0.to_string().trim_end_matches('.'))]
    Unrecorded(LedgerError),
    #[error("its old bytes have made room for newer ones (`rewind.max_mb`)")]
    Expired,
    #[error("the change was cancelled")]
    Cancelled,
    #[error("the editor has not reported it in time")]
    Unreported,
    #[error("the editor has yet to report the last edit, so try again later")]
    EditorBehind,
    #[error("line {0} was changed meanwhile by somebody else, whose text was kept")]
    Overlap(usize),
    #[error("it has changed since you saw it, and this would make no difference to it now")]
    NoEffect,
    #[error("it has changed since you saw it")]
    Changed,
    #[error("it exists already")]
    Exists,
    #[error("{} exists, and this disk takes the two names for one", .0.display())]
    OtherSpelling(PathBuf),
    #[error("it has unsaved changes of the user's, and must be saved first")]
    Unsaved,
    #[error("it has unsaved changes in the notebook editor, and the user must save it first")]
    UnsavedNotebook,
    #[error("it no longer exists")]
    Gone,
    #[error("the editor reads it in another encoding, so only the editor can save it")]
    OtherEncoding,
    #[error("Pillion has lost track of its buffer; the user must reopen it")]
    Untrusted,
    #[error("the editor did not take the edit ({0})")]
    Refused(String),
    #[error("the editor did not take the edit (the buffer did not change)")]
    BufferUnchanged,
    #[error("the editor did not take the edit (it said that it had, but the buffer does not show it)")]
    EditNotInBuffer,
    #[error("it kept changing while the edit was on its way")]
    KeptChanging,
    #[error("it has unsaved changes in the editor, and also changed on disk")]
    Diverged,
    /// The editor has answered a request with this error message.
    #[error("the editor answered: {0}")]
    Client(String),
    #[error("the editor answered: nothing")]
    Unanswered,
    #[error("{0}")]
    BadRegex(#[from] grep_regex::Error),
    #[error("{0}")]
    BadGlob(#[from] globset::Error),
    #[error("the glob is longer than {0} bytes")]
    GlobTooLong(usize),
    #[error("{0}")]
    Io(#[from] std::io::Error),
}

impl From<pillion_text::Overlap> for Error {
    fn from(overlap: pillion_text::Overlap) -> Self {
        Self::Overlap(overlap.line)
    }
}

/// Why a path is not touched.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error(transparent)]
    Bad(#[from] BadPath),
    #[error(
        "it is on the network share {0}, which the user has not opened. They can add a folder there to the workspace, \
         or to `permissions.read_roots`"
    )]
    Share(String),
}

impl Refusal {
    /// Whether the system would open something for the path. Otherwise it would only fail on it.
    pub fn reaches_elsewhere(&self) -> bool {
        !matches!(self, Self::Bad(BadPath::Character(_)))
    }
}

/// An error, and the file that it is about.
#[derive(Debug)]
pub struct Failure {
    pub path: PathBuf,
    pub error: Error,
    /// Other files of the same change that had been changed, and could not be put back.
    pub left_changed: Vec<PathBuf>,
}

impl Error {
    pub(crate) fn at(self, path: &Path) -> Failure {
        Failure { path: path.to_owned(), error: self, left_changed: Vec::new() }
    }
}

/// Why the history could not be read or written. It holds the error of whoever implements `Ledger`, whose
/// message is a whole sentence for the user.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct LedgerError(Box<dyn std::error::Error + Send + Sync>);

impl LedgerError {
    pub fn new(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self(error.into())
    }
}
