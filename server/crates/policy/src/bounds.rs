//! Works out what one command may reach in the sandbox.

use std::path::{Path, PathBuf};

use pillion_process::Bounds;
use pillion_workspace::{expand_home, resolve};

use super::caches::caches;
use super::command::Needs;
use super::listing::Listing;
use super::repository::{Repository, build_output, committed, tracked};
use super::{Execution, Found, Policy, home};
use crate::settings::Level;

/// Each is a mount.
const MOST_TRACKED: usize = 500;

fn is_within(path: &Path, places: &[PathBuf]) -> bool {
    places.iter().any(|place| path.starts_with(place))
}

impl Policy<'_> {
    /// `found` is what the sandbox is to guard within the workspace.
    pub async fn bounds(&self, execution: &Execution, found: Found) -> Bounds {
        let sandbox = &self.paths.settings.sandbox;
        let needs = self.needs(execution);
        let network = !execution.only_reads && (execution.network || sandbox.network);
        let is_writing = !execution.only_reads && sandbox.level == Level::WorkspaceWrite;
        let mut writable = self.writable(execution, is_writing, network);
        let home =
            home::folder().filter(|home| self.paths.root_of(home).is_none() && home.parent().is_some());
        // A repository of the whole home stays out of view, and git would record its files as deleted.
        let repository = Repository::around(self.root);
        let is_in_view = |own: &&Repository| home.as_ref().is_none_or(|home| !home.starts_with(&own.top));

        let in_root = Listing::of(self.root);
        let in_home = Listing::of(&home::folder().unwrap_or_default());
        let closed = self.closed_files(&found);
        let mut hidden = [&closed[..], &found.hidden].concat();
        let asks_git = needs.runs_git && !hidden.is_empty();
        let tracked = if asks_git { tracked(self.root, &hidden).await } else { Vec::new() };
        // Git would record what it cannot see as deleted, and a switch that it can only half make as whole.
        let is_whole = |own: &&Repository| {
            tracked.len() <= MOST_TRACKED && (own.top == self.root || !needs.sweeps_work_tree)
        };
        if is_writing && self.places.scope.is_none() && (needs.runs_git || needs.writes_authority) {
            writable
                .extend(repository.iter().filter(is_in_view).filter(is_whole).map(|own| own.folder.clone()));
        }
        let for_git = uncover_for_git(&mut hidden, tracked, &needs);
        hidden.extend(home.iter().flat_map(|home| home::dotenv_files_in_view(home, self.root)));
        let hidden = self.with_private_places(hidden, &in_home);
        let kept = self.kept(&needs, repository.as_ref(), &found).await;
        let mut kept: Vec<_> = kept.iter().map(|path| in_root.resolve(path)).collect();
        kept.retain(|path| !path.ends_with(".git") || !writable.contains(path));

        // A scope must not open what is closed to the whole session.
        let is_scope = |path: &PathBuf| self.places.scope.as_ref().is_some_and(|scope| scope.contains(path));
        writable.retain(|path| !is_scope(path) || !is_within(path, &kept) && !is_within(path, &hidden));
        // A link among these must not bring anything else into view.
        kept.retain(|path| is_within(path, &writable));

        // So that they are there under a folder that the sandbox covers.
        let mut read_only: Vec<_> =
            self.paths.read_roots().chain(self.paths.roots().iter().cloned()).collect();
        read_only.extend(repository.iter().filter(is_in_view).map(|own| own.top.clone()));
        read_only.extend(repository.map(|own| own.folder));
        read_only.retain(|path| !is_within(path, &writable));
        read_only.extend(kept.iter().cloned());
        read_only.retain(|path| in_root.exists(path) && !is_within(path, &hidden));
        read_only.extend(for_git);
        // A skill's scripts must run, though its folder may be within Pillion's own.
        read_only.extend(self.places.skills.iter().filter(|skill| !is_within(skill, &writable)).cloned());

        let mut revealed = self.git.files.clone();
        revealed.extend(home.iter().flat_map(|home| home::toolchains(home, self.root, &in_home)));
        let opened = found.secret.iter().filter(|path| !closed.contains(path));
        revealed.extend(opened.filter_map(|link| self.paths.target_outside(link)));
        // `git init` must work where there is no repository yet.
        kept.retain(|path| !path.ends_with(".git") || path.exists());
        Bounds {
            writable,
            read_only,
            hidden,
            concealed: Vec::from_iter(home),
            revealed,
            reserved: kept,
            network,
            host_ports: sandbox.host_ports.clone(),
        }
    }

    /// The guarded files at which git would stop half way. Git may change those only on a line that runs nothing
    /// else, since another program on the line could change them too.
    pub async fn files_in_gits_way(&self, execution: &Execution, found: &Found) -> Vec<PathBuf> {
        let needs = self.needs(execution);
        if !needs.sweeps_work_tree || needs.runs_only_git || needs.writes_authority {
            return Vec::new();
        }
        let mut guarded = [&found.secret[..], &found.read_only_secrets, &self.self_running()].concat();
        guarded.retain(|path| path.starts_with(self.root) && path.exists());
        let tracked = if guarded.is_empty() { Vec::new() } else { tracked(self.root, &guarded).await };
        let in_the_way =
            tracked.into_iter().filter(|(_, is_unchanged)| !(needs.only_stashes && *is_unchanged));
        in_the_way.map(|(path, _)| path).collect()
    }

    fn writable(&self, execution: &Execution, is_writing: bool, network: bool) -> Vec<PathBuf> {
        let named = self.paths.settings.sandbox.writable.iter().filter(|_| !execution.only_reads);
        let mut further: Vec<_> = named.map(|path| self.root.join(expand_home(path))).collect();
        further.extend(if network { caches() } else { Vec::new() });
        // A command could have put a link there, to anywhere.
        let has_workspace = is_writing && self.places.scope.is_none();
        further.retain(|path| !path.starts_with(self.root) || !has_workspace && resolve(path) == *path);
        // A command could not make them.
        further.iter().for_each(|folder| drop(std::fs::create_dir_all(folder)));
        let own = self.places.scope.as_deref().unwrap_or(self.paths.roots()).iter();
        let own = own.filter(|path| is_writing && path.exists() && resolve(path) == **path).cloned();
        further.iter().map(|path| resolve(path)).chain(own).collect()
    }

    /// What the command must not change, whether or not it exists.
    async fn kept(&self, needs: &Needs, repository: Option<&Repository>, found: &Found) -> Vec<PathBuf> {
        let mut kept = found.read_only.clone();
        kept.extend(self.places.held.iter().map(|(_, place)| place.clone()));
        kept.extend(self.paths.private_paths().filter(|path| self.paths.root_of(path).is_some()).cloned());
        // Git must be able to switch all tracked files, and then writes only what is committed.
        let is_checkout = needs.runs_only_git && needs.restores_files;
        // No rewind brings these back, so a command may change only those that git or a build can.
        let never_kept = [&found.secret[..], &found.read_only_secrets].concat();
        let mut replaceable = build_output(self.root, &never_kept).await;
        if is_checkout && !never_kept.is_empty() {
            replaceable.extend(match needs.only_stashes {
                true => tracked(self.root, &never_kept).await.into_iter().map(|(path, _)| path).collect(),
                false => committed(self.root, &never_kept).await,
            });
        }
        kept.extend(never_kept.into_iter().filter(|path| !replaceable.contains(path)));
        if !needs.writes_authority {
            kept.extend(self.own_settings());
            kept.extend(self.paths.roots().iter().map(|root| root.join(".git")));
            let authority = repository.iter().flat_map(|own| own.authority());
            kept.extend(authority.filter(|path| !needs.records_upstream || !path.ends_with("config")));
            if !is_checkout {
                kept.extend(self.self_running());
            }
        }
        kept
    }

    /// Adds the user's keys, Pillion's own folder, and what a rule denies by its whole path.
    fn with_private_places(&self, mut hidden: Vec<PathBuf>, in_home: &Listing) -> Vec<PathBuf> {
        hidden.extend(self.paths.private_paths().cloned());
        hidden.extend(self.permissions.deny.iter().filter_map(|rule| rule.unreadable_place()));
        hidden.push(self.paths.data_folder.clone());
        let real = hidden.iter().filter(|path| in_home.exists(path)).map(|path| resolve(path));
        real.filter(|path| !self.root.starts_with(path)).collect()
    }
}

/// Lets git alone see the hidden files of which it has the text anyway. Returns those that are within a hidden
/// folder. A tracked file that stays hidden gets an entry of its own, on which git fails and does not take it for gone.
fn uncover_for_git(hidden: &mut Vec<PathBuf>, tracked: Vec<(PathBuf, bool)>, needs: &Needs) -> Vec<PathBuf> {
    let mut in_hidden_folders = Vec::new();
    for (path, is_same) in tracked.into_iter().take(MOST_TRACKED).filter(|(path, _)| resolve(path) == *path) {
        let is_in_hidden_folder = hidden.extract_if(.., |hidden| *hidden == path).count() == 0;
        match is_same && needs.runs_only_git {
            true => in_hidden_folders.extend(is_in_hidden_folder.then_some(path)),
            false => hidden.push(path),
        }
    }
    in_hidden_folders
}
