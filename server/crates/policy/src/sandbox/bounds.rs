//! Works out what one command may reach in the sandbox.

use std::path::{Path, PathBuf};

use pillion_process::Bounds;
use pillion_workspace::{expand_home, off_thread, resolve};

use super::caches::caches;
use super::consent::closed_files;
use super::needs::Needs;
use crate::execution::Execution;
use crate::git::repository::{Repository, build_output, committed, tracked};
use crate::home;
use crate::listing::Listing;
use crate::paths::PathRules;
use crate::policy::Policy;
use crate::settings::Level;
use crate::survey::Found;

/// The most tracked files that get an entry of their own. Each entry costs a mount.
const MOST_TRACKED: usize = 500;

fn is_within(path: &Path, places: &[PathBuf]) -> bool {
    places.iter().any(|place| path.starts_with(place))
}

pub(crate) async fn bounds(policy: &Policy<'_>, execution: &Execution, found: Found) -> Bounds {
    let sandbox = &policy.paths.settings.sandbox;
    let environment = &policy.paths.settings.environment;
    let needs = Needs::of(policy, execution);
    let network = !execution.only_reads && !execution.is_trial && (execution.network || sandbox.network);
    let is_writing = !execution.only_reads && sandbox.level == Level::WorkspaceWrite;
    let paths = policy.paths.clone();
    let root = policy.root.to_owned();
    let scope = policy.places.scope.clone();
    let rights = Rights { only_reads: execution.only_reads, is_writing, network };
    let (mut writable, in_root, in_home) = off_thread(move || {
        let writable = writable(&paths, &root, scope.as_deref(), rights);
        (writable, Listing::of(&root), Listing::of(&home::folder().unwrap_or_default()))
    })
    .await;
    let home = home::folder().filter(|home| policy.paths.root_of(home).is_none() && home.parent().is_some());
    // A repository of the whole home stays out of view, and git would record its files as deleted.
    let repository = Repository::around(policy.root);
    let is_in_view = |own: &&Repository| home.as_ref().is_none_or(|home| !home.starts_with(&own.top));

    let closed = closed_files(policy, &found);
    let mut hidden = [&closed[..], &found.hidden].concat();
    let asks_git = needs.runs_git && !hidden.is_empty();
    let tracked = if asks_git { tracked(policy.root, &hidden).await } else { Vec::new() };
    // Git would record what it cannot see as deleted, and a switch that it can only half make as whole.
    let is_whole = |own: &&Repository| {
        tracked.len() <= MOST_TRACKED && (own.top == policy.root || !needs.sweeps_work_tree)
    };
    let needs_repository = (needs.runs_git || needs.changes_what_runs) && !execution.is_trial;
    if is_writing && policy.places.scope.is_none() && needs_repository {
        writable.extend(repository.iter().filter(is_in_view).filter(is_whole).map(|own| own.folder.clone()));
    }
    let for_git = uncover_for_git(&mut hidden, tracked, &needs);
    hidden.extend(home.iter().flat_map(|home| home::dotenv_files_in_view(home, policy.root, environment)));
    let hidden = with_private_places(policy, hidden, &in_home);
    let protected = protected(policy, &needs, repository.as_ref(), &found).await;
    let mut protected: Vec<_> = protected.iter().map(|path| in_root.resolve(path)).collect();
    protected.retain(|path| !path.ends_with(".git") || !writable.contains(path));

    // A scope must not open what is closed to the whole session.
    let is_scope = |path: &PathBuf| policy.places.scope.as_ref().is_some_and(|scope| scope.contains(path));
    writable.retain(|path| !is_scope(path) || !is_within(path, &protected) && !is_within(path, &hidden));
    // A link among the protected paths must not bring anything else into view.
    protected.retain(|path| is_within(path, &writable));

    // These folders must stay readable even if they lie within a folder that the sandbox conceals, such as the home.
    let mut read_only: Vec<_> =
        policy.paths.read_roots().chain(policy.paths.roots().iter().cloned()).collect();
    read_only.extend(repository.iter().filter(is_in_view).map(|own| own.top.clone()));
    read_only.extend(repository.map(|own| own.folder));
    read_only.retain(|path| !is_within(path, &writable));
    read_only.extend(protected.iter().cloned());
    read_only.retain(|path| in_root.exists(path) && !is_within(path, &hidden));
    read_only.extend(for_git);
    // A skill's scripts must run, though its folder may be within Pillion's own.
    read_only.extend(policy.places.skills.iter().filter(|skill| !is_within(skill, &writable)).cloned());

    let mut revealed = policy.git.files.clone();
    revealed.extend(home.iter().flat_map(|home| home::toolchains(home, policy.root, &in_home, environment)));
    let opened = found.secret.iter().filter(|path| !closed.contains(path));
    revealed.extend(opened.filter_map(|link| policy.paths.target_outside(link)));
    // `git init` must work where there is no repository yet.
    protected.retain(|path| !path.ends_with(".git") || path.exists());
    let has_host_ports = !execution.is_trial || execution.tries_with_host_ports;
    if execution.is_trial {
        // Only a folder can have a layer, so a single file outside the workspace stays read-only.
        let is_layered = |path: &PathBuf| policy.paths.root_of(path).is_some() || path.is_dir();
        read_only.extend(writable.extract_if(.., |path| !is_layered(path)));
    }
    Bounds {
        writable,
        read_only,
        hidden,
        concealed: Vec::from_iter(home),
        revealed,
        reserved: protected,
        network,
        host_ports: if has_host_ports { sandbox.host_ports.clone() } else { Vec::new() },
        ..Bounds::default()
    }
}

