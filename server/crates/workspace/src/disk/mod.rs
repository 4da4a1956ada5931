//! Reads files: their bytes, their text, and a stamp that tells whether they have changed.

mod declared;
mod encoding;
pub(crate) mod stand_in;
pub(crate) mod writing;

use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::Path;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

pub use self::declared::{EncodingRule, Encodings};
pub use self::encoding::{Format, decode};
pub use self::writing::write_text;
use crate::{Error, platform};

pub(crate) const MOST_BYTES: u64 = 32 << 20;
/// The mode of a symbolic link, as git writes it too.
pub(crate) const LINK_MODE: u32 = 0o120_000;

/// The clock that stamps files can be this far behind the system's, in nanoseconds.
pub(crate) const CLOCK_TICK: i64 = 20_000_000;

/// What a file is besides its text, which is all that is needed to bring it back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Form {
    pub format: Format,
    pub mode: u32,
}

impl Form {
    pub(crate) fn is_read_only(self) -> bool {
        self.mode & 0o222 == 0
    }
}

/// A file or a symbolic link, exactly as the disk has it. A link's bytes are its target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Raw {
    pub bytes: Arc<[u8]>,
    pub mode: u32,
}

impl Raw {
    pub(crate) fn is_link(&self) -> bool {
        self.mode == LINK_MODE
    }
}

/// A file with its text. That of a binary file or a link is a stand-in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct DiskFile {
    pub text: String,
    pub format: Format,
    /// The encoding was only guessed, so text that is not ASCII may mean other characters than it shows.
    pub is_guessed: bool,
    pub raw: Raw,
}

impl DiskFile {
    pub fn of(raw: Raw, declared: Option<Format>) -> Self {
        let stated = declared.and_then(|format| format.decode_exactly(&raw.bytes));
        let is_stated = stated.is_some();
        let decoded = stated.or_else(|| Format::decode(&raw.bytes).ok());
        match decoded.filter(|(text, _)| !raw.is_link() && !stand_in::is_in(text)) {
            Some((text, format)) => Self { text, format, is_guessed: !is_stated && format.is_legacy(), raw },
            None => Self { text: stand_in::of(&raw), format: Format::default(), is_guessed: false, raw },
        }
    }

    pub fn form(&self) -> Form {
        Form { format: self.format, mode: self.raw.mode }
    }

    /// Why it has no text of its own, if it has none.
    pub fn lack_of_text(&self) -> Option<Error> {
        stand_in::is_in(&self.text)
            .then(|| if self.raw.is_link() { Error::BecameLink } else { Error::Binary })
    }
}

/// A file's inode, length and change time. No write leaves all three as they were, but for one within the
/// same tick of the file clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Identity {
    pub inode: u64,
    pub length: u64,
    /// In nanoseconds since 1970. No program can set it back.
    pub changed_at: i64,
}

/// Tells without reading a file that it has not changed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DiskStamp {
    /// `None` if there is no such file.
    pub identity: Option<Identity>,
    /// It had only just changed, so it could change again within the same tick of the file clock.
    is_recent: bool,
}

impl DiskStamp {
    pub fn of(path: &Path) -> Self {
        let now = nanoseconds_now();
        Self::new(platform::look_at(path).map(|found| found.identity), now)
    }

    /// `looked_at` is a time before the identity was read.
    pub fn new(identity: Option<Identity>, looked_at: i64) -> Self {
        let is_recent = identity.is_some_and(|Identity { changed_at, .. }| {
            let tick = if changed_at % 1_000_000_000 == 0 { 2_000_000_000 } else { CLOCK_TICK };
            looked_at - changed_at < tick
        });
        Self { identity, is_recent }
    }

    pub fn still_holds(self, now: Self) -> bool {
        !self.is_recent && self.identity == now.identity
    }
}

pub(crate) fn nanoseconds_now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as i64
}

fn is_missing(error: &std::io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// `None` if there is no such file. A link is not followed.
pub(crate) fn read_raw(path: &Path) -> Result<Option<Raw>, Error> {
    // Look before opening: opening a FIFO would wait for a writer.
    let found = match fs::symlink_metadata(path) {
        Err(error) if is_missing(&error) => return Ok(None),
        Err(error) => return Err(error.into()),
        Ok(found) if found.is_symlink() => {
            let bytes = fs::read_link(path)?.into_os_string().into_encoded_bytes();
            return Ok(Some(Raw { bytes: bytes.into(), mode: LINK_MODE }));
        }
        Ok(found) if found.is_dir() => return Err(Error::Folder),
        Ok(found) if !found.is_file() => return Err(Error::Special),
        Ok(found) if found.len() > MOST_BYTES => return Err(Error::TooLarge),
        Ok(found) => found,
    };
    // Some files hold more than their length says.
    let mut bytes = Vec::with_capacity(found.len() as usize + 1);
    match File::open(path).and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes)) {
        Err(error) if is_missing(&error) => Ok(None),
        Err(error) => Err(error.into()),
        Ok(length) if length as u64 > MOST_BYTES => Err(Error::TooLarge),
        Ok(_) => Ok(Some(Raw { bytes: bytes.into(), mode: platform::mode(&found) })),
    }
}

/// A file's text in whatever encoding it has, or `None` if there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>, Error> {
    read_raw(&crate::resolve(path))?.map(|raw| decode(&raw.bytes)).transpose()
}
