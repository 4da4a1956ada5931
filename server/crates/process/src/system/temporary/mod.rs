//! A session's temporary folder, which can outlive the sandbox that it was made for.

pub(super) mod janitor;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::os::owned_files::{remove_folder, temporary_folder_in};
use super::private;

const LOCK_FILE: &str = "lock";

/// Dropping it removes the folder. If Pillion is killed, the holder of a sandbox that uses it does so.
pub struct TemporaryFolder {
    path: PathBuf,
    /// Shows other Pillions that the folder is in use.
    lock: Option<File>,
}

impl TemporaryFolder {
    pub fn new_in(parent: &Path) -> io::Result<Self> {
        let folder = temporary_folder_in(parent, "pillion-")?;
        crate::real_path(folder.keep()).map(|path| Self { path, lock: None })
    }

    /// Makes one in a folder that holds nothing else, and that no restart of the system empties. So this first removes
    /// those that a power cut has left there.
    pub fn new_in_own(parent: &Path) -> io::Result<Self> {
        private::create_folder(parent)?;
        for folder in std::fs::read_dir(parent)?.flatten().map(|entry| entry.path()) {
            let lock = folder.join(LOCK_FILE);
            if lock.exists() && private::lock(&lock).is_ok_and(|taken| taken.is_some()) {
                remove_folder(&folder);
            }
        }
        let mut folder = Self::new_in(parent)?;
        folder.lock = Some(private::lock(&folder.path.join(LOCK_FILE))?.ok_or(io::ErrorKind::WouldBlock)?);
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Sees to it that the folder goes with Pillion, even after `kill -9`, while no sandbox uses it.
    pub fn remove_after_exit(&self) -> io::Result<()> {
        janitor::hand_over(&self.path)
    }
}

impl Drop for TemporaryFolder {
    fn drop(&mut self) {
        remove_folder(&self.path);
    }
}
