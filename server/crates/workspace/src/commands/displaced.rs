//! Uncommitted work that a command has taken out of a file, as `git stash` does. When a later command brings
//! it back, it is still whoever's it was, and is no hunk of that command's.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use pillion_text::{has_change, merge};

/// The most bytes of committed and uncommitted text that are remembered, over all files.
const MOST_BYTES: usize = 32 << 20;

#[derive(Default)]
pub(super) struct Displaced {
    /// For each file, its committed text and the uncommitted one that this replaced.
    files: HashMap<PathBuf, (String, String)>,
    bytes: usize,
}

impl Displaced {
    pub fn note(&mut self, path: &Path, uncommitted: String, committed: &str) {
        self.remove(path);
        let bytes = self.bytes + uncommitted.len() + committed.len();
        if bytes <= MOST_BYTES {
            self.bytes = bytes;
            self.files.insert(path.to_owned(), (committed.to_owned(), uncommitted));
        }
    }

    /// If the change from `old` to `new` brings the file's displaced work back, returns `old` with only that.
    pub fn take_if_back(&mut self, path: &Path, old: &str, new: &str) -> Option<String> {
        let (committed, uncommitted) = self.files.get(path)?;
        let brought_back = merge(committed, uncommitted, old).ok()?;
        if brought_back == old || !has_change(new, old, &brought_back) {
            return None;
        }
        self.remove(path);
        Some(brought_back)
    }

    fn remove(&mut self, path: &Path) {
        self.bytes -=
            self.files.remove(path).map_or(0, |(committed, uncommitted)| committed.len() + uncommitted.len());
    }
}
