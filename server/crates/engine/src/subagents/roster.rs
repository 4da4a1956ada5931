//! How a thread's subagents stand, and their reports.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pillion_protocol::Mode;
use pillion_store::Mark;
use pillion_store::record::{Agent, Entry};
use pillion_text::suggestion;

use super::error::SubagentError;
use crate::thread::Thread;

pub struct Subagent {
    pub name: String,
    /// The id under which the history has its conversation.
    pub session_id: String,
    pub role: Option<String>,
    pub model: String,
    pub mode: Mode,
    pub scope: Option<Vec<String>>,
    pub is_running: bool,
}

impl Subagent {
    pub fn line(&self) -> String {
        let state = if self.is_running { "running" } else { "ended" };
        let scope = self.scope.as_ref().map(|scope| format!(", writes {}", scope.join(" ")));
        let role = self.role.as_ref().map(|role| format!("role {role}, ")).unwrap_or_default();
        format!(
            "{}: {state}, {role}model {}, mode {}{}",
            self.name,
            self.model,
            self.mode.name(),
            scope.unwrap_or_default()
        )
    }
}

fn named_in_log(thread: &Thread) -> Vec<Agent> {
    thread.log.conversation().agents.values().cloned().collect()
}

/// All the subagents that a thread has had, by name.
pub(crate) fn list(thread: &Thread) -> Vec<Subagent> {
    let name_of = |path: &String| thread.workspace().name(Path::new(path));
    let listed = |agent: Agent| Subagent {
        is_running: thread.child(&agent.name).is_some_and(|child| child.queue.is_busy()),
        session_id: thread.child_id(&agent.key),
        mode: agent.mode.parse().unwrap_or(Mode::Plan).min(thread.mode()),
        scope: agent.scope.map(|scope| scope.iter().map(name_of).collect()),
        name: agent.name,
        role: agent.role.map(|role| role.name),
        model: agent.model,
    };
    named_in_log(thread).into_iter().map(listed).collect()
}

/// The subagent of this name, if it is running.
pub(crate) fn running(thread: &Thread, name: &str) -> Result<Arc<Thread>, SubagentError> {
    thread.child(name).filter(|child| child.queue.is_busy()).ok_or_else(|| not_running(thread, name))
}

fn not_running(thread: &Thread, name: &str) -> SubagentError {
    let agents = &thread.log.conversation().agents;
    if agents.contains_key(name) {
        return SubagentError::Ended(name.to_owned());
    }
    SubagentError::Unknown {
        name: name.to_owned(),
        suggestion: suggestion(name, agents.keys().map(String::as_str)),
    }
}

/// Waits for a subagent's report. The wait ends early if the user sends a message.
pub(crate) async fn await_report(thread: &Thread, name: &str) -> Result<String, SubagentError> {
    let Some(child) = thread.child(name) else { return stored_report(thread, name).await };
    tokio::select! {
        biased;
        () = child.queue.until_idle() => {}
        () = thread.queue.until_steered() => {
            return Ok(format!("A message has come for you. The subagent {name} goes on, and you will get its report."));
        }
    }
    let Some(report) = thread.dismiss(&child) else { return stored_report(thread, name).await };
    // The end is recorded after the call's result, so that a crash in between leaves the model a word of it.
    thread.tell_model(report.ended);
    if report.is_finished { Ok(report.text) } else { Err(SubagentError::Unfinished { report: report.text }) }
}

async fn stored_report(thread: &Thread, name: &str) -> Result<String, SubagentError> {
    let key = thread.log.conversation().agents.get(name).map(|agent| agent.key.clone());
    let id = thread.child_id(&key.ok_or_else(|| not_running(thread, name))?);
    let log = thread.shared.services.store.log(&id, Mark::default()).await?;
    let words = |entry| if let Entry::Reply(reply) = entry { Some(reply.text) } else { None };
    let last = log.entries.into_iter().rev().find_map(words).unwrap_or_default();
    Ok(format!("The subagent {name} has ended. Its last words:\n{last}"))
}

/// The entries that end the subagents which the log has as running, and whose process has died.
pub(crate) fn lost(thread: &Thread) -> Vec<Entry> {
    let mut lost = named_in_log(thread);
    lost.retain(|agent| {
        agent.is_running && thread.child(&agent.name).is_none() && !thread.notes.has_end_of(agent)
    });
    let told = |agent: Agent| {
        let text = format!(
            "The subagent {} was interrupted. `agent` with its name continues it, and `wait` gives its last words.",
            agent.name
        );
        [Entry::Agent(Agent { is_running: false, ..agent }), Entry::note(text)]
    };
    lost.into_iter().flat_map(told).collect()
}

/// Tells the session's other threads who has edited these files, so that they do not take that for the user's work.
pub(crate) fn credit_edits(thread: &Arc<Thread>, paths: &[PathBuf]) {
    let who = match &thread.subagent {
        Some(subagent) => format!("The subagent {}", subagent.agent.name),
        None => "The main agent".to_owned(),
    };
    for other in thread.main().family().iter().filter(|other| !Arc::ptr_eq(other, thread)) {
        other.log.known_files().changed_by(paths, &who);
    }
}
