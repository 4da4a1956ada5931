//! What a session tells the clients that are attached to it.

use std::time::Duration;

use crate::annotation::Annotation;
use crate::call::{Card, Outcome, PlanStep};
use crate::mode::Mode;
use crate::question::Approval;
use crate::stored::{ChangedFile, Image, TurnStatus};
use crate::task::EndedTask;
use crate::usage::{Meter, Totals};

/// A prompt that waits for the running turn.
#[derive(Clone, Debug)]
pub struct Queued {
    pub id: String,
    pub text: String,
    /// The prompt goes to the model at its next step, and not after the turn.
    pub steers: bool,
    /// The turn that it waited for was interrupted. It will not run, and waits to be taken back.
    pub is_held: bool,
}

/// A session numbers its events from one, with no gaps.
#[derive(Clone, Debug)]
pub struct NumberedEvent {
    pub number: u64,
    pub event: Event,
}

#[derive(Clone, Debug)]
pub enum Event {
    /// A turn starts. In a replay the prompt has no id.
    Prompt {
        id: Option<String>,
        text: String,
        images: Vec<Image>,
    },
    /// The prompts that wait for the running turn are no longer the same ones.
    QueueChanged,
    /// The model's whole plan, in place of the last.
    Plan(Vec<PlanStep>),
    /// The next piece of the model's answer.
    Text(String),
    /// The next piece of the model's reasoning.
    Reasoning(String),
    CallStarted(Card),
    /// A call has passed the gate, where a hook may have changed it.
    CallRunning(Card),
    CallEnded(Card, Outcome),
    ApprovalAsked(Approval),
    /// A question was answered, or is no longer needed.
    ApprovalClosed(Approval),
    /// Something that the user should know. It is part of the transcript, and the model is not told.
    Notice(String),
    /// A notice that is only for the transcript, since it is not worth an interruption.
    Remark(String),
    /// A notice that is shown at once and is no part of the transcript, so it may come in the middle of an answer.
    Aside(String),
    /// The conversation is being summarized.
    Compacting,
    /// A request has failed and will be sent again. `next` counts the tries from one. A notice says so too.
    Retrying {
        cause: String,
        wait: Duration,
        next: u32,
        tries: u32,
    },
    /// A subagent has started a turn, or with a status, ended one.
    Subagent {
        name: String,
        session_id: String,
        ended: Option<TurnStatus>,
    },
    /// The model has answered, and the turn waits for its subagents.
    AwaitingAgents,
    /// In a stored conversation, the turn waited here for these subagents.
    AwaitedAgents(Vec<String>),
    Usage(Meter),
    ModeChanged(Mode),
    /// A comment or a finding has come, gone or moved.
    AnnotationsChanged,
    /// A `/review` has ended with these findings.
    Findings(Vec<Annotation>),
    /// The slash commands that stand for a prompt are no longer those that the door has listed.
    CommandsChanged,
    /// The first prompt has given the session its title, or the session has been renamed.
    Titled,
    /// The session's model or reasoning effort has changed.
    ModelChanged,
    /// The hunks are no longer the same ones, or a rewind's preview has come or gone.
    ReviewChanged,
    /// Another trial has ended, or the text under review has changed since the last, or changed back.
    LastRunChanged,
    /// The project's check has started, with this command.
    Checking(String),
    /// The conversation is now an earlier one, and must be shown anew.
    Rewound,
    /// The task with this id has started.
    TaskStarted(String),
    /// The call that started the task with this id has returned, and left it running.
    TaskGoesOn(String),
    TaskEnded(EndedTask),
    TurnEnded(Ending),
    /// The session has been closed for every client. No event follows.
    Closed,
}

/// How a turn ended.
#[derive(Clone, Debug)]
pub struct Ending {
    /// The turn's number, unless it left no prompt in the history.
    pub turn: Option<u32>,
    pub status: TurnStatus,
    /// Why the turn ended early, and what to do.
    pub message: Option<String>,
    /// The last reply's text.
    pub answer: String,
    pub totals: Totals,
    /// What the turn has done to the files, by edits and by commands.
    pub changes: Vec<ChangedFile>,
}

impl Ending {
    pub const CRASHED: &str = "The turn crashed, which is a bug in Pillion. The conversation is kept.";

    pub fn crashed() -> Self {
        Self::early(TurnStatus::Failed, Self::CRASHED.to_owned())
    }

    /// Turns the ending into a failure.
    pub fn fail(&mut self, why: impl ToString) {
        self.status = TurnStatus::Failed;
        self.message = Some(why.to_string());
    }

    /// The ending of a turn of which nothing is known but why it ended.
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
