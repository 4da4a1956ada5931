//! All that a verdict depends on besides the call itself, and the questions that every kind of call shares.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pillion_process::system::is_on_network;
use pillion_protocol::Mode;
use pillion_workspace::{are_alike, fold_path, ignores_case, is_within_alike, resolve, work_tree};

use crate::git::settings::GitSettings;
use crate::paths::PathRules;
use crate::self_running;
use crate::settings::{Level, Permissions};
use crate::shell::candidates::Candidates;

pub struct Policy<'a> {
    pub permissions: &'a Permissions,
    pub mode: Mode,
    pub root: &'a Path,
    pub settings_file: &'a Path,
    pub paths: PathRules,
    /// Git's settings. They are empty unless the gate has read them, which it does for a call that may write.
    pub git: Arc<GitSettings>,
    /// Where the session's own oversized results are.
    pub spill_folder: &'a Path,
    /// The settings ask for a sandbox, but none works on this machine.
    pub lacks_sandbox: bool,
    pub places: Places,
}

/// The folders that widen or narrow what a session may reach.
#[derive(Default)]
pub struct Places {
    /// The folders of the user's skills, which may be read.
    pub skills: Vec<PathBuf>,
    /// The only paths that a subagent may write. `None` if it may write the whole workspace.
    pub scope: Option<Vec<PathBuf>>,
    /// The paths that other subagents are working on, each after that subagent's name.
    pub held: Vec<(String, PathBuf)>,
}

impl Policy<'_> {
    /// Why a subagent may not write this path. `None` if it may.
    pub fn trespass(&self, path: &Path) -> Option<String> {
        let Places { scope, held, .. } = &self.places;
        let holder = held.iter().find(|(_, place)| is_within_alike(path, place));
        let is_outside =
            scope.as_ref().is_some_and(|scope| !scope.iter().any(|place| path.starts_with(place)));
        let held = holder.map(|(name, _)| format!("the subagent {name} is working on that file"));
        is_outside.then(|| "that file is outside of your scope".to_owned()).or(held)
    }

    /// Whether writing this file could make something run outside the sandbox. That is so for git's hooks and
    /// settings, for Pillion's settings and data, and for the files that other programs run by themselves.
    pub(crate) fn controls_what_runs(&self, path: &Path) -> bool {
        let inside = path.strip_prefix(self.paths.root_of(path).unwrap_or(self.root)).unwrap_or(path);
        let is_named = |part: &std::ffi::OsStr| {
            [".git", ".pillion", ".mcp.json"].iter().any(|name| are_alike(part, name))
        };
        let folded = fold_path(path);
        let is_at = |place: PathBuf| folded.starts_with(fold_path(&place));
        inside.iter().any(is_named)
            || are_alike(path, resolve(self.settings_file))
            || self.paths.is_in_data_folder(path)
            || self.self_running().into_iter().any(is_at)
    }

    /// Whether a command in the sandbox could reach a guarded file under another spelling. A guard covers one name,
    /// and the kernel cannot know which names a server or a FUSE program takes for the same.
    pub(crate) fn has_unguarded_spellings(&self) -> bool {
        let is_unguarded = |root: &PathBuf| is_on_network(root).unwrap_or(false) && ignores_case(root);
        self.paths.settings.sandbox.level != Level::Off && self.paths.roots().iter().any(is_unguarded)
    }

    /// Whether a command line sets out to change what runs. `written` are the files that it names for writing.
    pub(crate) fn changes_what_runs(&self, candidates: &Candidates, written: &[PathBuf]) -> bool {
        candidates.sets_up_git() || written.iter().any(|path| self.controls_what_runs(&resolve(path)))
    }

    /// The settings files and folders that Pillion itself obeys.
    pub(crate) fn own_settings(&self) -> Vec<PathBuf> {
        let in_roots =
            self.paths.roots().iter().flat_map(|root| [root.join(".pillion"), root.join(".mcp.json")]);
        in_roots.chain([self.settings_file.to_owned()]).collect()
    }

    /// The files and folders that run by themselves, whether or not they exist.
    pub(crate) fn self_running(&self) -> Vec<PathBuf> {
        let top = work_tree(self.root).filter(|top| *top != self.root);
        let folders = self.paths.roots().iter().map(PathBuf::as_path).chain(top);
        folders.flat_map(self_running::places_in).chain(self.git.self_running.iter().cloned()).collect()
    }
}
