//! Works out the workspace from what the editor says.

use std::path::{Path, PathBuf};

use pillion_workspace::resolve;
use tower_lsp_server::ls_types::{InitializeParams, WorkspaceFolder};

use super::LspDoor;
use super::uris;

impl LspDoor {
    /// A stock editor's further folders are only those of other languages.
    pub(super) fn change_folders(&self, added: &[WorkspaceFolder], removed: &[WorkspaceFolder]) {
        let path = |folder: &WorkspaceFolder| uris::to_path(&folder.uri).map(|path| resolve(&path));
        let (mut folders, removed) = (self.folders.lock(), Vec::from_iter(removed.iter().filter_map(path)));
        folders.retain(|folder| !removed.contains(folder));
        folders.extend(
            added.iter().filter_map(path).filter(|added| self.client.is_plugin && *added != self.root),
        );
    }

    pub(super) fn all_folders(&self) -> Vec<PathBuf> {
        [self.root.clone()].into_iter().chain(self.folders.lock().clone()).collect()
    }

    /// The innermost one that holds the file.
    pub(super) fn folder_of(&self, path: &Path) -> Option<PathBuf> {
        let holding = self.all_folders().into_iter().filter(|folder| path.starts_with(folder));
        holding.max_by_key(|folder| folder.as_os_str().len())
    }
}

/// The folder that the client names. A stock editor may name one language's subfolder, so there it
/// widens to the repository, but never past the folder that the editor started in.
#[allow(deprecated, reason = "outside a repository, Helix sends only `rootPath`")]
pub fn find(params: &InitializeParams, is_plugin: bool) -> PathBuf {
    let current = resolve(&std::env::current_dir().unwrap_or_else(|_| "/".into()));
    let first_folder = params.workspace_folders.iter().flatten().map(|folder| &folder.uri);
    let named = first_folder
        .chain(&params.root_uri)
        .find_map(uris::to_path)
        .or(params.root_path.as_ref().map(PathBuf::from));
    let named = resolve(&current.join(named.unwrap_or_default()));
    if is_plugin {
        return named;
    }
    // Helix starts a server in the language's folder, but passes on the PWD that it was started with.
    let is_helix = params.client_info.as_ref().is_some_and(|client| client.name == "helix");
    let started_in = std::env::var_os("PWD").filter(|_| is_helix).map(|folder| resolve(Path::new(&folder)));
    let started_in =
        started_in.filter(|folder| folder.is_absolute() && named.starts_with(folder)).unwrap_or(current);
    match pillion_workspace::work_tree(&named) {
        Some(repository) if named.starts_with(&started_in) => {
            if repository.starts_with(&started_in) {
                repository.to_owned()
            } else {
                started_in
            }
        }
        _ => named,
    }
}
