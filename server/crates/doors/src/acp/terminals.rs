//! Shows the results that Zed would hide. Each command becomes a terminal that the client only draws, which
//! Zed offers as `_meta.terminal_output`, and a question's answer goes into its title.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol_schema::v1::{self as acp, SessionUpdate, ToolCallUpdateFields};
use parking_lot::Mutex;
use pillion_engine::Session;
use pillion_process::Task;
use pillion_protocol::{CallStatus, Card, Diff, Event};
use pillion_text::{one_line, plain_text};
use serde::Serialize;

use crate::api::folders::ClientPaths;
use crate::api::relay::CommandView;
use crate::api::to_wire::meta_field;
use crate::api::{send, updates};
use crate::render::wording::{counted, ended_task_line};
use crate::rpc::Peer;

/// Of a flood, the client gets only this much at each step.
const CHUNK_BYTES: u64 = 32 << 10;
const PACE: Duration = Duration::from_millis(100);

pub struct Terminals {
    peer: Peer,
    /// The terminals of the calls that have started a task and not yet ended. A terminal has its call's id.
    running: Mutex<HashMap<String, Arc<Terminal>>>,
}

/// The `_meta.terminal_info` of a call, which announces its terminal.
#[derive(Serialize)]
struct TerminalInfo<'a> {
    terminal_id: &'a str,
    cwd: String,
}

/// The `_meta.terminal_output` of an update.
#[derive(Serialize)]
struct TerminalOutput<'a> {
    terminal_id: &'a str,
    data: &'a str,
}

/// The `_meta.terminal_exit` of an update.
#[derive(Serialize)]
struct TerminalExit<'a> {
    terminal_id: &'a str,
    exit_code: Option<i32>,
}

struct Terminal {
    peer: Peer,
    session_id: String,
    id: String,
    /// How far the output has been sent. `None` once the terminal has ended.
    sent: Mutex<Option<u64>>,
    task: Option<Arc<Task>>,
}

impl Terminals {
    pub fn new(peer: Peer) -> Self {
        Self { peer, running: Mutex::default() }
    }

    /// Shows a terminal in a call. This must wait until the call is approved, since the terminal replaces all that
    /// the approval shows.
    fn open(&self, session: &Session, call_id: &str, task: Option<Arc<Task>>) -> Arc<Terminal> {
        let terminal = Terminal {
            peer: self.peer.clone(),
            session_id: session.id().to_owned(),
            id: call_id.to_owned(),
            sent: Mutex::new(Some(0)),
            task,
        };
        let content = acp::ToolCallContent::Terminal(acp::Terminal::new(terminal.id.clone()));
        terminal.send(ToolCallUpdateFields::new().content(vec![content]), None);
        Arc::new(terminal)
    }
}

impl CommandView for Terminals {
    fn adapt(
        &self,
        session: &Session,
        paths: &ClientPaths,
        event: &Event,
        update: Option<&mut SessionUpdate>,
    ) {
        let is_command = |card: &Card| card.tool == "shell";
        match (event, update) {
            (Event::CallStarted(card), Some(SessionUpdate::ToolCall(call))) if is_command(card) => {
                let folder = session.workspace().resolve(card.input["cwd"].as_str().unwrap_or("."));
                call.meta = meta_field(
                    "terminal_info",
                    TerminalInfo { terminal_id: &card.id, cwd: paths.text(&folder) },
                );
            }
            (Event::TaskStarted(id), _) if let Some(task) = session.task(id) => {
                let terminal = self.open(session, &session.origin(&task.id).call_id, Some(task.clone()));
                self.running.lock().insert(terminal.id.clone(), terminal.clone());
                tokio::spawn(terminal.follow(task.clone()));
            }
            (Event::CallEnded(card, outcome), Some(SessionUpdate::ToolCallUpdate(update)))
                if is_command(card) =>
            {
                update.fields.content = None;
                let running = self.running.lock().remove(&card.id);
                match running {
                    Some(terminal) => terminal.catch_up(outcome.status == CallStatus::Cancelled),
                    // The command never ran, or this is a replay.
                    None => {
                        let terminal = self.open(session, &card.id, None);
                        terminal
                            .write(&plain_text(&updates::result_text(card, outcome)).replace('\n', "\r\n"));
                        terminal.end(Some(i32::from(!outcome.status.went_well())));
                    }
                }
                for call in changes_of_command(session, paths, card, &outcome.diffs) {
                    send::update(&self.peer, session.id(), SessionUpdate::ToolCall(call));
                }
            }
            (Event::CallEnded(card, outcome), Some(SessionUpdate::ToolCallUpdate(update)))
                if card.tool == "ask" && outcome.status.went_well() && !outcome.gist.is_empty() =>
            {
                update.fields.title = Some(format!("{} → {}", card.title, outcome.gist));
            }
            (Event::TaskEnded(task), _) => {
                send::update(&self.peer, session.id(), updates::remark(&ended_task_line(task)))
            }
            _ => {}
        }
    }
}

