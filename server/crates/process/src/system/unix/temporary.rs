//! A session's temporary folder, which can outlive the sandbox that it was made for.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use parking_lot::Mutex;

use super::{private, role};

const LOCK_FILE: &str = "lock";

/// The one process that removes folders after Pillion's end. It starts when the first is handed to it.
static JANITOR: Mutex<Option<Child>> = Mutex::new(None);

/// Dropping it removes the folder. If Pillion is killed, the holder of a sandbox that uses it does so.
pub struct TemporaryFolder {
    path: PathBuf,
    /// Shows other Pillions that the folder is in use.
    lock: Option<File>,
}

impl TemporaryFolder {
    pub fn new_in(parent: &Path) -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        let folder =
            builder.prefix("pillion-").permissions(PermissionsExt::from_mode(0o700)).tempdir_in(parent)?;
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
        let mut janitor = JANITOR.lock();
        janitor.take_if(|process| !matches!(process.try_wait(), Ok(None)));
        if janitor.is_none() {
            *janitor = Some(start_janitor()?);
        }
        let paths = janitor.as_mut().and_then(|process| process.stdin.as_mut());
        paths.ok_or(io::ErrorKind::BrokenPipe)?.write_all(&[self.path.as_os_str().as_bytes(), &[0]].concat())
    }
}

impl Drop for TemporaryFolder {
    fn drop(&mut self) {
        remove_folder(&self.path);
    }
}

fn start_janitor() -> io::Result<Child> {
    let mut command = role::command(role::JANITOR)?;
    command.env_clear().envs(std::env::var_os("PILLION_HOME").map(|home| ("PILLION_HOME", home)));
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    command.current_dir("/").process_group(0).spawn()
}

/// Removes a folder even if it has read-only folders in it, as Go's cache does.
pub(crate) fn remove_folder(folder: &Path) {
    fn unlock(folder: &Path) {
        let _ = std::fs::set_permissions(folder, PermissionsExt::from_mode(0o700));
        let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
        entries
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
            .for_each(|entry| unlock(&entry.path()));
    }
    if std::fs::remove_dir_all(folder).is_err_and(|error| error.kind() != io::ErrorKind::NotFound) {
        unlock(folder);
        let _ = std::fs::remove_dir_all(folder);
    }
}
