//! The client's own names for its sessions' folders.
//!
//! The engine works with resolved paths. A client that names a folder through a link knows its files only by
//! that name, so each path is translated back before it is sent.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use pillion_workspace::resolve_chosen;

#[derive(Clone)]
pub struct Folder {
    /// The folder's path as the client gave it.
    pub named: PathBuf,
    /// The same without links.
    pub resolved: PathBuf,
}

impl Folder {
    pub fn new(named: PathBuf) -> Self {
        Self { resolved: resolve_chosen(&named), named }
    }

    /// The client's name for a resolved path, if the path is in this folder.
    pub fn name_of(&self, path: &Path) -> Option<PathBuf> {
        let inside = path.strip_prefix(&self.resolved).ok()?;
        // Joining an empty path would add a slash.
        Some(if inside.as_os_str().is_empty() { self.named.clone() } else { self.named.join(inside) })
    }
}

/// One session's folders: its `cwd`, and then its `additionalDirectories`. The default translates nothing.
#[derive(Clone, Default)]
pub struct ClientPaths(Arc<[Folder]>);

impl ClientPaths {
    pub fn new(cwd: Folder, additional: Vec<Folder>) -> Self {
        Self([cwd].into_iter().chain(additional).collect())
    }

    pub fn additional(&self) -> &[Folder] {
        self.0.get(1..).unwrap_or_default()
    }

    /// The client's name for a resolved path, if the path is in one of the folders.
    pub fn inside(&self, path: &Path) -> Option<PathBuf> {
        self.0.iter().find_map(|folder| folder.name_of(path))
    }

    /// The client's name for a resolved path. A path outside the folders stays as it is.
    pub fn path(&self, path: &Path) -> PathBuf {
        self.inside(path).unwrap_or_else(|| path.to_owned())
    }

    /// The same as `path`, as text.
    pub fn text(&self, path: &Path) -> String {
        self.path(path).to_string_lossy().into_owned()
    }
}

/// The folders that one client has named. Clones share their contents.
#[derive(Clone, Default)]
pub struct ClientFolders(Arc<Mutex<Named>>);

#[derive(Default)]
struct Named {
    /// The folders of each open session, by its id.
    sessions: HashMap<String, ClientPaths>,
    /// The latest name of each `cwd`, by its resolved path. It outlasts the sessions, which can still be listed.
    workspaces: HashMap<PathBuf, PathBuf>,
}

impl ClientFolders {
    pub fn of(&self, session_id: &str) -> ClientPaths {
        self.0.lock().sessions.get(session_id).cloned().unwrap_or_default()
    }

    /// The client's name for the folder of a session, which need not be open.
    pub fn cwd(&self, session_id: &str, workspace: &Path) -> Option<PathBuf> {
        self.of(session_id).inside(workspace).or_else(|| self.0.lock().workspaces.get(workspace).cloned())
    }

    pub fn set(&self, session_id: &str, paths: ClientPaths) {
        let mut named = self.0.lock();
        if let Some(cwd) = paths.0.first() {
            named.workspaces.insert(cwd.resolved.clone(), cwd.named.clone());
        }
        named.sessions.insert(session_id.to_owned(), paths);
    }

    pub fn forget(&self, session_id: &str) {
        self.0.lock().sessions.remove(session_id);
    }
}
