//! One scan of the files: what has changed, whose work that is, and what must be kept for the next time.
//! All of it runs off the thread that serves the editor.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::keeping::{self, NewlyKept};
use super::scope::Scope;
use super::tree::{Difference, Tree};
use super::version::{Content, Version};
use super::witness::TraceState;
use super::writes::Transition;
use crate::files::disk::Raw;
use crate::files::platform;
use crate::git::Indexes;

#[derive(Default)]
pub(super) struct Scan {
    /// The changed files, sorted by path.
    pub changes: Vec<FileChanges>,
    pub kept: NewlyKept,
    /// The files whose stored bytes are no longer theirs.
    pub dropped: Vec<PathBuf>,
    /// Each work tree's commit at the last scan, and now.
    pub commits: [HashMap<Arc<Path>, String>; 2],
    pub is_partial: bool,
}

pub(super) struct FileChanges {
    pub path: PathBuf,
    pub transitions: Vec<Transition>,
    /// A command was seen to make them. Otherwise they only came while one ran.
    pub were_seen: bool,
    pub made_folders: usize,
    pub repository: Option<Arc<Path>>,
}

/// With a scope, there is a tree of that scope afterwards. Without, only one that there is already is looked at.
pub(super) fn scan_files(shared: &TraceState, scope: Option<Scope>) -> Scan {
    let mut held = shared.tree.lock();
    let mut scan = Scan::default();
    let mut indexes = Indexes::default();
    // A workspace that has been renamed has not lost its files.
    let mut old_tree = held.take().filter(|tree| tree.scope.roots.iter().all(|root| root.is_dir()));
    let mut differences = old_tree.as_mut().map(Tree::scan).unwrap_or_default();
    let Some(scope) = scope.or_else(|| Some(old_tree.as_ref()?.scope.clone())) else { return scan };
    let mut unread: Vec<PathBuf> = differences.iter().map(|difference| difference.path.clone()).collect();
    let mut held_files =
        old_tree.as_mut().map(|tree| std::mem::take(&mut tree.held_files)).unwrap_or_default();
    held_files.retain(|held| !unread.contains(held));
    unread.extend(held_files);
    let was_stored = |version: &Version| matches!(version.content, Content::Stored(_));
    let replaced = differences.iter().filter(|difference| difference.old.as_ref().is_some_and(was_stored));
    scan.dropped.extend(replaced.map(|difference| difference.path.clone()));

    let mut newly_ignored = HashMap::new();
    let mut tree = match old_tree {
        Some(tree) if !tree.has_old_rules && tree.scope.is_same(&scope) => tree,
        old_tree => {
            let (mut tree, files) = Tree::list(scope, &mut indexes);
            unread = take_over(&mut tree, files, old_tree.as_ref(), &unread);
            let no_longer_watched =
                old_tree.iter().flat_map(Tree::files).filter(|(path, _)| tree.version(path).is_none());
            let no_longer_watched: HashMap<_, _> = no_longer_watched.collect();
            // What the new rules ignore is build output, also if a command has only just made it. A file that
            // was kept until now still has this last change recorded.
            differences.retain(|Difference { path, old, .. }| match no_longer_watched.get(path) {
                Some(_) if old.is_none() || (tree.scope.is_hidden)(path) => false,
                Some(&new) => {
                    newly_ignored.extend(new.clone().read(path).map(|read| (path.clone(), read)));
                    true
                }
                None => true,
            });
            scan.dropped.extend(
                no_longer_watched.into_iter().filter(|(_, old)| was_stored(old)).map(|(path, _)| path),
            );
            tree
        }
    };
    scan.kept = keeping::keep(&mut tree, &unread, &mut indexes);
    scan.is_partial = tree.is_partial;
    {
        let mut heads = shared.heads.lock();
        scan.commits[0] = heads.commits();
        heads.refresh(tree.repositories());
        scan.commits[1] = heads.commits();
    }
    scan.changes = attribute(shared, &tree, &newly_ignored, differences);
    *held = Some(tree);
    scan
}

/// Gives a new tree the contents that an old one knows, and returns the files that are left to be read.
fn take_over(
    tree: &mut Tree,
    files: Vec<Difference>,
    old_tree: Option<&Tree>,
    unread: &[PathBuf],
) -> Vec<PathBuf> {
    let unread: HashSet<_> = unread.iter().collect();
    let mut left = Vec::new();
    for Difference { path, .. } in files {
        let known = old_tree.and_then(|old| old.version(&path)).filter(|_| !unread.contains(&path));
        match known.zip(tree.version_mut(&path)) {
            Some((known, version)) if known.stamp.identity == version.stamp.identity => {
                *version = known.clone()
            }
            _ => left.push(path),
        }
    }
    left
}

/// Leaves out the changes that are known to be nobody's of the agent's.
fn attribute(
    shared: &TraceState,
    tree: &Tree,
    newly_ignored: &HashMap<PathBuf, Version>,
    differences: Vec<Difference>,
) -> Vec<FileChanges> {
    let version_now = |path: &Path| tree.version(path).or(newly_ignored.get(path)).cloned();
    let mut seen = shared.writes.lock().take(version_now);
    let mut activity = shared.activity.lock();
    let known_writes = activity.known_writes.as_ref().map(|log| std::mem::take(&mut *log.lock()));
    if activity.unseen == 0 {
        activity.known_writes = None;
    }
    let mut changes = Vec::new();
    for Difference { path, old, made_folders } in differences {
        let were_seen = seen.contains_key(&path);
        let Some(transitions) = seen.remove(&path).or_else(|| {
            let written = |file: &Option<Raw>| file.clone().map(Version::of_raw);
            let start = known_writes.as_ref()?.get(&path).map_or(old, written);
            Some(vec![(start, version_now(&path))])
        }) else {
            continue;
        };
        let repository = tree.repository_of(&path);
        changes.push(FileChanges { path, transitions, were_seen, made_folders, repository });
    }
    // Somebody has made these since the last scan, and a command has removed them.
    for (path, transitions) in seen {
        if transitions.first().is_some_and(|(old, _)| old.is_some()) && platform::look_at(&path).is_none() {
            let repository = tree.repository_of(&path);
            changes.push(FileChanges { path, transitions, were_seen: true, made_folders: 0, repository });
        }
    }
    changes.sort_by(|one, other| one.path.cmp(&other.path));
    if !changes.is_empty() {
        activity.last_changed = changes.iter().map(|change| change.path.clone()).collect();
    }
    changes
}
