//! Which files are watched for the changes that commands make.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::limits::MOST_FILE_BYTES;

/// The bytes of a larger file are not kept.
pub const LARGEST_KEPT_FILE: u64 = MOST_FILE_BYTES;

/// Which files are watched.
#[derive(Clone)]
pub struct Scope {
    pub roots: Vec<PathBuf>,
    /// Picks the files and folders that must never be copied into the history.
    pub is_hidden: Arc<dyn Fn(&Path) -> bool + Send + Sync>,
    /// How many bytes are kept, in all, of the files that git lacks.
    pub most_bytes: u64,
}

impl Scope {
    pub(super) fn is_same(&self, other: &Self) -> bool {
        self.roots == other.roots && Arc::ptr_eq(&self.is_hidden, &other.is_hidden)
    }
}
