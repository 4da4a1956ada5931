//! Files that only their owner may look into, since they hold conversations and keys.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use super::os::owned_files;
pub use super::os::owned_files::{create_folder, is_open_to_others, line_to_close};

/// Creates the file and its folder if need be.
pub fn append_to(file: &Path) -> io::Result<File> {
    open_in_folder(file, owned_files::open_to_append)
}

fn open_in_folder(file: &Path, open: fn(&Path) -> io::Result<File>) -> io::Result<File> {
    open(file).or_else(|_| file.parent().map_or(Ok(()), create_folder).and_then(|()| open(file)))
}

/// Takes the lock of a file, which the system frees when this process ends. `None` if somebody holds it. The holder
/// may write the file, which others can still read, and may remove it before it lets go.
pub fn lock(file: &Path) -> io::Result<Option<File>> {
    loop {
        let opened = open_in_folder(file, owned_files::open_to_lock)?;
        if !owned_files::try_lock(&opened)? {
            return Ok(None);
        }
        // The last holder may have removed the file between our opening and locking it.
        if !owned_files::is_removed(&opened)? {
            return Ok(Some(opened));
        }
    }
}

/// A reader finds the old bytes or the new, even if the disk is full or Pillion is killed.
pub fn replace(file: &Path, bytes: &[u8]) -> io::Result<()> {
    owned_files::persist(temporary_copy(file, bytes)?, file)
}

/// Like `replace`, but also waits for the disk, so that the file survives a power cut.
pub fn replace_for_good(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let new = temporary_copy(file, bytes)?;
    new.as_file().sync_all()?;
    owned_files::persist(new, file)
}

fn temporary_copy(file: &Path, bytes: &[u8]) -> io::Result<tempfile::NamedTempFile> {
    let folder = file.parent().unwrap_or(Path::new("."));
    create_folder(folder)?;
    let mut new = owned_files::temporary_file_in(folder)?;
    new.write_all(bytes).map(|()| new)
}
