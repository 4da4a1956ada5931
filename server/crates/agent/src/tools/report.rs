//! What `shell` and `task` answer with.

use pillion_process::{Excerpt, State, Task};
use serde::{Deserialize, Serialize};

use crate::{CallStatus, Session};

/// What a command says when the sandbox may be why it failed, and what the model can then do.
const HINTS: [(&[&str], &str); 3] = [
    (
        &["unsupported file type", "can only add regular files"],
        "Git met a secret file that the sandbox hides. Run git on a line of its own, and name only the other files.",
    ),
    (
        &[
            "Network is unreachable",
            "resolve host",
            "name resolution",
            "ENOTCACHED",
            "EAI_AGAIN",
            "ENETUNREACH",
            "offline",
            "GOPROXY=off",
            "No matching distribution",
        ],
        "The sandbox has no network. If the command needs it, run it again with `network`.",
    ),
    (
        &[
            "Read-only file system",
            "read-only file system",
            "EROFS",
            "Permission denied",
            "EACCES",
            "Device or resource busy",
        ],
        "The sandbox may have refused a write outside the workspace or your scope, or to .git, or the reading of a secret file. Do not \
         work around that. If the task needs it, ask with `network` (for package caches) or `unsandboxed`.",
    ),
];

#[derive(Serialize, Deserialize)]
pub(crate) struct Report {
    pub(super) task_id: String,
    pub(super) state: String,
    pub(super) exit_code: Option<i32>,
    pub(super) signal: Option<i32>,
    pub(super) output: String,
    pub(super) omitted_bytes: u64,
    /// It has ended, but processes that it started still run; `stop` ends them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) left_processes_running: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) next_offset: Option<u64>,
    /// Open files whose buffers differed from the disk that the command saw.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) unsaved_files: Vec<String>,
    /// The same for files with proposals, which a read-only command does not wait for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) proposed_files: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) hint: Option<String>,
}

impl Report {
    pub(super) fn new(session: &Session, task: &Task, excerpt: Excerpt) -> Self {
        let status = task.status();
        let may_be_sandbox =
            status.exit_code.is_some_and(|code| code != 0) && session.origin(&task.id).is_in_sandbox;
        let hint = HINTS
            .iter()
            .find(|(signs, _)| may_be_sandbox && signs.iter().any(|sign| excerpt.text.contains(sign)));
        Self {
            task_id: task.id.clone(),
            state: status.state.name().to_owned(),
            exit_code: status.exit_code,
            signal: status.signal,
            output: session.settings().redacted(excerpt.text),
            omitted_bytes: excerpt.omitted_bytes,
            left_processes_running: status.leftovers,
            next_offset: None,
            unsaved_files: Vec::new(),
            proposed_files: Vec::new(),
            hint: hint.map(|(_, hint)| (*hint).to_owned()),
        }
    }

    pub fn status(&self) -> CallStatus {
        let went_well = self.exit_code == Some(0)
            || [State::Running, State::Cancelled].map(State::name).contains(&&*self.state);
        if went_well { CallStatus::Done } else { CallStatus::Failed }
    }

    /// The output, and the state in a few words.
    pub(super) fn for_people(self) -> (String, String) {
        let gist = match (self.exit_code, self.signal) {
            _ if self.state != State::Exited.name() => {
                format!("task {} {}", self.task_id, self.state.replace('_', " "))
            }
            (Some(code), _) => format!("exit code {code}"),
            (None, signal) => format!("signal {}", signal.unwrap_or_default()),
        };
        (self.output, gist)
    }
}
