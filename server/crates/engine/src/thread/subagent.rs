//! What makes a thread a subagent: its terms, the files that it holds, and its report.

use std::path::PathBuf;

use parking_lot::Mutex;
use pillion_config::{ToolFilter, ToolPattern};
use pillion_protocol::{Ending, TurnStatus};
use pillion_store::record::{Agent, Entry};
use pillion_workspace::Workspace;

use crate::services::library::Section;
use crate::shared::spill::Spill;

/// The most of a report that comes as a note. A call's result has its own limit.
const MOST_NOTE_BYTES: usize = 16 << 10;

pub(crate) struct SubagentState {
    pub agent: Agent,
    /// The tools that its role leaves it.
    pub tools: ToolFilter,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The files that a subagent with no scope has written. It holds them while it runs.
    claimed: Vec<PathBuf>,
    /// The answers of its turns so far. A message to a subagent starts a further turn.
    answers: Vec<String>,
    report: Option<Report>,
}

/// What a subagent's parent is told of its work.
#[derive(Clone)]
pub(crate) struct Report {
    /// The entry that marks the subagent as ended in its parent's log.
    pub ended: Entry,
    pub text: String,
    pub is_finished: bool,
    /// `text`, shortened to the size of a note.
    as_note: String,
}

impl Report {
    pub fn into_notes(self) -> [Entry; 2] {
        [self.ended, Entry::note(self.as_note)]
    }
}

impl SubagentState {
    pub fn new(agent: Agent) -> Self {
        let patterns = |names: &[String]| names.iter().map(|name| ToolPattern::new(name)).collect();
        let tools = agent.role.as_ref().map(|role| ToolFilter {
            allowed: role.tools.as_deref().map(patterns),
            denied: patterns(&role.denied_tools),
        });
        Self { agent, tools: tools.unwrap_or_default(), state: Mutex::default() }
    }

    pub fn scope(&self) -> Option<Vec<PathBuf>> {
        Some(self.agent.scope.as_ref()?.iter().map(PathBuf::from).collect())
    }

    /// The paths that no other subagent may write, each with this one's name.
    pub fn held(&self) -> Vec<(String, PathBuf)> {
        let paths = self.scope().into_iter().flatten().chain(self.state.lock().claimed.clone());
        paths.map(|path| (self.agent.name.clone(), path)).collect()
    }

    pub fn claim(&self, paths: &[PathBuf]) {
        if self.agent.scope.is_none() {
            let claimed = &mut self.state.lock().claimed;
            claimed.retain(|path| !paths.contains(path));
            claimed.extend_from_slice(paths);
        }
    }

    /// The part of the system prompt that tells a subagent what it is. `scope` may be that of one above it.
    pub fn section(&self, workspace: &Workspace, scope: Option<Vec<PathBuf>>) -> Section {
        let mut text = include_str!("subagent.md").trim().replace("{name}", &self.agent.name);
        if let Some(scope) = scope {
            let names: Vec<_> = scope.iter().map(|path| workspace.name(path)).collect();
            text += &format!(" You and your commands may write only to: {}.", names.join(", "));
        }
        if let Some(role) = &self.agent.role {
            text += &format!("\n{}", role.prompt);
        }
        Section::new("role", text)
    }

    /// Brings the report up to date with a turn that has ended.
    pub async fn add_ending(&self, ending: &Ending, spill: &Spill) {
        let answer = ending.answer.trim();
        self.state.lock().answers.extend((!answer.is_empty()).then(|| answer.to_owned()));
        let mut report = self.write_report(ending);
        report.as_note = spill.shorten(&report.text, MOST_NOTE_BYTES).await;
        self.state.lock().report = Some(report);
    }

    pub fn report(&self) -> Report {
        let report = self.state.lock().report.clone();
        report.unwrap_or_else(|| self.write_report(&Ending::crashed()))
    }

    fn write_report(&self, last: &Ending) -> Report {
        let name = &self.agent.name;
        let answer = self.state.lock().answers.join("\n\n");
        let is_finished = last.status == TurnStatus::Done;
        let mut text = match &last.message {
            _ if is_finished => format!("The subagent {name} reports:\n{answer}"),
            Some(why) => format!("The subagent {name} did not finish. {why}"),
            None => format!("The subagent {name} was stopped."),
        };
        if !is_finished && !answer.is_empty() {
            text += &format!("\nIts last words:\n{answer}");
        }
        let ended = Entry::Agent(Agent { is_running: false, ..self.agent.clone() });
        Report { ended, as_note: text.clone(), text, is_finished }
    }
}