pub(crate) async fn layered_folders(policy: &Policy<'_>) -> Vec<PathBuf> {
    let paths = policy.paths.clone();
    let root = policy.root.to_owned();
    off_thread(move || {
        let rights = Rights { only_reads: false, is_writing: true, network: false };
        let mut folders = writable(&paths, &root, None, rights);
        folders.retain(|folder| folder.is_dir());
        folders.sort();
        folders.dedup_by(|inner, outer| inner.starts_with(outer));
        folders
    })
    .await
}

pub(crate) async fn files_in_gits_way(
    policy: &Policy<'_>,
    execution: &Execution,
    found: &Found,
) -> Vec<PathBuf> {
    let needs = Needs::of(policy, execution);
    if !needs.sweeps_work_tree || needs.runs_only_git || needs.changes_what_runs {
        return Vec::new();
    }
    let mut guarded = [&found.secret[..], &found.read_only_secrets, &policy.self_running()].concat();
    guarded.retain(|path| path.starts_with(policy.root) && path.exists());
    let tracked = if guarded.is_empty() { Vec::new() } else { tracked(policy.root, &guarded).await };
    let in_the_way = tracked.into_iter().filter(|(_, is_unchanged)| !(needs.only_stashes && *is_unchanged));
    in_the_way.map(|(path, _)| path).collect()
}

/// What a command has been granted, as far as that decides where it may write.
struct Rights {
    only_reads: bool,
    is_writing: bool,
    network: bool,
}

/// The folders that the command may write.
fn writable(paths: &PathRules, root: &Path, scope: Option<&[PathBuf]>, rights: Rights) -> Vec<PathBuf> {
    let Rights { only_reads, is_writing, network } = rights;
    let named = paths.settings.sandbox.writable.iter().filter(|_| !only_reads);
    let mut further: Vec<_> = named.map(|path| root.join(expand_home(path))).collect();
    further.extend(if network { caches(&paths.settings.environment) } else { Vec::new() });
    // A folder within the workspace may be a link that an earlier command made, and could lead anywhere.
    let has_workspace = is_writing && scope.is_none();
    further.retain(|path| !path.starts_with(root) || !has_workspace && resolve(path) == *path);
    // The folders are made here, since a sandboxed command could not make them.
    further.iter().for_each(|folder| drop(std::fs::create_dir_all(folder)));
    let own = scope.unwrap_or(paths.roots()).iter();
    let own = own.filter(|path| is_writing && path.exists() && resolve(path) == **path).cloned();
    further.iter().map(|path| resolve(path)).chain(own).collect()
}

/// The paths that the command must not change, whether or not it exists.
async fn protected(
    policy: &Policy<'_>,
    needs: &Needs,
    repository: Option<&Repository>,
    found: &Found,
) -> Vec<PathBuf> {
    let mut protected = found.read_only.clone();
    protected.extend(policy.places.held.iter().map(|(_, place)| place.clone()));
    protected
        .extend(policy.paths.private_paths().filter(|path| policy.paths.root_of(path).is_some()).cloned());
    // Git must be able to switch all tracked files, and then writes only what is committed.
    let is_checkout = needs.runs_only_git && needs.restores_files;
    // No rewind restores files with secrets, so a command may change only those that git or a build can restore.
    let never_kept = [&found.secret[..], &found.read_only_secrets].concat();
    let mut replaceable = build_output(policy.root, &never_kept).await;
    if is_checkout && !never_kept.is_empty() {
        replaceable.extend(match needs.only_stashes {
            true => tracked(policy.root, &never_kept).await.into_iter().map(|(path, _)| path).collect(),
            false => committed(policy.root, &never_kept).await,
        });
    }
    protected.extend(never_kept.into_iter().filter(|path| !replaceable.contains(path)));
    if !needs.changes_what_runs {
        protected.extend(policy.own_settings());
        protected.extend(policy.paths.roots().iter().map(|root| root.join(".git")));
        let control_files = repository.iter().flat_map(|own| own.control_files());
        protected.extend(control_files.filter(|path| !needs.records_upstream || !path.ends_with("config")));
        if !is_checkout {
            protected.extend(policy.self_running());
        }
    }
    protected
}

/// Adds the user's keys, Pillion's own folder, and what a rule denies by its whole path.
fn with_private_places(policy: &Policy<'_>, mut hidden: Vec<PathBuf>, in_home: &Listing) -> Vec<PathBuf> {
    hidden.extend(policy.paths.private_paths().cloned());
    hidden.extend(policy.permissions.deny.iter().filter_map(|rule| rule.unreadable_place()));
    hidden.push(policy.paths.data_folder.clone());
    let real = hidden.iter().filter(|path| in_home.exists(path)).map(|path| resolve(path));
    real.filter(|path| !policy.root.starts_with(path)).collect()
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
