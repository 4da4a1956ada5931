//! A session's subagents: how they stand, their reports, and their end.

use std::path::Path;
use std::sync::Arc;

use futures_util::future::{join_all, select_all};
use pillion_store::Mark;
use pillion_store::record::{Agent, Entry};
use pillion_text::suggestion;

use crate::{Ending, Mode, Prompt, Session, TurnStatus};

/// For a report that comes as a note. A call's result has its own limit.
const MOST_REPORT_BYTES: usize = 16 << 10;

pub struct Subagent {
    pub name: String,
    /// Of its own conversation in the history.
    pub session_id: String,
    pub model: String,
    pub mode: Mode,
    pub scope: Option<Vec<String>>,
    pub is_running: bool,
}

impl Subagent {
    pub fn line(&self) -> String {
        let state = if self.is_running { "running" } else { "ended" };
        let scope = self.scope.as_ref().map(|scope| format!(", writes {}", scope.join(" ")));
        format!("{}: {state}, {}, {}{}", self.name, self.model, self.mode.name(), scope.unwrap_or_default())
    }
}

impl Session {
    pub fn agents(&self) -> Vec<Subagent> {
        let agents = Vec::from_iter(self.history.lock().agents.values().cloned());
        let listed = |agent: Agent| Subagent {
            is_running: self.child(&agent.name).is_some_and(|child| child.is_busy()),
            session_id: format!("{}.{}", self.id, agent.key),
            mode: agent.mode.parse().unwrap_or(Mode::Plan).min(self.mode()),
            scope: agent
                .scope
                .map(|scope| scope.iter().map(|path| self.workspace.name(Path::new(path))).collect()),
            name: agent.name,
            model: agent.model,
        };
        agents.into_iter().map(listed).collect()
    }

    pub fn stop_agent(&self, name: &str) -> Result<(), String> {
        self.running_child(name).map(|child| child.stop_for_good())
    }

    /// The user's own words, at its next step.
    pub fn message_agent(&self, name: &str, text: &str) -> Result<(), String> {
        let (text, context) = (text.to_owned(), "This message is from the user.".to_owned());
        self.running_child(name)
            .map(|child| drop(child.prompt(Prompt { text, context, ..Prompt::default() })))
    }

    /// Ends early if the user sends a message. An error is a report too, of one that did not finish.
    pub(crate) async fn await_report(&self, name: &str) -> Result<String, String> {
        let Some(child) = self.child(name) else { return self.stored_report(name).await };
        tokio::select! {
            biased;
            () = child.idle() => {}
            () = self.steered() => {
                return Ok(format!("A message has come for you. The subagent {name} goes on, and you will get its report."));
            }
        }
        let Some((ended, report)) = self.dismiss(&child) else { return self.stored_report(name).await };
        // After the call's result, so that a crash in between leaves the model a word of it.
        self.tell_model(ended);
        report
    }

    async fn stored_report(&self, name: &str) -> Result<String, String> {
        let key = self.history.lock().agents.get(name).map(|agent| agent.key.clone());
        let id = format!("{}.{}", self.id, key.ok_or_else(|| self.not_running(name))?);
        let log = self.engine.store.log(&id, Mark::default()).await.map_err(|error| error.to_string())?;
        let words = |entry| if let Entry::Reply(reply) = entry { Some(reply.text) } else { None };
        let last = log.entries.into_iter().rev().find_map(words).unwrap_or_default();
        Ok(format!("The subagent {name} has ended. Its last words:\n{last}"))
    }

    /// The reports of those that have ended with nobody waiting for them.
    pub(in crate::session) fn agent_news(&self) -> Vec<Entry> {
        let children = self.children.lock().clone();
        self.news_of(children)
    }

    pub(super) fn news_of(&self, children: impl IntoIterator<Item = Arc<Session>>) -> Vec<Entry> {
        let ended =
            children.into_iter().filter(|child| !child.is_busy()).filter_map(|child| self.dismiss(&child));
        let told = |(ended, report): (Entry, Result<String, String>)| {
            [ended, Entry::note(self.spill(&report.unwrap_or_else(|report| report), MOST_REPORT_BYTES))]
        };
        ended.flat_map(told).collect()
    }

