//! A session's temporary folder, which can outlive the sandbox that it was made for.

use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use parking_lot::Mutex;

use super::role;

/// The one process that removes folders after Pillion's end. It starts when the first is handed to it.
static JANITOR: Mutex<Option<Child>> = Mutex::new(None);

/// Dropping it removes the folder. If Pillion is killed, the holder of a sandbox that uses it does so.
pub struct TemporaryFolder(PathBuf);

impl TemporaryFolder {
    pub fn new_in(parent: &Path) -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        let folder =
            builder.prefix("pillion-").permissions(PermissionsExt::from_mode(0o700)).tempdir_in(parent)?;
        folder.keep().canonicalize().map(Self)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Sees to it that the folder goes with Pillion, even after `kill -9`, while no sandbox uses it.
    pub fn remove_after_exit(&self) -> io::Result<()> {
        let mut janitor = JANITOR.lock();
        janitor.take_if(|process| !matches!(process.try_wait(), Ok(None)));
        if janitor.is_none() {
            *janitor = Some(start_janitor()?);
        }
        let paths = janitor.as_mut().and_then(|process| process.stdin.as_mut());
        paths.ok_or(io::ErrorKind::BrokenPipe)?.write_all(&[self.0.as_os_str().as_bytes(), &[0]].concat())
    }
}

impl Drop for TemporaryFolder {
    fn drop(&mut self) {
        remove_folder(&self.0);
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
    if std::fs::remove_dir_all(folder).is_err() {
        unlock(folder);
        let _ = std::fs::remove_dir_all(folder);
    }
}
