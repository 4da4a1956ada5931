//! Reads a file's bytes and mode.

use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::Path;
use std::sync::Arc;

use crate::error::Error;
use crate::files::platform::{self, LINK_MODE};
use crate::files::reach::check_path;
use crate::limits::MOST_FILE_BYTES;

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

fn is_missing(error: &std::io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// `None` if there is no such file. A link is not followed.
pub(crate) fn read_raw(path: &Path) -> Result<Option<Raw>, Error> {
    check_path(path)?;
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
        Ok(found) if found.len() > MOST_FILE_BYTES => return Err(Error::TooLarge),
        Ok(found) => found,
    };
    // Some files hold more than their length says.
    let mut bytes = Vec::with_capacity(found.len() as usize + 1);
    match File::open(path).and_then(|file| file.take(MOST_FILE_BYTES + 1).read_to_end(&mut bytes)) {
        Err(error) if is_missing(&error) => Ok(None),
        Err(error) => Err(error.into()),
        Ok(length) if length as u64 > MOST_FILE_BYTES => Err(Error::TooLarge),
        Ok(_) => Ok(Some(Raw { bytes: bytes.into(), mode: platform::mode(&found) })),
    }
}
