//! The methods that let a plugin show a task as a terminal of its own.

use std::collections::HashMap;
use std::num::NonZeroU16;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use pillion_engine::Session;
use pillion_process::{Raw, Task};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use crate::api::error::invalid;
use crate::rpc::{Error, Outcome, Peer, params};

const CHUNK_BYTES: usize = 64 << 10;
const MOST_INPUT_BYTES: usize = 64 << 10;
/// What comes within this time after a chunk goes out as one.
const PACE: Duration = Duration::from_millis(10);

#[derive(Default)]
pub struct Following {
    /// The client has shown that it knows these methods.
    is_wanted: AtomicBool,
    streams: Mutex<HashMap<String, JoinHandle<()>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Params {
    task_id: String,
    #[serde(default)]
    offset: u64,
    data: Option<String>,
    columns: Option<NonZeroU16>,
    rows: Option<NonZeroU16>,
}

fn not_written(error: std::io::Error) -> Error {
    invalid(format!("Cannot write to the task: {error}."))
}

fn to_json(session: &Session, task: &Task) -> Value {
    let (status, origin) = (task.status(), session.origin(&task.id));
    json!({
        "sessionId": session.id(),
        "taskId": task.id,
        "toolCallId": origin.call_id,
        "command": task.command,
        "cwd": task.folder.to_string_lossy(),
        "byUser": origin.is_users,
        "background": origin.outlived_call,
        "tty": task.is_terminal,
        "takesInput": task.takes_input(),
        "state": status.state.name(),
        "exitCode": status.exit_code,
        "signal": status.signal,
        "leftProcessesRunning": status.leftovers,
        "outputBytes": task.output_bytes(),
    })
}

impl Following {
    pub fn new(is_wanted: bool) -> Self {
        Self { is_wanted: is_wanted.into(), ..Self::default() }
    }

    pub async fn handle(
        &self,
        peer: &Peer,
        sessions: &[Arc<Session>],
        method: &str,
        given: Value,
    ) -> Outcome {
        self.is_wanted.store(true, Ordering::Relaxed);
        if method == "_pillion/task/list" {
            let tasks = |session: &Arc<Session>| {
                Vec::from_iter(session.tasks().iter().map(|task| to_json(session, task)))
            };
            return Ok(json!({ "tasks": sessions.iter().flat_map(tasks).collect::<Vec<_>>() }));
        }
        let Params { task_id, offset, data, columns, rows } = params(given)?;
        let found = sessions.iter().find_map(|session| Some((session, session.task(&task_id)?)));
        let (session, task) = found.ok_or_else(|| invalid(format!("There is no task `{task_id}`.")))?;
        match method {
            "_pillion/task/follow" | "_pillion/task/unfollow" => {
                let mut streams = self.streams.lock();
                streams.retain(|_, stream| !stream.is_finished());
                streams.remove(&task_id).inspect(JoinHandle::abort);
                if method == "_pillion/task/follow" {
                    streams.insert(task_id, tokio::spawn(stream(peer.clone(), task.clone(), offset)));
                }
            }
            "_pillion/task/write" => {
                let data = data.filter(|data| data.len() <= MOST_INPUT_BYTES);
                let written = task
                    .write(data.ok_or_else(|| invalid("`data` must be text of at most 64 KiB."))?.as_bytes())
                    .await;
                written.map_err(not_written)?;
            }
            "_pillion/task/close_stdin" => task.close_stdin().await.map_err(not_written)?,
            "_pillion/task/resize" => {
                let (columns, rows) =
                    columns.zip(rows).ok_or_else(|| invalid("It takes `columns` and `rows`."))?;
                task.resize(columns.get(), rows.get())
                    .map_err(|error| invalid(format!("Cannot resize the task: {error}.")))?;
            }
            "_pillion/task/stop" => task.stop(),
            _ => return Err(Error::unknown_method(method)),
        }
        Ok(to_json(session, &task))
    }

    pub fn changed(&self, peer: &Peer, session: &Session, task: &Task) {
        if self.is_wanted.load(Ordering::Relaxed) {
            peer.notify("_pillion/task/changed", to_json(session, task));
        }
    }

    /// Tells of a task now, when its command ends, and when all of it has.
    pub fn started(&self, peer: &Peer, session: &Arc<Session>, task: &Arc<Task>) {
        let (peer, session, task) = (peer.clone(), Arc::downgrade(session), task.clone());
        let (is_wanted, mut changes) = (self.is_wanted.load(Ordering::Relaxed), task.watch());
        if !is_wanted {
            return;
        }
        let tell = move |status| {
            session
                .upgrade()
                .inspect(|session| peer.notify("_pillion/task/changed", to_json(session, &task)));
            status
        };
        let mut told = tell(*changes.borrow());
        tokio::spawn(async move {
            while told.is_alive() {
                let Ok(status) = changes.wait_for(|status| *status != told).await.map(|status| *status)
                else {
                    return;
                };
                told = tell(status);
            }
        });
    }
}

/// Goes no faster than the client reads. The log holds what it has yet to take, as far as that goes.
async fn stream(peer: Peer, task: Arc<Task>, mut offset: u64) {
    let mut changes = task.watch();
    loop {
        peer.caught_up().await;
        let is_alive = changes.borrow_and_update().is_alive();
        let Ok(Raw { start, end, text }) = task.read_raw(offset, CHUNK_BYTES) else { return };
        let (is_done, is_new) = (!is_alive && end == task.output_bytes(), end > offset);
        if is_new || is_done {
            let skipped = start.saturating_sub(offset);
            let chunk = json!({ "taskId": task.id, "data": text, "offset": end, "skippedBytes": skipped, "done": is_done });
            peer.notify("_pillion/task/output", chunk);
        }
        offset = end;
        match end - start {
            _ if is_done => return,
            _ if !is_new => drop(changes.changed().await),
            count if count < CHUNK_BYTES as u64 - 4 => tokio::time::sleep(PACE).await,
            _ => tokio::task::yield_now().await,
        }
    }
}