/// Zed draws a call that has a terminal as that terminal alone, and a diff without its file's name. So each
/// file that a command has changed gets a call of its own.
fn changes_of_command(
    session: &Session,
    paths: &ClientPaths,
    card: &Card,
    diffs: &[Diff],
) -> Vec<acp::ToolCall> {
    let call = |serial: usize, title: String| {
        acp::ToolCall::new(format!("{}-change-{serial}", card.id), title)
            .kind(acp::ToolKind::Edit)
            .status(acp::ToolCallStatus::Completed)
    };
    let of_file = |(diff, serial): (&Diff, usize)| {
        let name = one_line(&session.workspace().name(&diff.path), 200);
        call(serial, format!("The command changed {name}"))
            .locations(vec![acp::ToolCallLocation::new(paths.path(&diff.path))])
            .content(updates::diffs(paths, std::slice::from_ref(diff)))
    };
    let (shown, left_out) = updates::shown_of(diffs);
    let more = (left_out > 0).then(|| call(0, format!("/diff shows {}", counted(left_out, "more file"))));
    shown.into_iter().zip(1..).map(of_file).chain(more).collect()
}

impl Terminal {
    async fn follow(self: Arc<Self>, task: Arc<Task>) {
        let mut changes = task.watch();
        loop {
            self.peer.caught_up().await;
            changes.mark_unchanged();
            self.catch_up(false);
            if self.sent.lock().is_none() {
                return;
            }
            tokio::time::sleep(PACE).await;
            let _ = changes.changed().await;
        }
    }

    fn catch_up(&self, is_last: bool) {
        let mut sent = self.sent.lock();
        let (Some(task), Some(offset)) = (&self.task, *sent) else { return };
        let status = task.status();
        let from = offset.max(task.output_bytes().saturating_sub(CHUNK_BYTES));
        if let Ok(raw) = task.read_raw(from, CHUNK_BYTES as usize) {
            let gap = if raw.start > offset {
                format!("\r\n[{} bytes left out]\r\n", raw.start - offset)
            } else {
                String::new()
            };
            self.write(&(gap + &if task.is_terminal { raw.text } else { raw.text.replace('\n', "\r\n") }));
            *sent = Some(raw.end);
        }
        if is_last || !status.is_alive() {
            self.end(status.exit_code);
            *sent = None;
        }
    }

    fn write(&self, data: &str) {
        if !data.is_empty() {
            self.send(
                ToolCallUpdateFields::new(),
                meta_field("terminal_output", TerminalOutput { terminal_id: &self.id, data }),
            );
        }
    }

    fn end(&self, code: Option<i32>) {
        self.send(
            ToolCallUpdateFields::new(),
            meta_field("terminal_exit", TerminalExit { terminal_id: &self.id, exit_code: code }),
        );
    }

    fn send(&self, fields: ToolCallUpdateFields, meta: Option<acp::Meta>) {
        let update =
            SessionUpdate::ToolCallUpdate(acp::ToolCallUpdate::new(self.id.clone(), fields).meta(meta));
        send::update(&self.peer, &self.session_id, update);
    }
}
