//! How a task came to run, whether it still does, and how it ended.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskState {
    #[default]
    Running,
    Exited,
    Cancelled,
    TimedOut,
    Failed,
}

impl TaskState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Exited => "exited",
            Self::Cancelled => "cancelled",
            Self::TimedOut => "timed_out",
            Self::Failed => "failed",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TaskStatus {
    pub state: TaskState,
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    /// The command has ended, but processes that it started still run.
    pub leftovers: bool,
}

impl TaskStatus {
    /// Whether there is anything left to stop.
    pub fn is_alive(self) -> bool {
        self.state == TaskState::Running || self.leftovers
    }
}

impl std::fmt::Display for TaskStatus {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.state, self.exit_code, self.signal) {
            (TaskState::Running, ..) => out.write_str("is running"),
            (TaskState::Cancelled, ..) => out.write_str("was stopped"),
            (TaskState::TimedOut, ..) => out.write_str("timed out"),
            (TaskState::Exited, Some(code), _) => write!(out, "exited with code {code}"),
            (TaskState::Exited, _, Some(signal)) => write!(out, "was ended by signal {signal}"),
            _ => out.write_str("failed"),
        }?;
        if self.leftovers { out.write_str(", leaving processes running") } else { Ok(()) }
    }
}

/// How a task came to run.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// The id of the call that started the task, as the user's client has it.
    pub call_id: String,
    /// The task is the user's own `!command`.
    pub is_users: bool,
    /// The call that started the task has returned, and left it running.
    pub outlived_call: bool,
}

/// A task that had outlived its call, and has now ended with all of its processes.
#[derive(Clone, Debug)]
pub struct EndedTask {
    pub id: String,
    pub command: String,
    pub status: TaskStatus,
    pub origin: Origin,
    /// The end of its output. For the user's own command, it is all that was kept.
    pub last_output: String,
}

/// The trial that says most about the text under review.
#[derive(Clone, Debug, PartialEq)]
pub struct LastRun {
    pub command: String,
    pub status: TaskStatus,
    /// The exit code is that of its programs, which it is not after a pipe into `tail`.
    pub exit_code_tells: bool,
    /// The files, with the proposals in place, are as that trial left them.
    pub is_current: bool,
    /// The trial has itself changed the text.
    pub has_changed_files: bool,
    /// The trial also had changes that no proposal can hold, such as a new mode or a binary file.
    pub had_left_out: bool,
}

impl LastRun {
    /// `None` if the exit code does not tell.
    pub fn has_passed(&self) -> Option<bool> {
        match (self.status.state, self.status.exit_code) {
            (TaskState::Exited, Some(code)) => self.exit_code_tells.then_some(code == 0),
            _ => Some(false),
        }
    }
}
