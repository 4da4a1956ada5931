//! Keeps two processes from doing one thing at once, such as running a turn of one session. It is a
//! file lock, so the lease of a dead process is free at once.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use pillion_process::system::private;

use crate::error::Error;

pub struct Lease {
    path: PathBuf,
    _file: File,
}

impl Lease {
    /// `history` is the history file, beside which the leases are kept. `holder` is this process's address.
    pub(crate) fn take(history: &Path, name: &str, holder: Option<&String>) -> Result<Option<Self>, Error> {
        let path = path_of(history, name);
        let Some(mut file) = private::lock(&path).map_err(|error| Error::other(history, error))? else {
            return Ok(None);
        };
        // On a full disk the lease still holds, and its holder just cannot be found.
        let _ = name_holder(&mut file, holder.map_or("", String::as_str));
        Ok(Some(Self { path, _file: file }))
    }

    pub(crate) fn holder(history: &Path, name: &str) -> Option<String> {
        std::fs::read_to_string(path_of(history, name)).ok().filter(|holder| !holder.is_empty())
    }
}

fn name_holder(file: &mut File, holder: &str) -> std::io::Result<()> {
    // Only a killed holder leaves its name. ext4 writes a file out as it is closed if it was ever truncated.
    if file.metadata()?.len() > 0 {
        file.set_len(0)?;
    }
    file.write_all(holder.as_bytes())
}

fn path_of(history: &Path, name: &str) -> PathBuf {
    history.with_file_name("leases").join(name)
}

impl Drop for Lease {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}
