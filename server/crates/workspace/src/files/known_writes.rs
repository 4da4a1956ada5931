//! The editor's saves and Pillion's own writes. Where a command's writes cannot be seen, these tell which
//! changes are not the command's.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::disk::Raw;

/// The latest write of each file. `None` is its removal.
pub(crate) type Log = Mutex<HashMap<PathBuf, Option<Raw>>>;

/// Clones share their logs. With no log, nothing is kept.
#[derive(Clone, Default)]
pub(crate) struct KnownWrites(Arc<Mutex<Vec<Weak<Log>>>>);

impl KnownWrites {
    /// Gets every write from now on, until it is dropped.
    pub(crate) fn start_log(&self) -> Arc<Log> {
        let log = Arc::default();
        self.0.lock().push(Arc::downgrade(&log));
        log
    }

    pub fn are_wanted(&self) -> bool {
        let mut logs = self.0.lock();
        logs.retain(|log| log.strong_count() > 0);
        !logs.is_empty()
    }

    pub fn add(&self, path: &Path, file: Option<Raw>) {
        for log in self.0.lock().iter().filter_map(Weak::upgrade) {
            log.lock().insert(path.to_owned(), file.clone());
        }
    }
}
