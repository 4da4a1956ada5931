//! Keeps two processes from doing one thing at once, such as running a turn of one session. It is a
//! file lock, so the lease of a dead process is free at once.

use std::fs::{File, TryLockError};
use std::path::PathBuf;

use pillion_process::system::private;

use crate::{Error, Store};

pub struct Lease {
    path: PathBuf,
    _file: File,
}

impl Store {
    /// `None` if somebody holds it. `name` must be fit for a file name.
    pub fn lease(&self, name: &str) -> Result<Option<Lease>, Error> {
        let path = self.path.with_file_name("leases").join(name);
        let failed = |error| Error::other(&self.path, error);
        loop {
            let file = private::append_to(&path).map_err(failed)?;
            match file.try_lock() {
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) => return Err(failed(error)),
            }
            // The last holder may have removed the file between our opening and locking it.
            if !private::is_removed(&file).map_err(failed)? {
                return Ok(Some(Lease { path, _file: file }));
            }
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}
