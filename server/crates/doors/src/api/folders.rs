//! Each open session's `additionalDirectories` as the client names them, which may be through links.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use pillion_workspace::resolve;

#[derive(Clone)]
pub struct Folder {
    pub named: PathBuf,
    pub resolved: PathBuf,
}

impl Folder {
    pub fn new(named: PathBuf) -> Self {
        Self { resolved: resolve(&named), named }
    }

    /// The client's name for a resolved path, if that is in here.
    pub fn name_of(&self, path: &Path) -> Option<PathBuf> {
        path.strip_prefix(&self.resolved).ok().map(|inside| self.named.join(inside))
    }
}

#[derive(Clone, Default)]
pub struct OtherFolders(Arc<Mutex<HashMap<String, Vec<Folder>>>>);

impl OtherFolders {
    pub fn of(&self, session_id: &str) -> Vec<Folder> {
        self.0.lock().get(session_id).cloned().unwrap_or_default()
    }

    pub fn set(&self, session_id: &str, folders: Vec<Folder>) {
        self.0.lock().insert(session_id.to_owned(), folders);
    }

    pub fn forget(&self, session_id: &str) {
        self.0.lock().remove(session_id);
    }
}
