//! The editors that are connected to this process, and the documents that each has open.

use std::collections::{HashMap, VecDeque};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use tokio::sync::watch;

use super::buffer::Buffer;
use super::disk_reads::DiskReads;
use super::editor::{ClientId, Editor};
use super::problems::{Problem, Reports};
use crate::files::disk::Encodings;
use crate::files::known_writes::KnownWrites;
use crate::files::watcher::SharedWatcher;

const MOVES_KEPT: usize = 1000;

/// All sessions of a process share one. Each looks at it through its own `Buffers`.
#[derive(Default)]
pub struct Editors {
    connected: Mutex<HashMap<ClientId, Connected>>,
    /// For each file, the buffer of every editor that has it open.
    pub(super) open: Mutex<HashMap<PathBuf, Vec<Buffer>>>,
    pub(super) changed: watch::Sender<()>,
    /// How many reports of problems have come, from all editors.
    reports_so_far: AtomicU64,
    pub(crate) disk_reads: DiskReads,
    pub(crate) known_writes: KnownWrites,
    pub(crate) watcher: Arc<SharedWatcher>,
    pub encodings: Encodings,
    /// The latest moves that any session made, which must not pass for the user's renames.
    moves: Mutex<VecDeque<(PathBuf, PathBuf)>>,
}

struct Connected {
    /// `None` for a client that has no documents, and may only tell of its problems and its selection.
    editor: Option<Arc<dyn Editor>>,
    reports: watch::Sender<Reports>,
    selection: Option<Selection>,
    /// The files that have unsaved changes in its notebook editor.
    unsaved_notebooks: Vec<PathBuf>,
}

/// What the user had selected when the editor last said.
#[derive(Clone, Debug)]
pub struct Selection {
    pub path: PathBuf,
    /// The selected lines, counted from one.
    pub lines: RangeInclusive<usize>,
    pub text: String,
}

impl Editors {
    pub(super) fn add(&self, client: ClientId, editor: Option<Arc<dyn Editor>>) {
        let connected = Connected {
            editor,
            reports: watch::Sender::default(),
            selection: None,
            unsaved_notebooks: Vec::new(),
        };
        self.connected.lock().insert(client, connected);
    }

    /// Forgets a client with all of its buffers.
    pub fn disconnect(&self, client: ClientId) {
        self.connected.lock().remove(&client);
        self.open.lock().retain(|_, buffers| {
            buffers.retain(|buffer| buffer.owner != client);
            !buffers.is_empty()
        });
        self.changed.send_replace(());
    }

    pub(crate) fn is_connected(&self, client: ClientId) -> bool {
        self.connected.lock().contains_key(&client)
    }

    pub(super) fn editor(&self, client: ClientId) -> Option<Arc<dyn Editor>> {
        self.connected.lock().get(&client)?.editor.clone()
    }

    /// Each client that is an editor.
    pub(super) fn all(&self) -> Vec<(ClientId, Arc<dyn Editor>)> {
        let connected = self.connected.lock();
        connected
            .iter()
            .filter_map(|(client, connected)| Some((*client, connected.editor.clone()?)))
            .collect()
    }

    /// Changes whenever any buffer does.
    pub fn watch(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    /// Compares every editor's buffer of a file with the disk, so that the right one counts. A buffer that its
    /// editor has reloaded is clean again, and one that lacks another editor's save is outdated.
    pub(crate) fn compare_with_disk(&self, path: &Path, disk: Option<&str>) {
        if let Some(buffers) = self
            .open
            .lock()
            .get_mut(path)
            .filter(|buffers| buffers.len() > 1 || buffers.iter().any(Buffer::is_outdated))
        {
            buffers.iter_mut().for_each(|buffer| buffer.note_if_outdated(disk));
        }
    }

    pub(crate) fn note_move(&self, from: &Path, to: &Path) {
        let mut moves = self.moves.lock();
        moves.push_front((from.to_owned(), to.to_owned()));
        moves.truncate(MOVES_KEPT);
    }

    pub fn is_own_move(&self, from: &Path, to: &Path) -> bool {
        self.moves.lock().iter().any(|(old, new)| old == from && new == to)
    }

    pub(super) fn set_selection(&self, client: ClientId, selection: Option<Selection>) {
        if let Some(connected) = self.connected.lock().get_mut(&client) {
            connected.selection = selection;
        }
    }

    pub(super) fn selection_of(&self, client: ClientId) -> Option<Selection> {
        self.connected.lock().get(&client)?.selection.clone()
    }

    pub(super) fn set_unsaved_notebooks(&self, client: ClientId, paths: Vec<PathBuf>) {
        if let Some(connected) = self.connected.lock().get_mut(&client) {
            connected.unsaved_notebooks = paths;
        }
    }

    /// Whether any editor has unsaved changes to this file in a notebook editor.
    pub(crate) fn is_unsaved_notebook(&self, path: &Path) -> bool {
        self.connected
            .lock()
            .values()
            .flat_map(|editor| &editor.unsaved_notebooks)
            .any(|unsaved| unsaved == path)
    }

    pub(super) fn reports_so_far(&self) -> u64 {
        self.reports_so_far.load(Ordering::Relaxed)
    }

    pub(super) fn add_report(
        &self,
        client: ClientId,
        path: PathBuf,
        version: Option<i32>,
        problems: Vec<Problem>,
    ) {
        let serial = self.reports_so_far.fetch_add(1, Ordering::Relaxed) + 1;
        if let Some(connected) = self.connected.lock().get(&client) {
            connected.reports.send_modify(|reports| reports.insert(serial, path, version, problems));
        }
    }

    /// A client that is gone has no reports.
    pub(super) fn reports_of(&self, client: ClientId) -> watch::Receiver<Reports> {
        match self.connected.lock().get(&client) {
            Some(connected) => connected.reports.subscribe(),
            None => watch::Sender::default().subscribe(),
        }
    }
}
