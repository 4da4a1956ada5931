//! Tells a client of the changes of tasks, and streams the output of those that it follows.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use pillion_engine::Session;
use pillion_process::{Raw, Task};
use pillion_protocol::wire::{self, methods};
use tokio::task::JoinHandle;

use crate::api::folders::ClientPaths;
use crate::api::{send, to_wire};
use crate::rpc::Peer;

const CHUNK_BYTES: usize = 64 << 10;
/// The output that comes within this time after a chunk is sent as one chunk.
const PACE: Duration = Duration::from_millis(10);

pub struct TaskFeed {
    peer: Peer,
    /// Whether the client has shown that it knows the notifications about tasks.
    is_subscribed: AtomicBool,
    /// The ids of the tasks whose changes are being told.
    watched: Arc<Mutex<HashSet<String>>>,
    /// What sends the output of each followed task, by the task's id.
    streams: Mutex<HashMap<String, JoinHandle<()>>>,
}

impl TaskFeed {
    pub(super) fn new(peer: Peer, is_subscribed: bool) -> Self {
        Self { peer, is_subscribed: is_subscribed.into(), watched: Arc::default(), streams: Mutex::default() }
    }

    pub fn subscribe(&self) {
        self.is_subscribed.store(true, Ordering::Relaxed);
    }

    /// Streams the task's output from `offset` on, in place of an earlier stream.
    pub fn follow(&self, task: Arc<Task>, offset: u64) {
        self.unfollow(&task.id);
        let id = task.id.clone();
        self.streams.lock().insert(id, tokio::spawn(stream(self.peer.clone(), task, offset)));
    }

    pub(super) fn unfollow_all(&self) {
        self.streams.lock().drain().for_each(|(_, stream)| stream.abort());
    }

    pub fn unfollow(&self, task_id: &str) {
        let mut streams = self.streams.lock();
        streams.retain(|_, stream| !stream.is_finished());
        if let Some(stream) = streams.remove(task_id) {
            stream.abort();
        }
    }

    pub(super) fn changed(&self, session: &Session, paths: &ClientPaths, task: &Task) {
        if self.is_subscribed.load(Ordering::Relaxed) {
            send_change(&self.peer, session, paths, task);
        }
    }

    /// Tells of a task now, when its command ends, and when its last process has ended.
    pub(super) fn started(&self, session: &Arc<Session>, paths: &ClientPaths, task: &Arc<Task>) {
        if !self.is_subscribed.load(Ordering::Relaxed) || !self.watched.lock().insert(task.id.clone()) {
            return;
        }
        let mut changes = task.watch();
        let mut told = *changes.borrow();
        send_change(&self.peer, session, paths, task);

        let peer = self.peer.clone();
        let session = Arc::downgrade(session);
        let paths = paths.clone();
        let task = task.clone();
        let watched = self.watched.clone();
        self.peer.spawn(async move {
            while told.is_alive() {
                let Ok(status) = changes.wait_for(|status| *status != told).await.map(|status| *status)
                else {
                    return;
                };
                let Some(session) = session.upgrade() else { return };
                send_change(&peer, &session, &paths, &task);
                told = status;
            }
            watched.lock().remove(&task.id);
        });
    }
}

fn send_change(peer: &Peer, session: &Session, paths: &ClientPaths, task: &Task) {
    send::notification::<methods::TaskChanged>(peer, to_wire::task(session, paths, task));
}

/// Sends output no faster than the client reads. Meanwhile the task's log holds the rest, as far as it has room.
async fn stream(peer: Peer, task: Arc<Task>, mut offset: u64) {
    let mut changes = task.watch();
    loop {
        peer.caught_up().await;
        let is_alive = changes.borrow_and_update().is_alive();
        let Ok(Raw { start, end, text }) = task.read_raw(offset, CHUNK_BYTES) else { return };
        let is_done = !is_alive && end == task.output_bytes();
        let is_new = end > offset;
        if is_new || is_done {
            let chunk = wire::TaskOutputParams {
                task_id: task.id.clone(),
                data: text,
                offset: end,
                skipped_bytes: start.saturating_sub(offset),
                done: is_done,
            };
            send::notification::<methods::TaskOutput>(&peer, chunk);
        }
        offset = end;
        // A full chunk can be a few bytes short, since it ends between two characters.
        let is_full = end - start >= CHUNK_BYTES as u64 - 4;
        if is_done {
            return;
        } else if !is_new {
            let _ = changes.changed().await;
        } else if is_full {
            tokio::task::yield_now().await;
        } else {
            tokio::time::sleep(PACE).await;
        }
    }
}
