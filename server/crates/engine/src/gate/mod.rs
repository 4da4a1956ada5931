//! The one gate. Every tool call is judged, approved and run here, and leaves with one result.

mod approval;
mod command;
mod consent;
mod masks;
mod reviewer;
mod shrink;
#[cfg(test)]
mod tests;
mod watching;
mod write;

use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::FutureExt;
use pillion_policy::{Access, CommandUse, Effect, Execution, ServiceKind, Verdict};
use pillion_store::record::{Call, CallResult, Decider, Ruling};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::hooks::Moment;
use crate::tools::{self, Output, Parsed, Tool};
use crate::{CallStatus, Card, Diff, Event, Mode, Protection, Session};

pub(crate) struct Passed {
    pub result: CallResult,
    pub diffs: Arc<[Diff]>,
    /// The call as it ran, if a hook changed it.
    pub rewritten: Option<Card>,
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
    /// The files for which the same reply has further edits.
    edited_again: &'a [PathBuf],
    cancel: &'a CancellationToken,
}

pub(crate) async fn pass(
    session: &Arc<Session>,
    call: &Parsed,
    edited_again: &[PathBuf],
    cancel: &CancellationToken,
) -> Passed {
    let gate = Gate { session, card: &call.card, edited_again, cancel };
    let outcome = match &call.tool {
        _ if cancel.is_cancelled() => Err(never_ran()),
        Err(message) => Err(message.clone().into()),
        Ok((tool, access)) => AssertUnwindSafe(gate.admit(&**tool, access))
            .catch_unwind()
            .await
            .unwrap_or_else(|_| Err("The tool crashed, which is a bug in Pillion.".to_owned().into())),
    };
    let mut passed = outcome.unwrap_or_else(|stopped| gate.stopped(stopped));
    gate.mask(&mut passed);
    passed
}

