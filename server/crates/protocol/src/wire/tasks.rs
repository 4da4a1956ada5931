//! The commands that a session runs, and the sandbox that they run in.

use std::num::NonZeroU16;

use serde::{Deserialize, Serialize};

/// A command that runs, or has ended lately.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Task {
    pub session_id: String,
    pub task_id: String,
    /// The call that started the task.
    pub tool_call_id: String,
    pub command: String,
    pub cwd: String,
    /// Whether the task is the user's own `!command`.
    pub by_user: bool,
    /// Whether the task has outlived its call.
    pub background: bool,
    /// Whether the task has a terminal. Without one, its lines end in LF alone.
    pub tty: bool,
    pub takes_input: bool,
    pub state: TaskState,
    pub exit_code: Option<i32>,
    /// The signal that ended the command.
    pub signal: Option<i32>,
    /// Whether processes that the command started still run, though the command has ended.
    pub left_processes_running: bool,
    /// How many bytes the task has written so far.
    pub output_bytes: u64,
}

/// Whether a task's command runs, or how it has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum TaskState {
    Running,
    Exited,
    Cancelled,
    TimedOut,
    Failed,
}

/// The tasks that run, and those that have ended lately.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct TaskListResult {
    pub tasks: Vec<Task>,
}

/// The params of a request that takes only a task.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(rename_all = "camelCase")]
pub struct TaskParams {
    /// The open session that is meant. By default it is all of them.
    pub session_id: Option<String>,
    pub task_id: String,
}

/// Asks for a task's output, as it comes.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(rename_all = "camelCase")]
pub struct TaskFollowParams {
    /// The open session that is meant. By default it is all of them.
    pub session_id: Option<String>,
    pub task_id: String,
    /// The byte of the output to start at. The default is 0.
    pub offset: Option<u64>,
}

/// Writes to a task's input.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(rename_all = "camelCase")]
pub struct TaskWriteParams {
    /// The open session that is meant. By default it is all of them.
    pub session_id: Option<String>,
    pub task_id: String,
    /// Up to 64 KiB, which are sent as they are.
    pub data: String,
}

/// Resizes a task's terminal.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(rename_all = "camelCase")]
pub struct TaskResizeParams {
    /// The open session that is meant. By default it is all of them.
    pub session_id: Option<String>,
    pub task_id: String,
    pub columns: NonZeroU16,
    pub rows: NonZeroU16,
}

/// A piece of the output of a task that is followed.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct TaskOutputParams {
    pub task_id: String,
    /// The output, with its escape codes.
    pub data: String,
    /// The offset of the byte that follows `data`.
    pub offset: u64,
    /// How many bytes before `data` were lost, because the task's log could not hold them.
    pub skipped_bytes: u64,
    /// Whether this is the last piece.
    pub done: bool,
}

/// How a session's commands are confined.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct SandboxResult {
    /// The mechanism in use, named as in the receipt of `pillion exec`.
    pub protection: String,
    /// The value of the setting `sandbox.level`.
    pub level: String,
    /// What the sandbox allows, for people.
    pub description: String,
    pub ports: Vec<PublishedPort>,
}

/// A port of the sandbox that can be reached from outside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct PublishedPort {
    pub inside: u16,
    pub outside: u16,
}
