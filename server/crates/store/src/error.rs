//! What can go wrong with the history file, and what to do about it.

use std::path::{Path, PathBuf};

use rusqlite::ErrorCode;
use rusqlite::ffi::SQLITE_IOERR_SHMSIZE;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("The history file {} is locked by another program. Close that program and try again.", .0.display())]
    Busy(PathBuf),
    #[error("The disk that holds the history file {} is full. Free some space and try again.", .0.display())]
    Full(PathBuf),
    #[error("The history file {} is damaged, or is not Pillion's. It was left as it is: move it away to start a new one.", .0.display())]
    Damaged(PathBuf),
    #[error("The history file {} was written by a newer Pillion, and was left as it is. Upgrade Pillion.", .0.display())]
    Newer(PathBuf),
    #[error("Cannot use the history file {}: {cause}.", path.display())]
    Other { path: PathBuf, cause: String },
}

impl Error {
    pub(crate) fn other(path: &Path, cause: impl ToString) -> Self {
        Self::Other { path: path.to_owned(), cause: cause.to_string() }
    }

    pub(crate) fn sqlite(path: &Path, error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Self::Busy(path.to_owned()),
            Some(ErrorCode::DiskFull) => Self::Full(path.to_owned()),
            // The log's index could not grow, which on a full disk is the first write to fail.
            _ if error.sqlite_error().is_some_and(|error| error.extended_code == SQLITE_IOERR_SHMSIZE) => {
                Self::Full(path.to_owned())
            }
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::Damaged(path.to_owned()),
            _ => Self::other(path, error),
        }
    }
}
