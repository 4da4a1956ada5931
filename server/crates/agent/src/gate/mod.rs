//! The one gate. Every tool call is judged, approved and run here, and leaves with one result.

mod command;
mod shrink;
mod write;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use pillion_store::record::CallResult;
use tokio_util::sync::CancellationToken;

use crate::policy::{Access, Verdict};
use crate::tools::{Output, Parsed, Tool};
use crate::{Answer, CallKind, CallStatus, Card, Diff, Event, Question, Session};

/// Tools keep well below this. It is the last guard, since a result stays in the conversation for good.
const MOST_RESULT_BYTES: usize = 128 << 10;

pub(crate) struct Passed {
    pub result: CallResult,
    pub diffs: Arc<[Diff]>,
}

/// Why a call did not go through.
struct Stopped(CallStatus, String);

impl From<String> for Stopped {
    fn from(message: String) -> Self {
        Self(CallStatus::Failed, message)
    }
}

struct Gate<'a> {
    session: &'a Arc<Session>,
    card: &'a Card,
    cancel: &'a CancellationToken,
}

pub(crate) async fn pass(session: &Arc<Session>, call: &Parsed, cancel: &CancellationToken) -> Passed {
    let gate = Gate { session, card: &call.card, cancel };
    let outcome = match &call.tool {
        _ if cancel.is_cancelled() => {
            Err(Stopped(CallStatus::Cancelled, "Cancelled by the user before it ran.".into()))
        }
        Err(message) => Err(message.clone().into()),
        Ok((tool, access)) => AssertUnwindSafe(gate.run(&**tool, access))
            .catch_unwind()
            .await
            .unwrap_or_else(|_| Err("The tool crashed, which is a bug in Pillion.".to_owned().into())),
    };
    outcome.unwrap_or_else(|Stopped(status, content)| gate.passed(status, content))
}

impl Gate<'_> {
    async fn run(&self, tool: &dyn Tool, access: &Access) -> Result<Passed, Stopped> {
        let verdict = self.judge(access)?;
        match access {
            // A write is approved once its diff is known.
            Access::Write(_) => {}
            Access::Execute { .. } => self.or_cancel(self.clear_command(&verdict)).await?,
            _ => self.or_cancel(self.approve(&verdict, Arc::default())).await?,
        }
        if !matches!(access, Access::Write(_)) {
            self.start(access)?;
        }
        let runs_command = self.card.kind == CallKind::Execute;
        if runs_command {
            self.session.before_command().await;
        }
        let output = self.cancel.run_until_cancelled(tool.run(self.session, access)).await;
        if runs_command {
            self.session.after_command().await;
        }
        let Some(output) = output else {
            let Stopped(status, mut content) = cancelled();
            for task in self.session.stop_foreground_tasks() {
                content += &format!(" Its output so far:\n{}", task.take_unread(usize::MAX).text);
            }
            return Err(Stopped(status, content));
        };
        Ok(match output? {
            Output::Text(content) => self.passed(CallStatus::Done, content),
            Output::File { content, path, view } => {
                let mut passed = self.passed(CallStatus::Done, content);
                passed.result.seen = Some(self.session.remember(path, view.text, Some(view.stamp)));
                passed
            }
            Output::Task(report) => {
                self.passed(report.status(), serde_json::to_string(&report).expect("plain data"))
            }
            Output::Change(changes) => self.write(changes, verdict, access).await?,
        })
    }

    fn judge(&self, access: &Access) -> Result<Verdict, Stopped> {
        match self.session.judge(access) {
            Verdict::Forbidden(why) => Err(Stopped(CallStatus::Forbidden, format!("Forbidden: {why}."))),
            verdict => Ok(verdict),
        }
    }

    /// The last step before a call takes effect. The user may have changed to plan mode while it waited.
    fn start(&self, access: &Access) -> Result<(), Stopped> {
        if self.session.mode() == crate::Mode::Plan {
            self.judge(access)?;
        }
        self.session.emit(Event::CallRunning(self.card.clone()));
        Ok(())
    }

    /// Asks the user if the verdict says so.
    async fn approve(&self, verdict: &Verdict, diffs: Arc<[Diff]>) -> Result<(), Stopped> {
        let Verdict::Ask { why, always } = verdict else { return Ok(()) };
        let question = Question::Permission { why: *why, always: always.clone(), diffs };
        if granted(self.session.ask(self.card, question).await)? == Answer::Always {
            self.session.allow_for_good(always);
        }
        Ok(())
    }

    async fn or_cancel<T>(&self, work: impl Future<Output = Result<T, Stopped>>) -> Result<T, Stopped> {
        self.cancel.run_until_cancelled(work).await.unwrap_or_else(|| Err(cancelled()))
    }

    fn passed(&self, status: CallStatus, mut content: String) -> Passed {
        if content.len() > MOST_RESULT_BYTES {
            content.truncate(content.floor_char_boundary(MOST_RESULT_BYTES));
            content += "\n[The result was cut here.]";
        }
        Passed { result: CallResult::new(self.card.id.clone(), status, content), diffs: Arc::default() }
    }
}

fn granted(answer: Answer) -> Result<Answer, Stopped> {
    match answer {
        Answer::Deny { reason: None } => Err(Stopped(CallStatus::Denied, "Denied by the user.".to_owned())),
        Answer::Deny { reason: Some(reason) } => {
            Err(Stopped(CallStatus::Denied, format!("Denied: {reason}")))
        }
        answer => Ok(answer),
    }
}

fn cancelled() -> Stopped {
    Stopped(CallStatus::Cancelled, "Cancelled by the user. It may have run in part.".to_owned())
}
