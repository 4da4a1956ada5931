//! Writes, moves and removes files, keeping their mode, owner, attributes and links.
//!
//! Each function is given the file as it was read. If the disk no longer holds that, it does nothing and
//! returns false. A lock on the folder keeps other Pillions out meanwhile. Other programs take no such
//! lock, so the old file is swapped out in one step and compared afterwards.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::encoding::Format;
use super::raw::{Raw, read_raw};
use super::stand_in;
use crate::error::Error;
use crate::files::paths::{is_behind_link, resolve};
use crate::files::platform::{self, LINK_MODE};
use crate::files::spelling::listed_otherwise;

/// Another program may hold a folder's lock for reasons of its own, and for good.
const LOCK_LIMIT: Duration = Duration::from_secs(2);

const TEMPORARY_PREFIX: &str = ".pillion-";

/// What a file is to hold.
pub(crate) struct Content {
    pub bytes: Vec<u8>,
    /// Without one, a file keeps its mode, and a new one gets the usual.
    pub mode: Option<u32>,
}

/// Writes a file in the encoding that it has, or creates it.
pub fn write_text(path: &Path, text: &str) -> Result<(), Error> {
    let path = resolve(path);
    let old = read_raw(&path)?;
    old.as_ref().map_or(Ok(()), |old| check_writable(&path, old))?;
    let format =
        old.as_ref().map_or(Ok(Format::default()), |old| Format::decode(&old.bytes).map(|it| it.1))?;
    let content = Content { bytes: format.encode(text)?, mode: None };
    if replace(&path, old.as_ref(), Some(&content))? { Ok(()) } else { Err(Error::KeptChanging) }
}

/// Fails for a read-only file. The mode is checked apart from access, since root may write any file.
pub(crate) fn check_writable(path: &Path, file: &Raw) -> Result<(), Error> {
    if file.mode & 0o222 == 0 {
        return Err(Error::ReadOnly);
    }
    Ok(platform::check_writable(path)?)
}

/// Writes the file, or with no content removes it.
pub(crate) fn replace(path: &Path, expected: Option<&Raw>, content: Option<&Content>) -> Result<bool, Error> {
    if expected.is_none() && content.is_some() {
        make_place(path)?;
    }
    let _lock = lock_folder(path);
    if read_raw(path)?.as_ref() != expected {
        return Ok(false);
    }
    match (expected, content) {
        (None, None) => Ok(true),
        (Some(old), None) => remove(path, old),
        (None, Some(content)) => create(path, content),
        (Some(old), Some(content)) => overwrite(path, old, content),
    }
}

/// Moves a file, and gives it these bytes. It also returns false if the new name is taken.
pub(crate) fn rename(from: &Path, expected: &Raw, to: &Path, bytes: Vec<u8>) -> Result<bool, Error> {
    make_place(to)?;
    let lock = lock_folder(from);
    let is_respelling = listed_otherwise(to).is_some_and(|listed| listed == from);
    if read_raw(from)?.as_ref() != Some(expected) || !is_respelling && to.symlink_metadata().is_ok() {
        return Ok(false);
    }
    let move_file = if is_respelling { respell } else { platform::rename_unless_taken };
    let is_renamed = match move_file(from, to) {
        Err(error) if is_respelling => return Err(error.into()),
        moved => moved.is_ok(),
    };
    drop(lock);
    let content = Content { bytes, mode: Some(expected.mode) };
    if is_renamed {
        let is_whole = *content.bytes == *expected.bytes;
        let written = if is_whole { Ok(true) } else { replace(to, Some(expected), Some(&content)) };
        if !matches!(written, Ok(true)) {
            move_file(to, from)?;
        }
        return written;
    }
    // Another file system, or one that cannot promise to replace nothing.
    if !replace(to, None, Some(&content))? {
        return Ok(false);
    }
    let removed = replace(from, Some(expected), None);
    if !matches!(removed, Ok(true)) {
        platform::remove(to)?;
    }
    removed
}

/// Gives a file another spelling of its name. That goes by way of a third name, since Linux takes a rename between
/// two names of one file for done.
fn respell(from: &Path, to: &Path) -> std::io::Result<()> {
    // It is not a `Temporary`, which would be removed after a failure.
    let aside = Temporary::beside(from).0.clone();
    platform::rename(from, &aside)?;
    platform::rename(&aside, to).inspect_err(|_| drop(platform::rename(&aside, from)))
}

/// Removes what a write of this file has left behind if it was killed.
pub(crate) fn remove_leftover(path: &Path) {
    let _lock = lock_folder(path);
    drop(Temporary::beside(path));
}

/// Whether a name is one that a file has beside itself for a moment.
pub(crate) fn is_temporary(name: &std::ffi::OsStr) -> bool {
    name.as_encoded_bytes().starts_with(TEMPORARY_PREFIX.as_bytes())
}

/// The lock lasts until the file is dropped. Some network file systems have no lock for a folder.
fn lock_folder(path: &Path) -> Option<File> {
    let folder = platform::open_lock_of(path.parent()?).ok()?;
    let started = Instant::now();
    while matches!(folder.try_lock(), Err(TryLockError::WouldBlock)) && started.elapsed() < LOCK_LIMIT {
        std::thread::sleep(Duration::from_millis(1));
    }
    Some(folder)
}

