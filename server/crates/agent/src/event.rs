//! What the engine tells a door.

use std::path::PathBuf;
use std::sync::Arc;

use pillion_process::Task;
use pillion_store::record::Usage;
use serde_json::Value;

use crate::{Approval, CallStatus, Diff, Mode, Origin, Session, TurnStatus};

pub trait Frontend: Send + Sync {
    /// Called in order, with no lock held. It must not wait, and may call back into the session.
    fn event(&self, session: &Arc<Session>, event: &Event);
}

#[derive(Clone)]
pub enum Event {
    /// A turn starts.
    Prompt(String),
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
    /// Tokens in the model's window, its size if known, and the session's totals.
    Usage {
        used: u64,
        window: Option<u64>,
        session: Totals,
    },
    ModeChanged(Mode),
    ModelChanged(String),
    /// The hunks are no longer the same ones, or a rewind's preview has come or gone.
    ReviewChanged,
    /// The configured check command has started.
    Checking(String),
    /// The conversation is now an earlier one, and must be shown anew.
    Rewound,
    TaskStarted(Arc<Task>),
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallKind {
    Read,
    Search,
    Edit,
    Execute,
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
}

#[derive(Clone, Debug)]
pub struct Ending {
    pub status: TurnStatus,
    /// Why the turn ended early, and what to do.
    pub message: Option<String>,
    /// The last reply's text.
    pub answer: String,
    pub totals: Totals,
}

impl Ending {
    /// For a turn of which nothing is known but why it ended.
    pub fn early(status: TurnStatus, message: String) -> Self {
        Self { status, message: Some(message), answer: String::new(), totals: Totals::default() }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    pub requests: u32,
    pub input: u64,
    pub cached: u64,
    pub output: u64,
    pub reasoning: u64,
    /// `None` unless every request had a known price.
    pub cost_usd: Option<f64>,
}

impl Totals {
    pub(crate) fn add(&mut self, usage: Option<Usage>) {
        self.add_aside(usage);
        self.requests += 1;
    }

    /// For a request that is no step of the conversation, and so never the first.
    pub(crate) fn add_aside(&mut self, usage: Option<Usage>) {
        let so_far = if self.requests == 0 { Some(0.0) } else { self.cost_usd };
        self.cost_usd = so_far.zip(usage.and_then(|usage| usage.cost_usd)).map(|(a, b)| a + b);
        if let Some(usage) = usage {
            self.input = self.input.saturating_add(usage.input);
            self.cached = self.cached.saturating_add(usage.cached);
            self.output = self.output.saturating_add(usage.output);
            self.reasoning = self.reasoning.saturating_add(usage.reasoning);
        }
    }
}
