//! Follows one command, and knows whether its writes can be seen.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::tree::Tree;
use super::writes::Writes;
use crate::files::known_writes::{KnownWrites, Log};
use crate::git::Heads;

/// What the thread that traces commands shares with the workspace. Locks are taken in the fields' order.
#[derive(Default)]
pub(super) struct TraceState {
    pub tree: Mutex<Option<Tree>>,
    pub heads: Mutex<Heads>,
    pub writes: Mutex<Writes>,
    pub activity: Mutex<Activity>,
    /// Notified when a write is over, or a command is.
    pub progress: Notify,
}

#[derive(Default)]
pub(super) struct Activity {
    pub running: usize,
    /// How many of the running commands make writes that cannot be seen.
    pub unseen: usize,
    /// The log of the writes that are no command's. It is kept from the start of a command whose writes cannot
    /// be seen until the first scan after the last such command.
    pub known_writes: Option<Arc<Log>>,
    /// The files in which the last scan found a command's change.
    pub last_changed: BTreeSet<PathBuf>,
}

/// Stands for one process of the agent's, or one call of an MCP server, from its start to its end.
pub struct Witness {
    shared: Arc<TraceState>,
    known_writes: KnownWrites,
    has_lost_track: AtomicBool,
    /// Whether it counts in `Activity` as running, and as unseen.
    counted: Mutex<(bool, bool)>,
}

impl Witness {
    pub(super) fn new(shared: Arc<TraceState>, known_writes: KnownWrites) -> Self {
        let witness = Self { shared, known_writes, has_lost_track: false.into(), counted: Mutex::default() };
        witness.set_running(true);
        witness
    }

    /// The command is about to write a path. Returns whether `after_write` is wanted for it.
    pub fn before_write(&self, path: &Path) -> bool {
        let tree = self.shared.tree.lock();
        tree.as_ref().is_some_and(|tree| self.shared.writes.lock().begin(tree, path))
    }

    pub fn after_write(&self, path: &Path) {
        if let Some(tree) = &*self.shared.tree.lock() {
            self.shared.writes.lock().end(tree, path);
        }
        self.shared.progress.notify_one();
    }

    /// Some of the command's writes may not be told.
    pub fn lose_track(&self) {
        self.has_lost_track.store(true, Ordering::Relaxed);
        let is_running = self.counted.lock().0;
        self.set_running(is_running);
    }

    /// A process that only waits for its next order, as Python's does, is not running.
    pub fn set_running(&self, is_running: bool) {
        let mut counted = self.counted.lock();
        let is_unseen = is_running && self.has_lost_track.load(Ordering::Relaxed);
        let mut activity = self.shared.activity.lock();
        activity.running = activity.running + usize::from(is_running) - usize::from(counted.0);
        activity.unseen = activity.unseen + usize::from(is_unseen) - usize::from(counted.1);
        if is_unseen && activity.known_writes.is_none() {
            activity.known_writes = Some(self.known_writes.start_log());
        }
        *counted = (is_running, is_unseen);
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        self.set_running(false);
        self.shared.progress.notify_one();
    }
}
