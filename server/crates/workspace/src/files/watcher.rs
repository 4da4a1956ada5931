//! Hears from the system when a reviewed file changes on disk, or its repository does. All sessions share
//! one watcher. With nothing in review, nothing is watched and no thread runs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use notify::event::{ModifyKind, RenameMode};
use notify::{Config, Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::disk::writing;
use super::platform;
use super::spelling::fold_path;

/// How long the files must be at rest. A save or a checkout is several events, and the file is in no sane state between them.
const QUIET: Duration = Duration::from_millis(60);
/// How many renames are remembered until they are asked for.
const MOST_RENAMES: usize = 1000;

/// The watched folders, each with how it is watched and its inode, since a folder that is made anew must be watched anew.
type Folders = BTreeMap<PathBuf, (RecursiveMode, u64)>;

#[derive(Debug, Default)]
pub struct Noticed {
    pub changed: BTreeSet<PathBuf>,
    /// The old and the new name of each renamed file. An editor that saves through a backup makes these too.
    pub renames: Vec<(PathBuf, PathBuf)>,
    pub in_repository: bool,
}

#[derive(Default)]
pub(crate) struct SharedWatcher {
    watcher: Mutex<Option<(RecommendedWatcher, Folders)>>,
    listeners: Arc<Mutex<Vec<Weak<Listener>>>>,
}

/// One workspace's part in the watcher.
pub(crate) struct Watch {
    watcher: Arc<SharedWatcher>,
    listener: Arc<Listener>,
    root: PathBuf,
}

#[derive(Default)]
struct Listener {
    state: Mutex<State>,
    woken: Notify,
}

#[derive(Default)]
struct State {
    /// Each file after its folded path, since an event may spell a name as the program that wrote it did.
    files: BTreeSet<(PathBuf, PathBuf)>,
    /// The folders in which repositories keep their HEAD.
    repositories: BTreeSet<PathBuf>,
    folders: Folders,
    noticed: Noticed,
    is_closed: bool,
}

impl Listener {
    fn take(&self, event: &Event) {
        let State { files, repositories, noticed, .. } = &mut *self.state.lock();
        let at_or_below = |path: &PathBuf| {
            let path = fold_path(path).into_owned();
            let from_there = files.range((path.clone(), PathBuf::new())..);
            let below = from_there.take_while(|(folded, _)| folded.starts_with(&path));
            Vec::from_iter(below.map(|(_, file)| file.clone()))
        };
        let hit: Vec<PathBuf> = match event.need_rescan() {
            true => files.iter().map(|(_, file)| file.clone()).collect(),
            false => event.paths.iter().flat_map(at_or_below).collect(),
        };
        // Every `git status` touches the index.
        let in_repository = event.need_rescan() && !repositories.is_empty()
            || event.paths.iter().any(|path| {
                path.file_stem().is_some_and(|name| name != "index")
                    && path.ancestors().take(2).any(|folder| repositories.contains(folder))
            });
        if let (EventKind::Modify(ModifyKind::Name(RenameMode::Both)), [from, to]) =
            (event.kind, &event.paths[..])
            && !hit.is_empty()
            && noticed.renames.len() < MOST_RENAMES
            && !event.paths.iter().any(|path| is_own_temporary(path))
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

/// Windows reports a rename as two events in a row, which nothing else ties together.
#[derive(Default)]
struct RenameHalves {
    old_name: Option<PathBuf>,
}

impl RenameHalves {
    /// The whole rename, if this event is its second half.
    fn join(&mut self, event: &Event) -> Option<Event> {
        let old_name = self.old_name.take();
        let renamed = |mode| EventKind::Modify(ModifyKind::Name(mode));
        // Linux ties the halves with a tracker, and reports the whole itself.
        let path = event.paths.first().filter(|_| event.tracker().is_none())?;
        if event.kind == renamed(RenameMode::From) {
            self.old_name = Some(path.clone());
        }
        let old_name = old_name.filter(|_| event.kind == renamed(RenameMode::To))?;
        Some(Event::new(renamed(RenameMode::Both)).add_path(old_name).add_path(path.clone()))
    }
}

fn is_own_temporary(path: &Path) -> bool {
    path.file_name().is_some_and(writing::is_temporary)
}

impl SharedWatcher {
    /// Watches the folders that any workspace wants, and no others.
    fn update(&self) {
        let mut wanted = Folders::new();
        self.listeners.lock().retain(|listener| {
            listener
                .upgrade()
                .inspect(|listener| wanted.extend(listener.state.lock().folders.clone()))
                .is_some()
        });
        let mut watcher = self.watcher.lock();
        if wanted.is_empty() {
            return *watcher = None;
        }
        if watcher.is_none() {
            let listeners = self.listeners.clone();
            let mut halves = RenameHalves::default();
            let take = move |event: notify::Result<Event>| {
                let Ok(event) = event else { return };
                let rename = halves.join(&event);
                for listener in listeners.lock().iter().filter_map(Weak::upgrade) {
                    [&event].into_iter().chain(&rename).for_each(|event| listener.take(event));
                }
            };
            let made = RecommendedWatcher::new(take, Config::default().with_event_kinds(EventKindMask::CORE));
            *watcher = made
                .inspect_err(|error| tracing::warn!(%error, "cannot watch files"))
                .ok()
                .zip(Some(Folders::new()));
        }
        let Some((watcher, watched)) = &mut *watcher else { return };
        for (folder, _) in watched.iter().filter(|(folder, way)| wanted.get(*folder) != Some(way)) {
            let _ = watcher.unwatch(folder);
        }
        for (folder, (mode, _)) in wanted.iter().filter(|(folder, way)| watched.get(*folder) != Some(way)) {
            if let Err(error) = watcher.watch(folder, *mode) {
                tracing::warn!(%error, "cannot watch a folder");
            }
        }
        *watched = wanted;
    }
}

impl Watch {
    pub fn new(watcher: Arc<SharedWatcher>, root: PathBuf) -> Self {
        let listener = Arc::default();
        watcher.listeners.lock().push(Arc::downgrade(&listener));
        Self { watcher, listener, root }
    }

    /// Watches these files from now on, by way of their folders, so that replacing one is seen too.
    /// `repository_of` gives the folder in which a folder's repository keeps its HEAD.
    pub fn follow(&self, files: BTreeSet<PathBuf>, repository_of: fn(&Path) -> Option<PathBuf>) {
        let parents: BTreeSet<_> = files.iter().filter_map(|file| file.parent()).collect();
        let parents: BTreeSet<_> = parents
            .into_iter()
            .filter_map(|parent| parent.ancestors().find(|above| above.is_dir()))
            .collect();
        let repositories = parents.iter().filter_map(|folder| repository_of(folder));
        let repositories: BTreeSet<_> =
            repositories.flat_map(|folder| [folder.join("reftable"), folder]).collect();
        let folders = parents.into_iter().map(PathBuf::from).chain(repositories.iter().cloned());
        let folders: Folders = folders.filter_map(|folder| self.way_to_watch(folder)).collect();
        let files = files.into_iter().map(|file| (fold_path(&file).into_owned(), file)).collect();
        let mut state = self.listener.state.lock();
        let has_other_folders = state.folders != folders;
        state.files = files;
        state.repositories = repositories;
        state.folders = folders;
        drop(state);
        if has_other_folders {
            self.watcher.update();
        }
    }

    /// The folder to watch, and how, in order to hear of what is in this one.
    fn way_to_watch(&self, folder: PathBuf) -> Option<(PathBuf, (RecursiveMode, u64))> {
        let (folder, mode) = if platform::WATCH_BLOCKS_RENAMES_ABOVE && folder.starts_with(&self.root) {
            (self.root.clone(), RecursiveMode::Recursive)
        } else {
            (folder, RecursiveMode::NonRecursive)
        };
        platform::look_at(&folder).map(|found| (folder, (mode, found.identity.inode)))
    }

    /// Waits for something to happen to a watched file. `None` once this is dropped.
    pub fn next_noticed(&self) -> impl Future<Output = Option<Noticed>> + Send + use<> {
        let listener = self.listener.clone();
        async move {
            listener.woken.notified().await;
            // A file that never rests is still looked at.
            for _ in 0..20 {
                if tokio::time::timeout(QUIET, listener.woken.notified()).await.is_err() {
                    break;
                }
            }
            let mut state = listener.state.lock();
            (!state.is_closed).then(|| std::mem::take(&mut state.noticed))
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.follow(BTreeSet::new(), |_| None);
        self.listener.state.lock().is_closed = true;
        self.listener.woken.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_halves_in_a_row_that_nothing_else_ties_make_a_rename() {
        let half =
            |mode, name: &str| Event::new(EventKind::Modify(ModifyKind::Name(mode))).add_path(name.into());
        let joined = |events: &[Event]| {
            let mut halves = RenameHalves::default();
            Vec::from_iter(events.iter().filter_map(|event| halves.join(event)).flat_map(|whole| whole.paths))
        };
        let from = half(RenameMode::From, "a");
        let to = half(RenameMode::To, "b");
        assert_eq!(joined(&[from.clone(), to.clone(), to.clone()]), [Path::new("a"), Path::new("b")]);
        assert!(joined(&[from.clone(), half(RenameMode::Any, "c"), to.clone()]).is_empty());
        assert!(joined(&[from.set_tracker(1), to.set_tracker(1)]).is_empty());
    }
}
