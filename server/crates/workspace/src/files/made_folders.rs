//! The folders that were made for new files, which go again with the last of those files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

#[derive(Default)]
pub(crate) struct MadeFolders(Mutex<HashSet<PathBuf>>);

/// How many of the folders above a file do not exist.
pub(crate) fn count_missing(file: &Path) -> usize {
    file.ancestors().skip(1).take_while(|folder| !folder.exists()).count()
}

impl MadeFolders {
    /// The nearest `count` folders above a file were made for it.
    pub fn note(&self, file: &Path, count: usize) {
        self.0.lock().extend(file.ancestors().skip(1).take(count).map(Path::to_owned));
    }

    pub fn note_missing(&self, file: &Path) {
        self.note(file, count_missing(file));
    }

    pub fn remove_above(&self, file: &Path) {
        let made = self.0.lock();
        for folder in file.ancestors().skip(1).take_while(|folder| made.contains(*folder)) {
            // This fails for one that is not empty.
            let _ = std::fs::remove_dir(folder);
        }
    }
}
