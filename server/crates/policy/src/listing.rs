//! Every command needs to know which of some hundred well-known paths exist, and hardly any do. One listing of their
//! folder rules most of them out, and costs far less than a look at each.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use pillion_workspace::resolve;

/// In a folder with more entries, looking at each path is quicker.
const MOST_NAMES: usize = 1000;

pub(crate) struct Listing {
    folder: PathBuf,
    /// The folder's entries in lower case, since a file system may ignore case. None if the folder could not be listed whole.
    names: Option<HashSet<Vec<u8>>>,
}

impl Listing {
    /// Lists a folder, whose path must have no link in it.
    pub fn of(folder: &Path) -> Self {
        let names = std::fs::read_dir(folder).ok().and_then(|entries| {
            let entries: Vec<_> = entries.take(MOST_NAMES).collect::<Result<_, _>>().ok()?;
            let names = entries.iter().map(|entry| entry.file_name().as_encoded_bytes().to_ascii_lowercase());
            (entries.len() < MOST_NAMES).then(|| names.collect())
        });
        Self { folder: folder.to_owned(), names }
    }

    fn rules_out(&self, path: &Path) -> bool {
        // Comparing bytes is much quicker than comparing a path's parts.
        let after_folder =
            path.as_os_str().as_encoded_bytes().strip_prefix(self.folder.as_os_str().as_encoded_bytes());
        let inside = after_folder.and_then(|rest| rest.strip_prefix(b"/"));
        let first = inside.and_then(|inside| inside.split(|byte| *byte == b'/').next());
        let (Some(first), Some(names)) = (first, &self.names) else { return false };
        !matches!(first, b"" | b"." | b"..") && !names.contains(&first.to_ascii_lowercase())
    }

    pub fn exists(&self, path: &Path) -> bool {
        !self.rules_out(path) && path.exists()
    }

    /// The path with its links followed.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        if self.rules_out(path) { path.to_owned() } else { resolve(path) }
    }
}
