//! A tool call as the user sees it.

use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::review::Diff;
use crate::stored::CallStatus;

/// A tool call, from its start to its end.
#[derive(Clone, Debug)]
pub struct Card {
    pub id: String,
    pub tool: String,
    pub title: String,
    pub kind: CallKind,
    /// The files that the call reads or writes.
    pub paths: Vec<PathBuf>,
    /// The call's arguments.
    pub input: Value,
    /// The call is the user's own `!command`.
    pub is_users: bool,
    /// The subagent that made the call, which the title names too.
    pub agent: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallKind {
    Read,
    Search,
    Edit,
    Execute,
    Fetch,
    Other,
}

/// How a call ended.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub status: CallStatus,
    /// The result in a form for people.
    pub text: String,
    /// The gist of a failure or of a command's state. Empty if there is nothing to add to the title.
    pub gist: String,
    /// A diff for each file that the call changed.
    pub diffs: Arc<[Diff]>,
    /// The model got only a part of the result.
    pub is_cut: bool,
    /// A command's output suggests that the sandbox refused it something.
    pub sandbox_hint: Option<String>,
    /// What kind of failure this is, where more is known than `status` says.
    pub fault: Option<ErrorKind>,
}

impl Outcome {
    pub fn plain(status: CallStatus, text: String, gist: String) -> Self {
        Self { status, text, gist, diffs: Arc::default(), is_cut: false, sandbox_hint: None, fault: None }
    }

    /// The name that programs know the failure by. `None` if the call went well.
    pub fn error_kind(&self) -> Option<&'static str> {
        Some(match self.status {
            CallStatus::Done | CallStatus::Proposed => return None,
            CallStatus::Failed => self.fault.map_or("tool_error", ErrorKind::name),
            CallStatus::Denied => "denied",
            CallStatus::Forbidden => "forbidden",
            CallStatus::Cancelled => "cancelled",
            CallStatus::Interrupted => "interrupted",
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub enum ErrorKind {
    BadArguments,
    TimedOut,
    ExitCode,
}

impl ErrorKind {
    fn name(self) -> &'static str {
        match self {
            Self::BadArguments => "bad_arguments",
            Self::TimedOut => "timed_out",
            Self::ExitCode => "exit_code",
        }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct PlanStep {
    pub content: String,
    pub status: PlanStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PlanStatus {
    Pending,
    InProgress,
    Completed,
}
