//! A call on its way through the gate, and the two ways in which it leaves.

use std::path::PathBuf;
use std::sync::Arc;

use pillion_policy::{Access, Verdict};
use pillion_protocol::{Answer, CallStatus, Card, Event, Mode};
use pillion_store::record::{CallResult, Decider, Decision, Entry, Ruling, Usage};
use pillion_workspace::Diff;

use crate::thread::Thread;
use crate::tools::ToolError;
use crate::turn::state::Turn;

#[derive(Clone, Copy)]
pub(super) struct Gate<'a> {
    pub turn: &'a Turn<'a>,
    pub card: &'a Card,
    /// The files for which the same reply has further edits.
    pub edited_again: &'a [PathBuf],
    /// The call is the model's, so the limits on a run's or a role's tools hold for it.
    pub is_counted: bool,
}

pub(in crate::turn) struct Passed {
    pub result: CallResult,
    pub diffs: Arc<[Diff]>,
    /// The call as it ran, if a hook changed it.
    pub rewritten: Option<Card>,
}

/// The start of what the model is told of a cancelled call.
pub(super) const CANCELLED: &str = "Cancelled by the user";

/// A call that did not go through, with its status and what the model is told.
pub(super) struct Stopped(pub CallStatus, pub String);

impl Stopped {
    pub fn failed(why: impl ToString) -> Self {
        Self(CallStatus::Failed, why.to_string())
    }

    pub fn never_ran() -> Self {
        Self(CallStatus::Cancelled, format!("{CANCELLED} before it ran."))
    }

    /// Rewords a cancelled call's result as interrupted. The model must not hear that the user has cancelled it.
    fn into_interrupted(self) -> Self {
        match self.1.strip_prefix(CANCELLED) {
            Some(rest) => Self(CallStatus::Interrupted, format!("Interrupted{rest}")),
            None => self,
        }
    }
}

impl From<ToolError> for Stopped {
    fn from(error: ToolError) -> Self {
        Self::failed(error)
    }
}

impl<'a> Gate<'a> {
    pub fn thread(&self) -> &'a Arc<Thread> {
        self.turn.thread
    }

    pub async fn or_cancel<T>(&self, work: impl Future<Output = Result<T, Stopped>>) -> Result<T, Stopped> {
        self.turn.cancel.run_until_cancelled(work).await.unwrap_or_else(|| Err(Stopped::never_ran()))
    }

    pub fn passed(&self, status: CallStatus, content: String) -> Passed {
        let result = CallResult::new(self.card.id.clone(), status, content);
        Passed { result, diffs: Arc::default(), rewritten: None }
    }

    pub fn stopped(&self, stopped: Stopped) -> Passed {
        let Stopped(status, content) =
            if self.turn.is_interrupted() { stopped.into_interrupted() } else { stopped };
        self.passed(status, content)
    }

    /// Records who decided what. That comes before the call takes effect, so that a crash cannot lose it.
    pub async fn record(
        &self,
        ruling: Ruling,
        by: Decider,
        detail: Option<String>,
        usage: Option<Usage>,
    ) -> Result<(), Stopped> {
        tracing::debug!(?ruling, ?by, "call decided");
        let decision = Decision { call_id: self.card.id.clone(), ruling, by, detail, usage };
        let recorded = self.thread().log.record_aside(Entry::Decision(decision)).await;
        recorded.map_err(|error| {
            Stopped::failed(format!("Not run, since the decision could not be recorded. {error}"))
        })
    }

    /// Records an answer to a question, and stops the call if it is no.
    pub async fn require_yes(&self, answer: Answer, detail: Option<String>) -> Result<Answer, Stopped> {
        let (by, reason) = match answer {
            Answer::Deny { reason } => (Decider::User, reason),
            Answer::Nobody { reason } => (Decider::Nobody, Some(reason)),
            answer => {
                return self.record(Ruling::Allowed, Decider::User, detail, None).await.map(|()| answer);
            }
        };
        self.record(Ruling::Denied, by, reason.clone(), None).await?;
        Err(Stopped(
            CallStatus::Denied,
            reason.map_or("Denied by the user.".to_owned(), |reason| format!("Denied: {reason}")),
        ))
    }

    /// Records a verdict that forbids the call, and stops it. Any other verdict is returned.
    pub async fn unless_forbidden(&self, verdict: Verdict) -> Result<Verdict, Stopped> {
        let Verdict::Forbidden(by, why) = verdict else { return Ok(verdict) };
        self.record(Ruling::Forbidden, by, Some(why.clone()), None).await?;
        Err(Stopped(CallStatus::Forbidden, format!("Forbidden: {why}.")))
    }

    /// The last step before a call takes effect. The user may have changed to plan mode while it waited.
    pub async fn start(&self, access: &Access) -> Result<(), Stopped> {
        let thread = self.thread();
        if thread.mode() == Mode::Plan && !self.card.is_users {
            let verdict = thread.policy(&self.turn.config).judge(access);
            self.unless_forbidden(verdict).await?;
        }
        thread.events.emit(Event::CallRunning(self.card.clone()));
        Ok(())
    }
}