    /// For those that the log has as running, and whose process has died.
    pub(in crate::session) fn lost_agents(&self) -> Vec<Entry> {
        let agents = Vec::from_iter(self.history.lock().agents.values().cloned());
        let is_told = |agent: &Agent| {
            self.state
                .lock()
                .notes
                .iter()
                .any(|note| matches!(note, Entry::Agent(ended) if ended.key == agent.key))
        };
        let lost = agents
            .into_iter()
            .filter(|agent| agent.is_running && self.child(&agent.name).is_none() && !is_told(agent));
        let told = |agent: Agent| {
            let text = format!(
                "The subagent {} was interrupted. `agent` with its name continues it, and `wait` gives its last words.",
                agent.name
            );
            [Entry::Agent(Agent { is_running: false, ..agent }), Entry::note(text)]
        };
        lost.flat_map(told).collect()
    }

    pub(in crate::session) fn has_children(&self) -> bool {
        !self.children.lock().is_empty()
    }

    pub(in crate::session) async fn children_settled(&self) {
        let children = self.children.lock().clone();
        join_all(children.iter().map(|child| child.idle())).await;
    }

    /// There must be one.
    pub(in crate::session) async fn a_child_settled(&self) {
        let children = self.children.lock().clone();
        select_all(children.iter().map(|child| Box::pin(child.idle()))).await;
    }

    /// Once it has nothing left to do. Its scope is free from then on, so nothing of its own may write there.
    pub(in crate::session) fn stand_down(&self) {
        self.stop_children();
        self.state.lock().goal = None;
        if self.scope().is_some() {
            self.stop_repl();
            self.own_tasks().iter().for_each(|task| task.stop());
        }
    }

    pub(in crate::session) fn stop_children(&self) {
        self.children.lock().clone().iter().for_each(|child| child.stop_for_good());
    }

    pub(super) fn child(&self, name: &str) -> Option<Arc<Session>> {
        self.children.lock().iter().find(|child| child.agent_name() == Some(name)).cloned()
    }

    fn stop_for_good(self: &Arc<Self>) {
        self.withdraw(None);
        self.cancel();
    }

    fn running_child(&self, name: &str) -> Result<Arc<Session>, String> {
        self.child(name).filter(|child| child.is_busy()).ok_or_else(|| self.not_running(name))
    }

    fn not_running(&self, name: &str) -> String {
        let agents = &self.history.lock().agents;
        match agents.contains_key(name) {
            true => format!("The subagent {name} has ended."),
            false => format!(
                "There is no subagent `{name}`.{}",
                suggestion(name, agents.keys().map(String::as_str))
            ),
        }
    }

    /// Lets go of one that has ended, which its log can bring back. `None` if that is done already.
    fn dismiss(&self, child: &Arc<Session>) -> Option<(Entry, Result<String, String>)> {
        self.children.lock().extract_if(.., |other| Arc::ptr_eq(other, child)).next()?;
        self.inherit_tasks(child);
        let own = child.parent.as_ref()?;
        let (name, mut endings) = (&own.agent.name, std::mem::take(&mut *own.endings.lock()));
        let answers = endings.iter().map(|ending| ending.answer.trim()).filter(|answer| !answer.is_empty());
        let answer = answers.collect::<Vec<_>>().join("\n\n");
        let Ending { status, message, .. } = endings.pop().unwrap_or_else(crate::session::turn::crashed);
        let report = match (status, message) {
            (TurnStatus::Done, _) => Ok(format!("The subagent {name} reports:\n{answer}")),
            (_, message) => {
                let why = message.map_or("was stopped.".to_owned(), |why| format!("did not finish. {why}"));
                let last = if answer.trim().is_empty() {
                    String::new()
                } else {
                    format!("\nIts last words:\n{answer}")
                };
                Err(format!("The subagent {name} {why}{last}"))
            }
        };
        Some((Entry::Agent(Agent { is_running: false, ..own.agent.clone() }), report))
    }
}