/// Makes the folders above a new file, and removes a folder of its name that holds only folders.
fn make_place(path: &Path) -> Result<(), Error> {
    fn remove_if_empty(folder: &Path) -> std::io::Result<()> {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                remove_if_empty(&entry.path())?;
            }
        }
        fs::remove_dir(folder)
    }
    if is_behind_link(path) {
        return Err(Error::BecameLink);
    }
    if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        remove_if_empty(path).map_err(|_| Error::Folder)?;
    }
    match path.parent().map_or(Ok(()), fs::create_dir_all) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Err(Error::BelowFile),
        made => Ok(made?),
    }
}

/// A name beside a file, which is removed when this is dropped. It follows from the file's own, so that
/// the next start can find it after a kill.
struct Temporary(PathBuf);

impl Temporary {
    fn beside(path: &Path) -> Self {
        let hash = stand_in::hash(path.file_name().unwrap_or_default().as_encoded_bytes());
        let temporary = Self(path.with_file_name(format!("{TEMPORARY_PREFIX}{}", &hash[..12])));
        let _ = platform::remove(&temporary.0);
        temporary
    }

    /// Makes it a file or a link with this content, which nobody else can read before it has its mode.
    fn fill(&self, content: &Content) -> std::io::Result<()> {
        if content.mode == Some(LINK_MODE) {
            return platform::make_link(platform::path_of(&content.bytes), &self.0);
        }
        let mut file = platform::create_new(&self.0, content.mode)?;
        file.write_all(&content.bytes)?;
        content.mode.map_or(Ok(()), |mode| platform::set_mode(&file, mode))
    }

    fn holds(&self, expected: &Raw) -> bool {
        read_raw(&self.0).is_ok_and(|found| found.as_ref() == Some(expected))
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        let _ = platform::remove(&self.0);
    }
}

fn remove(path: &Path, old: &Raw) -> Result<bool, Error> {
    let aside = Temporary::beside(path);
    // A full disk may have no room even for a name.
    if platform::rename(path, &aside.0).is_err() {
        return Ok(platform::remove(path).map(|()| true)?);
    }
    let is_as_expected = aside.holds(old);
    if !is_as_expected {
        platform::rename(&aside.0, path)?;
    }
    Ok(is_as_expected)
}

fn create(path: &Path, content: &Content) -> Result<bool, Error> {
    let new = Temporary::beside(path);
    new.fill(content)?;
    match platform::rename_unless_taken(&new.0, path) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == ErrorKind::AlreadyExists || path.symlink_metadata().is_ok() => {
            Ok(false)
        }
        // The file system cannot promise to replace nothing.
        Err(_) => Ok(platform::rename(&new.0, path).map(|()| true)?),
    }
}

fn overwrite(path: &Path, old: &Raw, content: &Content) -> Result<bool, Error> {
    let new = Temporary::beside(path);
    let mode = content.mode.unwrap_or(old.mode);
    if old.is_link() || mode == LINK_MODE {
        new.fill(content)?;
        return swap_in(path, old, &new);
    }
    let Some(mut twin) = platform::twin(path, &new.0) else {
        drop(new);
        overwrite_in_place(path, &old.bytes, &content.bytes)?;
        if mode != old.mode {
            platform::set_mode_at(path, mode)?;
        }
        return Ok(true);
    };
    twin.write_all(&content.bytes)?;
    // Last, since a write clears the set-user-id bit.
    platform::set_mode(&twin, mode)?;
    twin.sync_data()?;
    swap_in(path, old, &new)
}

fn swap_in(path: &Path, old: &Raw, new: &Temporary) -> Result<bool, Error> {
    // Waiting for the disk has taken long enough for a save to come.
    if read_raw(path)?.as_ref() != Some(old) {
        return Ok(false);
    }
    // In this order, the last that a file watcher hears of the file is that it has arrived.
    if platform::exchange(path, &new.0).is_err() {
        return Ok(platform::rename(&new.0, path).map(|()| true)?);
    }
    let is_as_expected = new.holds(old);
    if !is_as_expected {
        platform::exchange(path, &new.0)?;
    }
    Ok(is_as_expected)
}

/// Writes over a file whose hard links a rename would cut, or whose owner it would change. A failure is undone.
fn overwrite_in_place(path: &Path, old: &[u8], bytes: &[u8]) -> Result<(), Error> {
    let file = OpenOptions::new().write(true).open(path)?;
    // What needs new space goes first, so that a full disk stops it before any old byte is touched.
    let (over_old, beyond) = bytes.split_at(old.len().min(bytes.len()));
    if let Err(error) = platform::write_at(&file, beyond, old.len()).and_then(|()| file.sync_data()) {
        file.set_len(old.len() as u64)?;
        return Err(error.into());
    }
    let put = |start: &[u8], length: usize| {
        platform::write_at(&file, start, 0).and_then(|()| file.set_len(length as u64))
    };
    Ok(put(over_old, bytes.len()).inspect_err(|_| drop(put(old, old.len())))?)
}
