//! Every command needs to know which of some hundred well-known paths exist, and hardly any do. One listing of their
//! folder rules most of them out, and costs far less than a look at each.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use pillion_workspace::resolve;

/// In a folder with more entries, looking at each path is quicker.
const MOST_NAMES: usize = 1000;

pub(super) struct Listing {
    folder: PathBuf,
    /// In lower case, since a file system may ignore case. None if the folder could not be listed whole.
    names: Option<HashSet<OsString>>,
}

impl Listing {
    /// `folder` has no link in it.
    pub fn of(folder: &Path) -> Self {
        let names = std::fs::read_dir(folder).ok().and_then(|entries| {
            let entries: Vec<_> = entries.take(MOST_NAMES).collect::<Result<_, _>>().ok()?;
            let names = entries.iter().map(|entry| entry.file_name().to_ascii_lowercase());
            (entries.len() < MOST_NAMES).then(|| names.collect())
        });
        Self { folder: folder.to_owned(), names }
    }

    fn rules_out(&self, path: &Path) -> bool {
        let first = path.strip_prefix(&self.folder).ok().and_then(|inside| inside.iter().next());
        let is_missing = |(first, names): (&std::ffi::OsStr, &HashSet<_>)| {
            first != ".." && !names.contains(&first.to_ascii_lowercase())
        };
        first.zip(self.names.as_ref()).is_some_and(is_missing)
    }

    pub fn exists(&self, path: &Path) -> bool {
        !self.rules_out(path) && path.exists()
    }

    /// The path with its links followed.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        if self.rules_out(path) { path.to_owned() } else { resolve(path) }
    }
}
