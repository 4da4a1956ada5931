//! The folders that the editor has open. A session works in one of them.

use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use pillion_process::Environment;
use pillion_workspace::{resolve, resolve_chosen};

use super::capabilities::Capabilities;

pub struct Folders {
    root: PathBuf,
    /// Only a plugin's further folders count. A stock editor's are just the roots of other languages.
    takes_others: bool,
    others: Mutex<Vec<PathBuf>>,
}

impl Folders {
    pub fn new(root: PathBuf, capabilities: &Capabilities) -> Self {
        Self { root, takes_others: capabilities.is_plugin, others: Mutex::default() }
    }

    /// The workspace of a session that is started for no file in particular.
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn add(&self, folder: &Path) {
        if self.takes_others {
            self.others.lock().extend(Some(resolve_chosen(folder)).filter(|folder| *folder != self.root));
        }
    }

    pub fn remove(&self, folder: &Path) {
        let removed = resolve(folder);
        self.others.lock().retain(|folder| *folder != removed);
    }

    pub fn all(&self) -> Vec<PathBuf> {
        [self.root.clone()].into_iter().chain(self.others.lock().clone()).collect()
    }

    /// The innermost folder that holds the file.
    pub fn holding(&self, path: &Path) -> Option<PathBuf> {
        let holding = self.all().into_iter().filter(|folder| path.starts_with(folder));
        holding.max_by_key(|folder| folder.as_os_str().len())
    }
}

/// `named` is the first folder that the editor names, and `current` the one that it has started Pillion in.
///
/// A stock editor may name one language's subfolder, so its root widens to the repository, but never past the
/// folder that the editor was started in.
pub fn find_root(
    named: Option<PathBuf>,
    capabilities: &Capabilities,
    current: PathBuf,
    environment: &Environment,
) -> PathBuf {
    let named = resolve_chosen(&current.join(named.unwrap_or_default()));
    if capabilities.is_plugin {
        return named;
    }
    let started_in = environment
        .get("PWD")
        .filter(|_| capabilities.quirks.starts_server_in_language_root)
        .map(|folder| resolve(Path::new(&folder)))
        .filter(|folder| folder.is_absolute() && named.starts_with(folder))
        .unwrap_or(current);
    match pillion_workspace::work_tree(&named).filter(|_| named.starts_with(&started_in)) {
        Some(repository) if repository.starts_with(&started_in) => repository.to_owned(),
        Some(_) => started_in,
        None => named,
    }
}
