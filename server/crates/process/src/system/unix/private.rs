//! Files that only their owner may look into, since they hold conversations and keys.

use std::fs::{DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

pub fn create_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Creates the file and its folder if need be.
pub fn append_to(file: &Path) -> io::Result<File> {
    let open = || File::options().append(true).create(true).mode(0o600).open(file);
    open().or_else(|_| file.parent().map_or(Ok(()), create_folder).and_then(|()| open()))
}

/// Takes the lock of a file, which the system frees when this process ends. `None` if somebody holds it. The holder
/// may remove the file before it lets go.
pub fn lock(file: &Path) -> io::Result<Option<File>> {
    loop {
        let opened = append_to(file)?;
        match opened.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(error)) => return Err(error),
        }
        // The last holder may have removed the file between our opening and locking it.
        if !is_removed(&opened)? {
            return Ok(Some(opened));
        }
    }
}

/// A reader finds the old bytes or the new, even if the disk is full or Pillion is killed.
pub fn replace(file: &Path, bytes: &[u8]) -> io::Result<()> {
    Ok(temporary_copy(file, bytes)?.persist(file).map(drop)?)
}

/// Like `replace`, but also waits for the disk, so that the file survives a power cut.
pub fn replace_for_good(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let new = temporary_copy(file, bytes)?;
    new.as_file().sync_all()?;
    Ok(new.persist(file).map(drop)?)
}

fn temporary_copy(file: &Path, bytes: &[u8]) -> io::Result<tempfile::NamedTempFile> {
    let folder = file.parent().unwrap_or(Path::new("."));
    create_folder(folder)?;
    // Only its owner can read a temporary file, from its first byte on.
    let mut new = tempfile::NamedTempFile::new_in(folder)?;
    new.write_all(bytes).map(|()| new)
}

pub fn is_open_to_others(file: &Path) -> bool {
    file.metadata().is_ok_and(|file| file.mode() & 0o077 != 0)
}

pub fn is_removed(file: &File) -> io::Result<bool> {
    Ok(file.metadata()?.nlink() == 0)
}
