//! What git's settings say about other files: where the hooks are, and which files the settings need.

use std::path::{Path, PathBuf};

use pillion_secrets::{Suspicion, secrets_in_value};
use pillion_workspace::{expand_home, guarded, resolve, work_tree};

use super::repository::ask_git;

/// The settings whose value is a file or a folder that git reads.
const NAMING_FILES: [&str; 6] = [
    "core.hookspath",
    "core.excludesfile",
    "core.attributesfile",
    "commit.template",
    "init.templatedir",
    "gpg.ssh.allowedsignersfile",
];

#[derive(Default)]
pub struct GitSettings {
    /// The folder of hooks, what its links lead to, and the files that the repository's settings include.
    pub(crate) self_running: Vec<PathBuf>,
    /// All that git reads for its settings.
    pub(crate) files: Vec<PathBuf>,
}

impl GitSettings {
    /// Asks git for its settings. Also has the masker learn the logins among them, which may stand in a worktree's
    /// main repository or in an included file.
    pub async fn of(root: &Path) -> Self {
        let top = work_tree(root).unwrap_or(root);
        let listing = ask_git(top, &["config", "--list", "--show-origin", "--show-scope", "-z"]).await;
        let listing = listing.unwrap_or_default();
        let mut settings = Self::default();
        let mut hooks = top.join(".git/hooks");
        // Each setting is its scope, its origin, and its name and value with a newline between them.
        for setting in listing.split('\0').collect::<Vec<_>>().chunks_exact(3) {
            let (name, value) = setting[2].split_once('\n').unwrap_or((setting[2], ""));
            let last_name = name.rsplit('.').next().unwrap_or(name);
            pillion_secrets::learn(secrets_in_value(last_name, value, Suspicion::ByName));
            // The name of `url.URL.insteadOf` has a URL in it.
            pillion_secrets::learn(secrets_in_value("url", name, Suspicion::ByName));
            let named = || guarded(top.join(expand_home(Path::new(value))));
            if let Some(origin) = setting[1].strip_prefix("file:").map(|origin| top.join(origin)) {
                let real = resolve(&origin);
                let is_included = !real.iter().any(|part| part == ".git");
                settings.self_running.extend(is_included.then_some(real));
                settings.files.push(origin);
            }
            // A project that arrives as an archive could name any file of the user's.
            if NAMING_FILES.contains(&name) && setting[0] != "local" {
                settings.files.push(named());
            }
            if name == "core.hookspath" {
                hooks = named();
            }
        }
        let entries = std::fs::read_dir(&hooks).into_iter().flatten().flatten();
        let links = entries.map(|entry| entry.path()).filter(|path| path.is_symlink());
        settings.self_running.extend(links.chain([hooks]).map(|path| resolve(&path)));
        settings.self_running.retain(|path| !root.starts_with(path));
        settings.self_running.dedup();
        settings.files.dedup();
        settings
    }
}
