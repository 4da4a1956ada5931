//! Keeps a command's tool call showing the end of its output, for as long as it runs.

use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol_schema::v1 as acp;
use parking_lot::Mutex;
use pillion_engine::Session;
use pillion_process::Task;
use pillion_protocol::{CallStatus, Event};
use tokio::task::JoinHandle;

use crate::api::{send, updates};
use crate::render::wording::{ended_task_line, fenced};
use crate::rpc::Peer;

/// Each update replaces the last whole, so it must stay small.
const SHOWN_BYTES: usize = 8 << 10;
/// A quick command shows only its result, and a server's log need not keep up with every line.
const FIRST_PACE: Duration = Duration::from_millis(100);
const SLOWEST_PACE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct LiveOutput(Mutex<Vec<Shown>>);

struct Shown {
    call_id: String,
    task: Arc<Task>,
    updates: JoinHandle<()>,
}

impl Drop for Shown {
    fn drop(&mut self) {
        self.updates.abort();
    }
}

impl LiveOutput {
    pub fn event(&self, peer: &Peer, session: &Arc<Session>, event: &Event) {
        match event {
            Event::TaskStarted(id) if let Some(task) = session.task(id) => {
                self.0.lock().retain(|shown| shown.task.id != *id);
                let call_id = session.origin(&task.id).call_id;
                let updates = tokio::spawn(follow(
                    peer.clone(),
                    session.id().to_owned(),
                    call_id.clone(),
                    task.clone(),
                ));
                self.0.lock().push(Shown { call_id, task: task.clone(), updates });
            }
            // A call's result replaces its output, unless its command has gone on as a task, which may have ended since.
            Event::CallEnded(card, outcome) => {
                let has_call = |task: &&Arc<Task>| session.origin(&task.id).call_id == card.id;
                session
                    .ended_tasks()
                    .iter()
                    .filter(has_call)
                    .for_each(|task| show(peer, session.id(), &card.id, task));
                self.0.lock().retain(|shown| {
                    shown.call_id != card.id
                        || shown.task.status().is_alive() && outcome.status != CallStatus::Cancelled
                });
            }
            Event::TaskEnded(task) => {
                self.0.lock().retain(|shown| shown.task.id != task.id);
                if let Some(kept) = session.task(&task.id) {
                    show(peer, session.id(), &task.origin.call_id, &kept);
                }
                send::update(peer, session.id(), updates::remark(&ended_task_line(task)));
            }
            _ => {}
        }
    }
}

async fn follow(peer: Peer, session_id: String, call_id: String, task: Arc<Task>) {
    let mut changes = task.watch();
    let mut shown_bytes = 0;
    let mut pace = FIRST_PACE;
    loop {
        tokio::time::sleep(pace).await;
        peer.caught_up().await;
        if !changes.borrow_and_update().is_alive() {
            return;
        }
        if std::mem::replace(&mut shown_bytes, task.output_bytes()) != shown_bytes {
            show(&peer, &session_id, &call_id, &task);
        }
        pace = pace.mul_f32(1.05).min(SLOWEST_PACE);
        let _ = changes.changed().await;
    }
}

fn show(peer: &Peer, session_id: &str, call_id: &str, task: &Task) {
    let recent = task.recent(SHOWN_BYTES);
    let cut = if recent.omitted_bytes > 0 {
        format!("[{} bytes before this]\n", recent.omitted_bytes)
    } else {
        String::new()
    };
    let text = format!("{cut}{}\n[task {} {}]", recent.text.trim_end(), task.id, task.status());
    let fields = acp::ToolCallUpdateFields::new()
        .content(vec![updates::text(fenced("", text.trim_start_matches('\n')))]);
    let update = acp::SessionUpdate::ToolCallUpdate(acp::ToolCallUpdate::new(call_id.to_owned(), fields));
    send::update(peer, session_id, update);
}
