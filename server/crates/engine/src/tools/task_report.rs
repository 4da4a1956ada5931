//! What `shell` and `task` answer with.

use pillion_process::{Excerpt, State, Task};
use pillion_protocol::CallStatus;
use serde::{Deserialize, Serialize};

use super::ToolContext;
use super::sandbox_hints::Ended;
use crate::shared::tasks::Reach;

#[derive(Serialize, Deserialize)]
pub(crate) struct Report {
    pub(super) task_id: String,
    pub(super) state: State,
    pub(super) exit_code: Option<i32>,
    pub(super) signal: Option<i32>,
    pub(super) output: String,
    pub(super) omitted_bytes: u64,
    /// The command has ended, but processes that it started still run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) left_processes_running: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) next_offset: Option<u64>,
    /// The command has run on the proposals and the unsaved buffers, and has changed nothing real.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) on_proposals: bool,
    /// Open files whose buffers differed from the disk that the command saw.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) unsaved_files: Vec<String>,
    /// The files with proposals that the command could not see.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) proposed_files: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) hint: Option<String>,
}

impl Report {
    pub(super) fn new(context: &ToolContext<'_>, task: &Task, excerpt: Excerpt) -> Self {
        let status = task.status();
        let Reach { bounds, is_trial, .. } = context.commands().reach_of(task);
        let hint = bounds.zip(status.exit_code).and_then(|(bounds, code)| {
            let Task { command, folder, .. } = task;
            Ended { command, folder, bounds: &bounds, output: &excerpt.text, has_failed: code != 0, is_trial }
                .hint()
        });
        Self {
            task_id: task.id.clone(),
            state: status.state,
            exit_code: status.exit_code,
            signal: status.signal,
            output: excerpt.text,
            omitted_bytes: excerpt.omitted_bytes,
            left_processes_running: status.leftovers,
            next_offset: None,
            on_proposals: is_trial,
            unsaved_files: Vec::new(),
            proposed_files: Vec::new(),
            hint,
        }
    }

    pub fn status(&self) -> CallStatus {
        let went_well = self.exit_code == Some(0) || matches!(self.state, State::Running | State::Cancelled);
        if went_well { CallStatus::Done } else { CallStatus::Failed }
    }

    /// The output, and the state in a few words.
    pub(super) fn for_people(self) -> (String, String) {
        let gist = match (self.exit_code, self.signal) {
            _ if self.state != State::Exited => {
                format!("task {} {}", self.task_id, self.state.name().replace('_', " "))
            }
            (Some(code), _) => format!("exit code {code}"),
            (None, signal) => format!("signal {}", signal.unwrap_or_default()),
        };
        (self.output, if self.on_proposals { format!("{gist} on the proposals") } else { gist })
    }
}
