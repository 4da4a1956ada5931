//! Keeps two processes from doing one thing at once, such as running a turn of one session. It is a
//! file lock, so the lease of a dead process is free at once.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use pillion_process::system::private;

use crate::error::Error;

pub struct Lease {
    path: PathBuf,
    _file: File,
}

impl Lease {
    /// `history` is the history file, beside which the leases are kept.
    pub(crate) fn take(history: &Path, name: &str) -> Result<Option<Self>, Error> {
        let path = history.with_file_name("leases").join(name);
        let failed = |error| Error::other(history, error);
        loop {
            let file = private::append_to(&path).map_err(failed)?;
            match file.try_lock() {
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) => return Err(failed(error)),
            }
            // The last holder may have removed the file between our opening and locking it.
            if !private::is_removed(&file).map_err(failed)? {
                return Ok(Some(Self { path, _file: file }));
            }
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}
