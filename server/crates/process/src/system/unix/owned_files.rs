//! Makes files and folders that only their owner may open, by their modes.

use std::fs::{DirBuilder, File, Permissions, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use tempfile::{NamedTempFile, TempDir};

pub(crate) use self::open_to_append as open_to_lock;

pub fn create_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

pub(crate) fn open_to_append(file: &Path) -> io::Result<File> {
    File::options().append(true).create(true).mode(0o600).open(file)
}

/// Returns false if somebody else holds the lock.
pub(crate) fn try_lock(file: &File) -> io::Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

pub(crate) fn is_removed(file: &File) -> io::Result<bool> {
    Ok(file.metadata()?.nlink() == 0)
}

/// Only its owner can read a temporary file, from its first byte on.
pub(crate) fn temporary_file_in(folder: &Path) -> io::Result<NamedTempFile> {
    NamedTempFile::new_in(folder)
}

/// Gives a temporary file the name `path`, in place of any file that has it.
pub(crate) fn persist(file: NamedTempFile, path: &Path) -> io::Result<()> {
    Ok(file.persist(path).map(drop)?)
}

pub(crate) fn temporary_folder_in(parent: &Path, prefix: &str) -> io::Result<TempDir> {
    tempfile::Builder::new().prefix(prefix).permissions(Permissions::from_mode(0o700)).tempdir_in(parent)
}

pub fn is_open_to_others(file: &Path) -> bool {
    file.metadata().is_ok_and(|file| file.mode() & 0o077 != 0)
}

/// The line with which the user can close a file to others.
pub fn line_to_close(file: &Path) -> String {
    format!("chmod 600 {}", file.display())
}

/// Removes a folder even if it has read-only folders in it, as Go's cache does.
pub(crate) fn remove_folder(folder: &Path) {
    fn unlock(folder: &Path) {
        let _ = std::fs::set_permissions(folder, Permissions::from_mode(0o700));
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
