//! Reads and writes text files, keeping their encoding, mode, owner, attributes and links.

use std::fs::{self, File, OpenOptions};
use std::io::{ErrorKind, Read, Write};
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use crate::encoding::Format;
use crate::{Error, platform};

pub(crate) const MOST_BYTES: u64 = 32 << 20;

/// What a file is besides its text, which is all that is needed to bring it back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Form {
    pub format: Format,
    pub mode: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct DiskFile {
    pub text: String,
    pub format: Format,
    mode: u32,
}

impl DiskFile {
    pub fn form(&self) -> Form {
        Form { format: self.format, mode: self.mode }
    }
}

/// Tells without reading a file that it has not changed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DiskStamp {
    /// Inode, length and change time. `None` if there is no such file.
    identity: Option<(u64, u64, i128)>,
    /// It had only just changed, so it could change again within the same tick of the file clock.
    is_recent: bool,
}

impl DiskStamp {
    pub fn of(path: &Path) -> Self {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as i128;
        let Ok(found) = fs::metadata(path) else { return Self { identity: None, is_recent: false } };
        let changed = platform::changed_at(&found);
        let tick = if changed % 1_000_000_000 == 0 { 2_000_000_000 } else { 20_000_000 };
        Self {
            identity: Some((platform::identity(&found), found.len(), changed)),
            is_recent: now - changed < tick,
        }
    }

    pub fn still_holds(self, now: Self) -> bool {
        !self.is_recent && self.identity == now.identity
    }
}

/// `None` if there is no such file.
pub(crate) fn read(path: &Path) -> Result<Option<DiskFile>, Error> {
    // Look before opening: opening a FIFO would wait for a writer.
    let found = match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(error.into()),
        Ok(found) if found.is_dir() => return Err(Error::Folder),
        Ok(found) if !found.is_file() => return Err(Error::Special),
        Ok(found) if found.len() > MOST_BYTES => return Err(Error::TooLarge),
        Ok(found) => found,
    };
    // Some files hold more than their length says.
    let mut bytes = Vec::with_capacity(found.len() as usize + 1);
    let (text, format) =
        match File::open(path).and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(error.into()),
            Ok(length) if length as u64 > MOST_BYTES => return Err(Error::TooLarge),
            Ok(_) => Format::decode(&bytes)?,
        };
    Ok(Some(DiskFile { text, format, mode: platform::mode(&found) }))
}

/// A file's text in whatever encoding it has, or `None` if there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>, Error> {
    Ok(read(path)?.map(|file| file.text))
}

/// Writes a file in the encoding that it has, or creates it.
pub fn write_text(path: &Path, text: &str) -> Result<(), Error> {
    let path = crate::resolve(path);
    if replace(&path, read(&path)?.as_ref(), Some(text), None)? { Ok(()) } else { Err(Error::KeptChanging) }
}

/// Root may write any file, so the mode counts by itself.
pub(crate) fn check_writable(path: &Path, file: &DiskFile) -> Result<(), Error> {
    if file.mode & 0o222 == 0 {
        return Err(Error::ReadOnly);
    }
    Ok(platform::check_writable(path)?)
}

/// Writes the file, or with `None` removes it. With `form`, it gets that one. Returns false, and does nothing,
/// if the file is no longer as `expected`.
pub(crate) fn replace(
    path: &Path,
    expected: Option<&DiskFile>,
    text: Option<&str>,
    form: Option<Form>,
) -> Result<bool, Error> {
    if read(path)?.as_ref() != expected {
        return Ok(false);
    }
    match (expected, text) {
        (None, None) => {}
        (Some(_), None) => fs::remove_file(path)?,
        (None, Some(text)) => create(path, text, form)?,
        (Some(old), Some(text)) => {
            overwrite(path, old, text, form.map_or(old.format, |form| form.format))?;
            form.map_or(Ok(()), |form| fs::set_permissions(path, platform::permissions(form.mode)))?;
        }
    }
    Ok(true)
}

/// Moves a file, and gives it this text. Returns false, and does nothing, if it is no longer as
/// `expected`, or if its new name is taken.
pub(crate) fn rename(from: &Path, expected: &DiskFile, to: &Path, text: &str) -> Result<bool, Error> {
    if read(from)?.as_ref() != Some(expected) || to.exists() {
        return Ok(false);
    }
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    if platform::rename_unless_taken(from, to).is_err() {
        // Another file system, or one that cannot promise to replace nothing.
        create(to, text, Some(expected.form()))?;
        fs::remove_file(from).inspect_err(|_| drop(fs::remove_file(to)))?;
    } else if text != expected.text {
        overwrite(to, expected, text, expected.format).inspect_err(|_| drop(fs::rename(to, from)))?;
    }
    Ok(true)
}

fn create(path: &Path, text: &str, form: Option<Form>) -> Result<(), Error> {
    let bytes = form.map_or_else(Format::default, |form| form.format).encode(text)?;
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mode = form.map(|form| form.mode);
    let mut file = platform::create_new(path, mode)?;
    let unmask = |mode| file.set_permissions(platform::permissions(mode));
    let written = mode.map_or(Ok(()), unmask).and_then(|()| file.write_all(&bytes));
    Ok(written.inspect_err(|_| drop(fs::remove_file(path)))?)
}

fn overwrite(path: &Path, old: &DiskFile, text: &str, format: Format) -> Result<(), Error> {
    let (bytes, metadata) = (format.encode(text)?, fs::metadata(path)?);
    check_writable(path, old)?;
    if let Some(mut twin) = platform::twin(path, &metadata) {
        twin.as_file_mut().write_all(&bytes)?;
        // Last, since a write clears the set-user-id bit.
        twin.as_file().set_permissions(metadata.permissions())?;
        twin.as_file().sync_data()?;
        twin.persist(path).map_err(|failed| failed.error)?;
        return Ok(());
    }
    // A rename would cut a hard link or change the owner, so write in place and undo on failure.
    let (file, old) = (OpenOptions::new().write(true).open(path)?, old.format.encode(&old.text)?);
    // What needs new space goes first, so that a full disk stops it before any old byte is touched.
    let (over_old, beyond) = bytes.split_at(old.len().min(bytes.len()));
    if let Err(error) = platform::write_at(&file, beyond, old.len()).and_then(|()| file.sync_data()) {
        file.set_len(old.len() as u64)?;
        return Err(error.into());
    }
    let put = |start: &[u8], length: usize| {
        platform::write_at(&file, start, 0).and_then(|()| file.set_len(length as u64))
    };
    Ok(put(over_old, bytes.len()).inspect_err(|_| drop(put(&old, old.len())))?)
}
