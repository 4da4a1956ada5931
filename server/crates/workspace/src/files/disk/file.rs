//! A file on disk, with its text, its encoding and its mode.

use std::path::Path;

use super::encoding::{Format, decode};
use super::raw::{Raw, read_raw};
use super::stand_in;
use crate::error::Error;
use crate::files::paths::resolve;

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

    /// Why the file has no text of its own. `None` for a text file.
    pub fn lack_of_text(&self) -> Option<Error> {
        stand_in::is_in(&self.text)
            .then(|| if self.raw.is_link() { Error::BecameLink } else { Error::Binary })
    }
}

/// A file's text in whatever encoding it has, or `None` if there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>, Error> {
    read_raw(&resolve(path))?.map(|raw| decode(&raw.bytes)).transpose()
}