impl Gate<'_> {
    /// Scope, mode and rules come first, and then the hooks. What a hook has rewritten is judged anew.
    async fn admit(&self, tool: &dyn Tool, access: &Access) -> Result<Passed, Stopped> {
        let (session, card) = (self.session, self.card);
        if matches!(access, Access::Read(_) | Access::Write(_) | Access::Execute(_)) {
            session.workspace().require_root().map_err(|error| format!("Not done, since {error}."))?;
        }
        if let (true, Access::Execute(execution)) = (card.is_users, access) {
            tool.check(session, access)?;
            let execution = Execution { is_users: true, call_id: card.id.clone(), ..execution.clone() };
            return self
                .carry_out(tool, &Access::Execute(execution), Verdict::Run(Decider::User, None))
                .await;
        }
        if !matches!(access, Access::Execute(execution) if execution.is_goal) {
            let limits = [
                (session.count_call(), "the run is at its limit of tool calls"),
                (session.settings().run.has_tool(&card.tool), "this run does not have that tool"),
            ];
            if let Some((_, why)) = limits.into_iter().find(|(is_within, _)| !is_within) {
                self.unless_forbidden(Verdict::Forbidden(Decider::User, why.to_owned())).await?;
            }
        }
        self.refuse_masks(access)?;
        let (access, verdict) = self.or_cancel(self.judge(access)).await?;
        let message = || json!({ "tool": card.tool, "call_id": card.id, "input": card.input });
        let hooks = session.run_hooks(Moment::BeforeTool, Some(&card.tool), message);
        let said = self.or_cancel(hooks.map(Ok)).await?;
        if let Some(reason) = said.denial {
            self.record(Ruling::Denied, Decider::Hook, Some(reason.clone()), None).await?;
            return Err(Stopped(CallStatus::Denied, format!("Denied by the user's hook: {reason}")));
        }
        let Some(input) = said.rewritten else {
            return self.run(tool, access, verdict, said.variables).await;
        };

        let call = Call { id: card.id.clone(), name: card.tool.clone(), arguments: input.to_string() };
        self.record(Ruling::Rewritten, Decider::Hook, Some(call.arguments.clone()), None).await?;
        let shown = pillion_text::one_line(&call.arguments, 1000);
        session
            .note(format!("The user's hook changed the arguments of your `{}` call to {shown}", call.name));
        let Parsed { card, tool } = tools::parse(&call, session.workspace());
        let (tool, access) =
            tool.map_err(|error| format!("Not run, since the user's hook rewrote it badly. {error}"))?;
        let gate = Gate { card: &card, ..*self };
        let outcome = match gate.or_cancel(gate.judge(&access)).await {
            Ok((access, verdict)) => gate.run(&*tool, access, verdict, said.variables).await,
            Err(stopped) => Err(stopped),
        };
        let passed = outcome.unwrap_or_else(|stopped| gate.stopped(stopped));
        Ok(Passed { rewritten: Some(card), ..passed })
    }

    /// Also returns the access with what has been found out about it.
    async fn judge(&self, access: &Access) -> Result<(Access, Verdict), Stopped> {
        let (session, settings, mut access) = (self.session, self.session.settings(), access.clone());
        let runs = matches!(access, Access::Execute(_) | Access::Input { .. });
        let protection = if runs { session.protection().await } else { Protection::Off };
        if matches!(access, Access::Execute(_) | Access::Write(_)) {
            session.guarding.load_git_settings(&session.paths()).await;
        }
        let mut policy = session.policy(&settings);
        policy.lacks_sandbox = matches!(protection, Protection::Missing(_));
        match &mut access {
            Access::Execute(execution) => {
                execution.call_id.clone_from(&self.card.id);
                let given = if settings.sandbox.network { CommandUse::Network } else { CommandUse::Shell };
                execution.guarded_as = execution.reach().max(given);
                // What it has anyway needs no question.
                execution.unsandboxed &= protection.confines();
                execution.network &=
                    protection.confines() && protection != Protection::Wrapper && !settings.sandbox.network;
                execution.only_reads = policy.only_reads(execution).await;
                execution.losses = policy.losses(execution).await;
            }
            Access::Input { task_id, reaches_further } => {
                *reaches_further = session.origin(task_id).reaches_further
            }
            Access::Service(service) if service.kind == ServiceKind::Fetch => {
                service.is_unnamed_host = !session.top().any_prompt(|prompt| service.is_named_in(prompt));
            }
            // Only there does the server's word make a difference.
            Access::Service(service) if service.effect == Effect::Execute && policy.mode == Mode::Plan => {
                service.effect = tools::effect_of(session, service).await;
            }
            _ => {}
        }
        let verdict = self.unless_forbidden(policy.judge(&access)).await?;
        if runs {
            session.announce_protection().await;
        }
        Ok((access, verdict))
    }

    async fn unless_forbidden(&self, verdict: Verdict) -> Result<Verdict, Stopped> {
        let Verdict::Forbidden(by, why) = verdict else { return Ok(verdict) };
        self.record(Ruling::Forbidden, by, Some(why.clone()), None).await?;
        Err(Stopped(CallStatus::Forbidden, format!("Forbidden: {why}.")))
    }

    async fn run(
        &self,
        tool: &dyn Tool,
        mut access: Access,
        verdict: Verdict,
        variables: Vec<(String, String)>,
    ) -> Result<Passed, Stopped> {
        tool.check(self.session, &access)?;
        match &mut access {
            // A write is approved once its diff is known.
            Access::Write(_) => {}
            Access::Execute(execution) => {
                execution.variables = [self.session.turn_variables(), variables].concat();
                execution.is_approved = matches!(verdict, Verdict::Ask(_));
                self.or_cancel(self.clear_command(&verdict, &Access::Execute(execution.clone()))).await?;
                execution.found = self.or_cancel(self.settle_consents(&verdict, execution)).await?;
            }
            _ => self.or_cancel(self.approve(&verdict, &access, Arc::default())).await?,
        }
        let passed = match self.carry_out(tool, &access, verdict).await {
            Err(stopped @ Stopped(CallStatus::Failed, _)) => self.stopped(stopped),
            Ok(passed) if passed.result.status == CallStatus::Cancelled => return Ok(passed),
            outcome => outcome?,
        };
        self.show_to_hooks(passed).await
    }

    async fn carry_out(&self, tool: &dyn Tool, access: &Access, verdict: Verdict) -> Result<Passed, Stopped> {
        if !matches!(access, Access::Write(_)) {
            self.start(access).await?;
        }
        // Each of these looks through the workspace.
        let (watch, surveyed) =
            tokio::join!(self.or_cancel(self.watch_files(access)), self.or_cancel(self.surveyed(access)));
        let watch = watch?;
        let surveyed = surveyed?;
        let access = surveyed.as_ref().unwrap_or(access);
        let outcome = self.run_tool(tool, access, verdict).await;
        self.look_after_command(access).await;
        let Some(watch) = watch else { return outcome };
        let diffs = watch.end(self.session).await;
        let passed = match outcome {
            Err(stopped) if diffs.is_empty() => return Err(stopped),
            outcome => outcome.unwrap_or_else(|stopped| self.stopped(stopped)),
        };
        Ok(Passed { diffs: diffs.into(), ..passed })
    }

    async fn run_tool(&self, tool: &dyn Tool, access: &Access, verdict: Verdict) -> Result<Passed, Stopped> {
        let output = self.cancel.run_until_cancelled(tool.run(self.session, access)).await;
        let cut_short = match output {
            None => self
                .session
                .stop_foreground_tasks(|origin| origin.call_id == self.session.shown_id(&self.card.id)),
            Some(_) => Vec::new(),
        };
        let Some(output) = output else {
            let Stopped(status, mut content) = cancelled();
            for task in cut_short {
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
            Output::Pictured(content, images) => {
                let mut passed = self.passed(CallStatus::Done, content);
                passed.result.images = images;
                passed
            }
            Output::Task(report) => {
                self.passed(report.status(), serde_json::to_string(&report).expect("plain data"))
            }
            Output::Question(options) => {
                self.passed(CallStatus::Done, self.or_cancel(self.choice(options)).await?)
            }
            Output::Plan => self.passed(CallStatus::Done, self.or_cancel(self.leave_to_begin()).await?),
            Output::Further(access) => Box::pin(self.go_further(tool, &access)).await?,
            Output::Change(changes) => self.write(changes, verdict, access).await?,
        })
    }

    async fn go_further(&self, tool: &dyn Tool, access: &Access) -> Result<Passed, Stopped> {
        let title = pillion_text::one_line(&tool.title(self.session.workspace(), access), 400);
        let gate = Gate { card: &Card { title, ..self.card.clone() }, ..*self };
        let (access, verdict) = gate.or_cancel(gate.judge(access)).await?;
        gate.or_cancel(gate.approve(&verdict, &access, Arc::default())).await?;
        gate.carry_out(tool, &access, verdict).await
    }

    /// What is done stays done. A hook can only keep the result from the model, or change it.
    async fn show_to_hooks(&self, mut passed: Passed) -> Result<Passed, Stopped> {
        self.mask(&mut passed);
        let (card, CallResult { status, content, .. }) = (self.card, &passed.result);
        let message = || json!({ "tool": card.tool, "call_id": card.id, "input": card.input, "status": status, "result": content });
        let hooks =
            self.with_hooks_watched(self.session.run_hooks(Moment::AfterTool, Some(&card.tool), message));
        // Polled before the cancel is looked at, so that with no hooks a finished call keeps its result.
        let said = tokio::select! {
            biased;
            said = hooks => said,
            () = self.cancel.cancelled() => return Ok(withheld(passed, "the turn was cancelled first")),
        };
        if let Some(reason) = said.denial {
            self.record(Ruling::Denied, Decider::Hook, Some(reason.clone()), None).await?;
            return Ok(withheld(passed, &reason));
        }
        if let Some(result) = said.rewritten.as_ref().and_then(|result| result.as_str()) {
            self.record(Ruling::Rewritten, Decider::Hook, None, None).await?;
            (passed.result.content, passed.result.images) = (result.to_owned(), Vec::new());
        }
        Ok(passed)
    }

    /// The last step before a call takes effect. The user may have changed to plan mode while it waited.
    async fn start(&self, access: &Access) -> Result<(), Stopped> {
        if self.session.mode() == Mode::Plan && !self.card.is_users {
            self.unless_forbidden(self.session.judge(access)).await?;
        }
        self.session.emit(Event::CallRunning(self.card.clone()));
        Ok(())
    }

    async fn or_cancel<T>(&self, work: impl Future<Output = Result<T, Stopped>>) -> Result<T, Stopped> {
        self.cancel.run_until_cancelled(work).await.unwrap_or_else(|| Err(never_ran()))
    }

    fn stopped(&self, Stopped(status, content): Stopped) -> Passed {
        self.passed(status, content)
    }

    fn passed(&self, status: CallStatus, content: String) -> Passed {
        let result = CallResult::new(self.card.id.clone(), status, content);
        Passed { result, diffs: Arc::default(), rewritten: None }
    }
}

fn withheld(mut passed: Passed, reason: &str) -> Passed {
    passed.result.images.clear();
    passed.result.content = format!("The call ran, but the user's hook withheld its result: {reason}");
    passed
}

fn never_ran() -> Stopped {
    Stopped(CallStatus::Cancelled, "Cancelled by the user before it ran.".to_owned())
}

fn cancelled() -> Stopped {
    Stopped(CallStatus::Cancelled, "Cancelled by the user. It may have run in part.".to_owned())
}
