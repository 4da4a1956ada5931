//! Maps between the open documents' paths and the editor's own URIs for them.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use tower_lsp_server::ls_types::Uri;

use crate::lsp::uris;

#[derive(Default)]
pub struct Names(Mutex<Maps>);

#[derive(Default)]
struct Maps {
    uris: HashMap<PathBuf, Uri>,
    paths: HashMap<String, PathBuf>,
    /// The files whose names have got another spelling since the editor opened them.
    respelled: HashSet<PathBuf>,
}

impl Maps {
    fn remove(&mut self, path: &Path) -> Option<Uri> {
        self.respelled.remove(path);
        let uri = self.uris.remove(path)?;
        self.paths.remove(uri.as_str());
        Some(uri)
    }
}

impl Names {
    /// Returns the document's path. `None` if it is no local file, or is open under another name already,
    /// through a link: only the first name is followed.
    pub fn add(&self, uri: Uri) -> Option<PathBuf> {
        let path = pillion_workspace::resolve_chosen(&uris::to_path(&uri)?);
        let mut maps = self.0.lock();
        // An editor that follows a move opens the new name before it closes the old one.
        if maps.respelled.contains(&path) {
            maps.remove(&path);
        }
        if *maps.uris.entry(path.clone()).or_insert(uri.clone()) != uri {
            return None;
        }
        maps.paths.insert(uri.as_str().to_owned(), path.clone());
        Some(path)
    }

    pub fn remove(&self, path: &Path) {
        self.0.lock().remove(path);
    }

    /// Gives a document another path, and leaves it its URI.
    pub fn respell(&self, from: &Path, to: &Path) {
        let mut maps = self.0.lock();
        if let Some(uri) = maps.remove(from) {
            maps.paths.insert(uri.as_str().to_owned(), to.to_owned());
            maps.uris.insert(to.to_owned(), uri);
            maps.respelled.insert(to.to_owned());
        }
    }

    pub fn path(&self, uri: &Uri) -> Option<PathBuf> {
        self.0.lock().paths.get(uri.as_str()).cloned()
    }

    pub fn uri(&self, path: &Path) -> Option<Uri> {
        self.0.lock().uris.get(path).cloned().or_else(|| uris::from_path(path))
    }

    pub fn all(&self) -> Vec<(PathBuf, Uri)> {
        self.0.lock().uris.clone().into_iter().collect()
    }
}
