//! Reads and writes text files, keeping their encoding, mode, owner and links.

use std::fs::{self, Metadata, OpenOptions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use crate::Error;
use crate::encoding::Format;

pub(crate) const MOST_BYTES: u64 = 32 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct DiskFile {
    pub text: String,
    pub format: Format,
}

/// `None` if there is no such file.
pub(crate) fn read(path: &Path) -> Result<Option<DiskFile>, Error> {
    // Look before opening: opening a FIFO would wait for a writer.
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(error.into()),
        Ok(found) if found.is_dir() => return Err(Error::Folder),
        Ok(found) if !found.is_file() => return Err(Error::Special),
        Ok(found) if found.len() > MOST_BYTES => return Err(Error::TooLarge),
        Ok(_) => {}
    }
    let (text, format) = Format::decode(&fs::read(path)?)?;
    Ok(Some(DiskFile { text, format }))
}

/// A file's text in whatever encoding it has, or `None` if there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>, Error> {
    Ok(read(path)?.map(|file| file.text))
}

/// Writes a file in the encoding that it has, or creates it.
pub fn write_text(path: &Path, text: &str) -> Result<(), Error> {
    let path = crate::resolve(path);
    if replace(&path, read(&path)?.as_ref(), Some(text))? { Ok(()) } else { Err(Error::KeptChanging) }
}

/// Writes the file, or with `None` removes it. Returns false, and does nothing, if it is no longer
/// as `expected`.
pub(crate) fn replace(path: &Path, expected: Option<&DiskFile>, text: Option<&str>) -> Result<bool, Error> {
    if read(path)?.as_ref() != expected {
        return Ok(false);
    }
    match (expected, text) {
        (None, None) => {}
        (Some(_), None) => fs::remove_file(path)?,
        (None, Some(text)) => create(path, text.as_bytes())?,
        (Some(old), Some(text)) => overwrite(path, old, &old.format.encode(text)?)?,
    }
    Ok(true)
}

fn create(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut file = OpenOptions::new().write(true).create_new(true).open(path)?;
    file.write_all(bytes).inspect_err(|_| drop(fs::remove_file(path)))
}

fn overwrite(path: &Path, old: &DiskFile, bytes: &[u8]) -> Result<(), Error> {
    let metadata = fs::metadata(path)?;
    if metadata.permissions().readonly() {
        return Err(Error::ReadOnly);
    }
    // Opening it first asks for the permission that a rename would not need.
    let file = OpenOptions::new().write(true).open(path)?;
    if metadata.nlink() == 1
        && let Some(mut twin) = twin(path, &metadata)
    {
        twin.write_all(bytes)?;
        twin.as_file().sync_data()?;
        twin.persist(path).map_err(|failed| failed.error)?;
        return Ok(());
    }
    // A rename would cut a hard link or change the owner, so write in place and undo on failure.
    let put = |bytes: &[u8]| file.write_all_at(bytes, 0).and_then(|()| file.set_len(bytes.len() as u64));
    if let Err(error) = put(bytes) {
        put(&old.format.encode(&old.text)?)?;
        return Err(error.into());
    }
    Ok(())
}

/// An empty file beside `path` with its owner and mode, if one can be made.
fn twin(path: &Path, metadata: &Metadata) -> Option<tempfile::NamedTempFile> {
    let twin = tempfile::Builder::new().prefix(".pillion-").tempfile_in(path.parent()?).ok()?;
    std::os::unix::fs::fchown(twin.as_file(), Some(metadata.uid()), Some(metadata.gid())).ok()?;
    twin.as_file().set_permissions(metadata.permissions()).ok()?;
    Some(twin)
}
