//! Works out what one command may reach in the sandbox.

use std::path::PathBuf;

use pillion_process::Bounds;
use pillion_workspace::{expand_home, resolve};

use super::repository::{Repository, tracked};
use super::survey::Found;
use super::{Execution, Policy};
use crate::settings::{Level, Sandbox};

/// Keys that programs keep in the user's home.
const CREDENTIALS: &str = ".ssh .gnupg .aws .azure .kube .netrc .git-credentials .pypirc .docker .config/gh .config/gcloud \
                           .cargo/credentials .cargo/credentials.toml .password-store .local/share/keyrings";
/// What package managers write to as they fetch: the variable that moves it, its usual place, and the
/// folders in that. A command with the network may too. None of them is on PATH or holds settings.
const CACHES: [(&str, &str, &str); 9] = [
    ("CARGO_HOME", ".cargo", "registry git"),
    ("npm_config_cache", ".npm", "."),
    ("XDG_CACHE_HOME", ".cache", "pip uv pypoetry yarn pnpm node-gyp composer deno"),
    ("XDG_DATA_HOME", ".local/share", "pnpm/store"),
    ("GOPATH", "go", "pkg"),
    ("YARN_GLOBAL_FOLDER", ".yarn/berry", "."),
    ("BUN_INSTALL", ".bun", "install/cache"),
    ("GRADLE_USER_HOME", ".gradle", "caches"),
    ("MAVEN_USER_HOME", ".m2", "repository"),
];
/// Each is a mount.
const MOST_TRACKED: usize = 500;

impl Policy<'_> {
    pub async fn bounds(&self, sandbox: &Sandbox, execution: &Execution, found: Found) -> Bounds {
        let (root, needs) = (self.root, self.needs(execution));
        let network = !execution.only_reads && (execution.network || sandbox.network);
        let named =
            |paths: &[PathBuf]| paths.iter().map(|path| root.join(expand_home(path))).collect::<Vec<_>>();
        let is_writing = !execution.only_reads && sandbox.level == Level::WorkspaceWrite;
        let (places, may_write) = (&self.places, is_writing && self.places.scope.is_none());
        let roots = [&[root.to_owned()][..], &places.folders].concat();
        let mut writable = if execution.only_reads { Vec::new() } else { named(&sandbox.writable) };
        writable.extend(if network { caches() } else { Vec::new() });
        // A command could have put a link there, to anywhere.
        writable.retain(|path| !path.starts_with(root) || !may_write && resolve(path) == *path);
        // A command could not make them.
        writable.iter().for_each(|folder| drop(std::fs::create_dir_all(folder)));
        let mut writable: Vec<_> = writable.iter().map(|path| resolve(path)).collect();
        let own = places.scope.as_ref().unwrap_or(&roots).iter();
        writable.extend(own.filter(|path| is_writing && path.exists() && resolve(path) == **path).cloned());

        let (repository, mut kept, mut hidden) = (Repository::around(root), found.read_only, found.hidden);
        let tracked =
            if needs.runs_git && !hidden.is_empty() { tracked(root, &hidden).await } else { Vec::new() };
        // Git would record what it cannot see as deleted, and a switch that it can only half make as whole.
        let is_whole =
            |own: &&Repository| tracked.len() <= MOST_TRACKED && (own.top == root || !needs.sweeps_work_tree);
        if may_write && (needs.runs_git || needs.writes_authority) {
            writable.extend(repository.iter().filter(is_whole).map(|own| own.folder.clone()));
        }
        if !needs.writes_authority {
            kept.extend([root.join(".pillion"), root.join(".mcp.json"), self.settings_file.to_owned()]);
            kept.extend(roots.iter().map(|root| root.join(".git")).filter(|own| !writable.contains(own)));
            kept.extend(repository.iter().flat_map(Repository::authority));
        }
        kept.extend(places.held.iter().map(|(_, place)| place.clone()));
        // One that stays hidden gets an entry of its own, on which git fails and does not take it for gone.
        let mut for_git = Vec::new();
        for (path, is_same) in
            tracked.into_iter().take(MOST_TRACKED).filter(|(path, _)| resolve(path) == *path)
        {
            let is_in_hidden_folder = hidden.extract_if(.., |hidden| *hidden == path).count() == 0;
            match is_same && needs.runs_only_git {
                true => for_git.extend(is_in_hidden_folder.then_some(path)),
                false => hidden.push(path),
            }
        }
        let mut shown: Vec<_> =
            named(&self.permissions.read_roots).iter().map(|path| resolve(path)).collect();
        hidden.extend(credential_paths().filter(|path| !shown.contains(path) && !writable.contains(path)));
        hidden.extend(self.permissions.deny.iter().filter_map(|rule| rule.unreadable_place()));
        hidden.push(self.data_folder.to_owned());
        let mut hidden: Vec<_> = hidden.iter().map(|path| resolve(path)).collect();
        hidden.retain(|path| path.exists() && !root.starts_with(path));

        // A scope must not open what is closed to the whole session.
        let closed = Vec::from_iter(kept.iter().map(|path| resolve(path)).chain(hidden.iter().cloned()));
        let is_scope = |path: &PathBuf| places.scope.as_ref().is_some_and(|scope| scope.contains(path));
        writable.retain(|path| !is_scope(path) || !closed.iter().any(|closed| path.starts_with(closed)));

        // So that they are there under a folder that the sandbox replaces.
        shown.extend(repository.into_iter().flat_map(|own| [own.top, own.folder]).chain(roots));
        shown
            .extend(std::env::var_os("VIRTUAL_ENV").map(PathBuf::from).filter(|path| resolve(path) == *path));
        shown.retain(|path| !writable.iter().any(|writable| path.starts_with(writable)));
        // A link among these must not bring anything else into view.
        let kept = kept.iter().map(|path| resolve(path));
        shown.extend(kept.filter(|path| writable.iter().any(|writable| path.starts_with(writable))));
        shown.retain(|path| path.exists() && !hidden.iter().any(|hidden| path.starts_with(hidden)));
        // A skill's scripts must run, though its folder may be within Pillion's own.
        let skills = places.skills.iter().filter(|skill| !writable.iter().any(|own| skill.starts_with(own)));
        Bounds { read_only: [shown, for_git, skills.cloned().collect()].concat(), writable, hidden, network }
    }
}

/// The files and folders in the user's home that hold keys.
pub(crate) fn credential_paths() -> impl Iterator<Item = PathBuf> {
    let home = std::env::home_dir().unwrap_or_default();
    CREDENTIALS.split_whitespace().map(move |name| resolve(&home.join(name)))
}

/// A cache that is missing is made, since a command could not.
fn caches() -> Vec<PathBuf> {
    let Some(home) = std::env::home_dir() else { return Vec::new() };
    let mut caches = Vec::new();
    for (variable, usual, names) in CACHES {
        let folder = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
        let folder = folder.unwrap_or(home.join(usual));
        for name in names.split(' ') {
            let path: PathBuf = folder.join(name).components().collect();
            let is_usual =
                ["registry", "git"].contains(&name) && folder.exists() || ["pip", "uv"].contains(&name);
            if is_usual || usual == ".npm" {
                let _ = std::fs::create_dir_all(&path);
            }
            caches.extend(path.exists().then_some(path));
        }
    }
    caches
}
