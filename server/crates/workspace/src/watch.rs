//! Hears from the system when a reviewed file changes on disk, or its repository does. With nothing in
//! review, nothing is watched and no thread runs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use notify::event::{ModifyKind, RenameMode};
use notify::{Config, Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::{Workspace, git, platform};

/// A save or a checkout is several events, and the file is in no sane state between them.
const QUIET: Duration = Duration::from_millis(60);
/// Of renames that are remembered until the next look.
const MOST_RENAMES: usize = 1000;

#[derive(Debug, Default)]
pub struct Noticed {
    pub changed: BTreeSet<PathBuf>,
    /// From and to. An editor that saves through a backup makes these too.
    pub renames: Vec<(PathBuf, PathBuf)>,
    pub in_repository: bool,
}

#[derive(Default)]
pub(crate) struct Watch {
    /// With the inode of each folder, since a folder that is made anew must be watched anew.
    watcher: Mutex<Option<(RecommendedWatcher, BTreeMap<PathBuf, u64>)>>,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    woken: Notify,
}

#[derive(Default)]
struct State {
    files: Vec<PathBuf>,
    repositories: BTreeSet<PathBuf>,
    noticed: Noticed,
    is_closed: bool,
}

impl Shared {
    fn take(&self, event: &Event) {
        let State { files, repositories, noticed, .. } = &mut *self.state.lock();
        let is_hit =
            |file: &&PathBuf| event.need_rescan() || event.paths.iter().any(|path| file.starts_with(path));
        let hit: Vec<PathBuf> = files.iter().filter(is_hit).cloned().collect();
        // Every `git status` touches the index.
        let in_repository = event.paths.iter().any(|path| {
            path.file_stem().is_some_and(|name| name != "index")
                && repositories.iter().any(|folder| path.starts_with(folder))
        });
        if let (EventKind::Modify(ModifyKind::Name(RenameMode::Both)), [from, to]) =
            (event.kind, &event.paths[..])
            && !hit.is_empty()
            && noticed.renames.len() < MOST_RENAMES
        {
            noticed.renames.push((from.clone(), to.clone()));
        }
        if in_repository || !hit.is_empty() {
            noticed.changed.extend(hit);
            noticed.in_repository |= in_repository;
            self.woken.notify_one();
        }
    }
}

impl Watch {
    /// Watches these files from now on, by way of their folders, so that replacing one is seen too.
    pub fn follow(&self, files: Vec<PathBuf>) {
        let mut watcher = self.watcher.lock();
        let parents: BTreeSet<_> =
            files.iter().filter_map(|file| file.ancestors().skip(1).find(|up| up.is_dir())).collect();
        let repositories: BTreeSet<_> = parents.iter().filter_map(|folder| git::folder(folder)).collect();
        let references = repositories.iter().flat_map(|folder| [folder.clone(), folder.join("reftable")]);
        let folders = parents.into_iter().map(PathBuf::from).chain(references);
        let wanted: BTreeMap<_, _> = folders
            .filter_map(|folder| Some((folder.clone(), platform::identity(&folder.metadata().ok()?))))
            .collect();
        {
            let mut state = self.shared.state.lock();
            (state.files, state.repositories) = (files, repositories);
        }
        if wanted.is_empty() {
            return *watcher = None;
        }
        if watcher.is_none() {
            let shared = self.shared.clone();
            let take = move |event: notify::Result<Event>| event.iter().for_each(|event| shared.take(event));
            let made = RecommendedWatcher::new(take, Config::default().with_event_kinds(EventKindMask::CORE));
            *watcher = made
                .inspect_err(|error| tracing::warn!(%error, "cannot watch files"))
                .ok()
                .zip(Some(BTreeMap::new()));
        }
        let Some((watcher, watched)) = &mut *watcher else { return };
        for (folder, _) in watched.iter().filter(|(folder, inode)| wanted.get(*folder) != Some(inode)) {
            let _ = watcher.unwatch(folder);
        }
        for (folder, _) in wanted.iter().filter(|(folder, inode)| watched.get(*folder) != Some(inode)) {
            if let Err(error) = watcher.watch(folder, RecursiveMode::NonRecursive) {
                tracing::warn!(%error, "cannot watch a folder");
            }
        }
        *watched = wanted;
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.shared.state.lock().is_closed = true;
        self.shared.woken.notify_one();
    }
}

impl Workspace {
    /// Waits for something to happen to a reviewed file. `None` once the workspace is gone.
    pub fn next_noticed(&self) -> impl Future<Output = Option<Noticed>> + Send + use<> {
        if self.buffers.editor.is_some() {
            // Folders may have come or gone.
            self.watch.follow(self.reviewed_paths());
        }
        let shared = self.watch.shared.clone();
        async move {
            shared.woken.notified().await;
            // A file that never rests is still looked at.
            for _ in 0..20 {
                if tokio::time::timeout(QUIET, shared.woken.notified()).await.is_err() {
                    break;
                }
            }
            let mut state = shared.state.lock();
            (!state.is_closed).then(|| std::mem::take(&mut state.noticed))
        }
    }
}
