//! Where a file's current text lives: in a buffer, with an ACP client, or on disk.

use std::path::{Path, PathBuf};

use pillion_text::Rope;

use super::buffers::{Cursor, SyncState};
use super::client::Served;
use super::disk::{self, DiskFile, DiskStamp, Encodings, Format};
use super::paths::is_behind_link;
use super::spelling::listed_otherwise;
use crate::error::Error;

/// Where a draft's text came from, and so where a change to it must go.
#[derive(Default)]
pub(crate) struct Source {
    pub disk: Option<DiskFile>,
    /// An open buffer, unless it only shows a file that is gone.
    pub buffer: Option<(Cursor, SyncState)>,
    pub buffer_text: Option<Rope>,
    pub is_untrusted: bool,
    pub client: Option<Served>,
    /// The encoding that the project declares for the file.
    pub declared: Option<Format>,
    /// A folder has the file's name, so there is no such file.
    is_folder: bool,
    /// The disk takes the name for that of this file, so there is no file of this very name.
    pub listed_as: Option<PathBuf>,
    /// The stamp that the file had just before it was read.
    pub stamp: Option<DiskStamp>,
}

impl Source {
    pub fn on_disk(disk: Option<DiskFile>) -> Self {
        Self { disk, ..Self::default() }
    }

    /// Whether the disk has a binary file or a link.
    pub fn is_binary(&self) -> bool {
        self.disk.as_ref().is_some_and(|disk| disk.lack_of_text().is_some())
    }

    /// Fails for a folder, a binary file or a link. Only taking a change back can deal with those.
    pub fn require_text(&self) -> Result<(), Error> {
        if self.is_folder {
            return Err(Error::Folder);
        }
        self.disk.as_ref().and_then(DiskFile::lack_of_text).map_or(Ok(()), Err)
    }
}

/// Begins a source with what the disk says. Also returns the file, or why it cannot be read.
pub(crate) fn look_at_disk(
    root: &Path,
    encodings: &Encodings,
    path: &Path,
) -> (Source, Result<Option<DiskFile>, Error>) {
    let mut source =
        Source { stamp: Some(DiskStamp::of(path)), declared: encodings.of(path), ..Source::default() };
    let is_behind_link = is_behind_link(path);
    source.listed_as = if is_behind_link { None } else { listed_otherwise(path) };
    let raw = if is_behind_link || source.listed_as.is_some() { Ok(None) } else { disk::read_raw(path) };
    let file = match raw {
        Err(Error::Folder) => {
            source.is_folder = true;
            Ok(None)
        }
        Ok(None) if path.starts_with(root) && !root.is_dir() => Err(Error::WorkspaceGone(root.to_owned())),
        raw => raw.map(|raw| raw.map(|raw| DiskFile::of(raw, source.declared))),
    };
    (source, file)
}
