//! What the engine tells a door.

use std::path::PathBuf;
use std::sync::Arc;

use pillion_process::Task;
use pillion_store::record::Image;
use serde_json::Value;

use crate::{
    Approval, CallStatus, ChangedFile, Diff, Meter, Mode, Origin, PlanStep, Session, Totals, TurnStatus,
};

pub trait Frontend: Send + Sync {
    /// Called in order, with no lock held. It must not wait, and may call back into the session.
    fn event(&self, session: &Arc<Session>, event: &Event);
    /// Whether anybody can answer a question.
    fn has_user(&self) -> bool {
        true
    }
}

/// For a session that runs no turn.
pub struct Unwatched;

impl Frontend for Unwatched {
    fn event(&self, _: &Arc<Session>, _: &Event) {}
}

#[derive(Clone)]
pub enum Event {
    /// A turn starts. In a replay it has no id.
    Prompt {
        id: Option<String>,
        text: String,
        images: Vec<Image>,
    },
    /// Other prompts now wait for the running turn.
    QueueChanged,
    /// The whole of it, in place of the last.
    Plan(Vec<PlanStep>),
    Text(String),
    Reasoning(String),
    CallStarted(Card),
    /// The call has passed the gate, where a hook may have changed it.
    CallRunning(Card),
    CallEnded(Card, Outcome),
    ApprovalAsked(Approval),
    /// It was answered, or is no longer needed.
    ApprovalClosed(Approval),
    /// For the user only.
    Notice(String),
    /// The same, but only for the record: it is not worth an interruption.
    Remark(String),
    /// For the user at once, and no part of the record: it may come in the middle of an answer.
    Aside(String),
    Compacting,
    /// A notice says so too. `next` counts tries from one.
    Retrying {
        cause: String,
        wait: std::time::Duration,
        next: u32,
        tries: u32,
    },
    /// It has started, or with a status, ended.
    Subagent {
        name: String,
        session_id: String,
        ended: Option<TurnStatus>,
    },
    /// The model has answered, and the turn waits for its subagents.
    AwaitingAgents,
    Usage(Meter),
    ModeChanged(Mode),
    CommandsChanged,
    /// The first prompt has given the session its title, or it has been renamed.
    Titled,
    /// Or its effort.
    ModelChanged,
    /// The hunks are no longer the same ones, or a rewind's preview has come or gone.
    ReviewChanged,
    /// The configured check command has started.
    Checking(String),
    /// The conversation is now an earlier one, and must be shown anew.
    Rewound,
    TaskStarted(Arc<Task>),
    /// Its call has returned, and left it running.
    TaskGoesOn(Arc<Task>),
    /// A task that had outlived its call.
    TaskEnded(Arc<Task>, Origin),
    TurnEnded(Ending),
}

/// A tool call as the user sees it.
#[derive(Clone, Debug)]
pub struct Card {
    pub id: String,
    pub tool: String,
    pub title: String,
    pub kind: CallKind,
    /// The files that it reads or writes.
    pub paths: Vec<PathBuf>,
    pub input: Value,
    /// It is the user's own `!command`.
    pub is_users: bool,
    /// The subagent that made it, which the title names too.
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

#[derive(Clone, Debug)]
pub struct Outcome {
    pub status: CallStatus,
    /// The result in a form for people.
    pub text: String,
    /// The gist of a failure or of a command's state. Empty if there is nothing to add to the title.
    pub gist: String,
    /// One for each file that the call changed.
    pub diffs: Arc<[Diff]>,
    /// The model got only a part of the result.
    pub is_cut: bool,
    /// A command's output suggests that the sandbox refused it something.
    pub sandbox_hint: Option<String>,
    /// What kind of failure it is, if it is one and more is known.
    pub(crate) fault: Option<&'static str>,
}

impl Outcome {
    pub(crate) fn plain(status: CallStatus, text: String, gist: String) -> Self {
        Self { status, text, gist, diffs: Arc::default(), is_cut: false, sandbox_hint: None, fault: None }
    }

    pub fn error_kind(&self) -> Option<&'static str> {
        Some(match self.status {
            CallStatus::Done | CallStatus::Proposed => return None,
            CallStatus::Failed => self.fault.unwrap_or("tool_error"),
            CallStatus::Denied => "denied",
            CallStatus::Forbidden => "forbidden",
            CallStatus::Cancelled => "cancelled",
            CallStatus::Interrupted => "interrupted",
        })
    }
}

#[derive(Clone, Debug)]
pub struct Ending {
    /// Its number, unless it left no prompt in the history.
    pub turn: Option<u32>,
    pub status: TurnStatus,
    /// Why the turn ended early, and what to do.
    pub message: Option<String>,
    /// The last reply's text.
    pub answer: String,
    pub totals: Totals,
    /// What it has done to the files, by edits and by commands.
    pub changes: Vec<ChangedFile>,
}

impl Ending {
    /// For a turn of which nothing is known but why it ended.
    pub fn early(status: TurnStatus, message: String) -> Self {
        Self {
            turn: None,
            status,
            message: Some(message),
            answer: String::new(),
            totals: Totals::default(),
            changes: Vec::new(),
        }
    }
}
