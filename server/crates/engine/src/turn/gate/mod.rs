//! The one gate. Every tool call is judged, approved and run here, and leaves with one result.

mod approval;
mod call;
mod changed_lines;
mod command;
mod consent;
mod hooked;
mod judging;
mod masks;
mod questions;
mod reviewer;
mod shrink;
#[cfg(test)]
mod tests;
mod trial;
mod unnamed_files;
mod watching;
mod write;

use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::FutureExt;
use pillion_policy::{Access, Execution, Verdict};
use pillion_protocol::{CallStatus, Card};
use pillion_store::record::{Call, Decider, Ruling};
use pillion_text::{LineSet, one_line};
use tracing::Instrument;

use self::approval::approve;
pub(super) use self::call::Passed;
use self::call::{Gate, Stopped};
use self::hooked::{ask_hooks, ask_hooks_of_stand_in, show_to_hooks};
use self::judging::judge;
use super::state::Turn;
use crate::tools::{self, Output, Parsed, Tool};

/// `edited_again` holds the files for which the same reply has further edits.
pub(super) async fn pass(turn: &Turn<'_>, call: &Parsed, edited_again: &[PathBuf]) -> Passed {
    pass_through(Gate { turn: &turn.as_of_now(), card: &call.card, edited_again, is_counted: true }, call)
        .await
}

/// Passes a call that Pillion makes itself, and that the limits on the model's tools do not bind.
pub(super) async fn pass_own(turn: &Turn<'_>, call: &Parsed) -> Passed {
    pass_through(
        Gate { turn: &turn.as_of_now(), card: &call.card, edited_again: &[], is_counted: false },
        call,
    )
    .await
}

async fn pass_through(gate: Gate<'_>, call: &Parsed) -> Passed {
    let span = tracing::debug_span!("call", tool = call.card.tool, id = call.card.id);
    let outcome = match &call.tool {
        _ if gate.turn.cancel.is_cancelled() => Err(Stopped::never_ran()),
        Err(error) => Err(Stopped::failed(error)),
        Ok((tool, access)) => AssertUnwindSafe(admit(gate, &**tool, access).instrument(span.clone()))
            .catch_unwind()
            .await
            .unwrap_or_else(|_| Err(Stopped::failed("The tool crashed, which is a bug in Pillion."))),
    };
    let mut passed = outcome.unwrap_or_else(|stopped| gate.stopped(stopped));
    tracing::debug!(parent: &span, status = ?passed.result.status, "call ended");
    masks::mask_result(gate, &mut passed);
    passed
}

/// Scope, mode and rules come first, and then the hooks. What a hook has rewritten is judged anew.
async fn admit(gate: Gate<'_>, tool: &dyn Tool, access: &Access) -> Result<Passed, Stopped> {
    let thread = gate.thread();
    let card = gate.card;
    if matches!(access, Access::Read(_) | Access::Write(_) | Access::Execute(_)) {
        thread
            .workspace()
            .require_root()
            .map_err(|error| Stopped::failed(format!("Not done, since {error}.")))?;
    }
    if let (true, Access::Execute(execution)) = (card.is_users, access) {
        tool.check(&gate.turn.tool_context(), access)?;
        let shell = gate.turn.config.users_shell();
        let execution = Execution { shell, is_users: true, call_id: card.id.clone(), ..execution.clone() };
        return carry_out(gate, tool, &Access::Execute(execution), Verdict::Run(Decider::User, None)).await;
    }
    if gate.is_counted {
        check_limits_of_run(gate).await?;
    }
    masks::refuse_masks(gate, access)?;
    let (access, verdict) = gate.or_cancel(judge(gate, access)).await?;
    let said = ask_hooks(gate).await?;
    let Some(input) = said.rewritten else {
        return approve_and_run(gate, tool, access, verdict, said.variables).await;
    };

    let call = Call { id: card.id.clone(), name: card.tool.clone(), arguments: input.to_string() };
    gate.record(Ruling::Rewritten, Decider::Hook, Some(call.arguments.clone()), None).await?;
    let shown = one_line(&call.arguments, 1000);
    thread.note(format!("The user's hook changed the arguments of your `{}` call to {shown}", call.name));
    let Parsed { card, tool } = tools::parse(&call, thread.workspace());
    let (tool, access) = tool.map_err(|error| {
        Stopped::failed(format!("Not run, since the user's hook rewrote it badly. {error}"))
    })?;
    let gate = Gate { card: &card, ..gate };
    let outcome = match gate.or_cancel(judge(gate, &access)).await {
        Ok((access, verdict)) => approve_and_run(gate, &*tool, access, verdict, said.variables).await,
        Err(stopped) => Err(stopped),
    };
    let passed = outcome.unwrap_or_else(|stopped| gate.stopped(stopped));
    Ok(Passed { rewritten: Some(card), ..passed })
}

/// Counts the call, and holds it to the flags that limit a run's tools.
async fn check_limits_of_run(gate: Gate<'_>) -> Result<(), Stopped> {
    let budget = &gate.thread().shared.budget;
    budget.count_call();
    let why = if budget.is_over_call_limit(&gate.turn.config) {
        "the run is at its limit of tool calls"
    } else if !gate.turn.config.run.has_tool(&gate.card.tool) {
        "this run does not have that tool"
    } else {
        return Ok(());
    };
    gate.unless_forbidden(Verdict::Forbidden(Decider::User, why.to_owned())).await.map(drop)
}

/// `variables` are those that hooks have given for this call.
async fn approve_and_run(
    gate: Gate<'_>,
    tool: &dyn Tool,
    mut access: Access,
    verdict: Verdict,
    variables: Vec<(String, String)>,
) -> Result<Passed, Stopped> {
    tool.check(&gate.turn.tool_context(), &access)?;
    match &mut access {
        // A write is approved once its diff is known.
        Access::Write(_) => {}
        Access::Execute(execution) => {
            execution.variables = [gate.thread().turn_variables(), variables].concat();
            execution.is_approved = matches!(verdict, Verdict::Ask(_));
            if let Some(trial) = gate.or_cancel(command::wait_until_clear(gate, &verdict, execution)).await? {
                *execution = trial;
            }
            execution.found = gate.or_cancel(consent::settle(gate, &verdict, execution)).await?;
        }
        _ => gate.or_cancel(approve(gate, &verdict, &access, Arc::default())).await?,
    }
    let passed = match carry_out(gate, tool, &access, verdict).await {
        Err(stopped @ Stopped(CallStatus::Failed, _)) => gate.stopped(stopped),
        Ok(passed) if passed.result.status == CallStatus::Cancelled => return Ok(passed),
        outcome => outcome?,
    };
    show_to_hooks(gate, passed).await
}

async fn carry_out(
    gate: Gate<'_>,
    tool: &dyn Tool,
    access: &Access,
    verdict: Verdict,
) -> Result<Passed, Stopped> {
    if !matches!(access, Access::Write(_)) {
        gate.start(access).await?;
    }
    // Each of these looks through the workspace.
    let (watch, surveyed) = tokio::join!(
        gate.or_cancel(watching::watch_files(gate, access)),
        gate.or_cancel(consent::surveyed(gate, access))
    );
    let watch = watch?;
    let surveyed = surveyed?;
    let access = surveyed.as_ref().unwrap_or(access);
    let outcome = run_tool(gate, tool, access, verdict).await;
    masks::learn_from_command(gate, access).await;
    let Some(watch) = watch else { return outcome };
    let diffs = watch.end(gate.thread()).await;
    let passed = match outcome {
        Err(stopped) if diffs.is_empty() => return Err(stopped),
        outcome => outcome.unwrap_or_else(|stopped| gate.stopped(stopped)),
    };
    Ok(Passed { diffs: diffs.into(), ..passed })
}

async fn run_tool(
    gate: Gate<'_>,
    tool: &dyn Tool,
    access: &Access,
    verdict: Verdict,
) -> Result<Passed, Stopped> {
    let context = gate.turn.tool_context();
    let Some(output) = gate.turn.cancel.run_until_cancelled(tool.run(&context, access)).await else {
        return Err(cut_short(gate));
    };
    Ok(match output? {
        Output::Text(content) => gate.passed(CallStatus::Done, content),
        Output::File { content, path, view } => {
            let mut passed = gate.passed(CallStatus::Done, content);
            // The result may yet be cut or withheld, so no line counts as shown until it has been fitted.
            passed.result.seen = Some(gate.thread().log.known_files().look_at(
                path,
                view.text,
                Some(view.stamp),
                &LineSet::default(),
            ));
            passed
        }
        Output::WithImages(content, images) => {
            let mut passed = gate.passed(CallStatus::Done, content);
            passed.result.images = images;
            passed
        }
        Output::Task(report) => gate.passed(report.status(), report.to_result()),
        Output::Question(options) => {
            gate.passed(CallStatus::Done, gate.or_cancel(questions::ask_choice(gate, options)).await?)
        }
        Output::Plan => {
            gate.passed(CallStatus::Done, gate.or_cancel(questions::ask_to_leave_plan_mode(gate)).await?)
        }
        Output::Further(access) => Box::pin(go_further(gate, tool, &access)).await?,
        Output::Change(changes) => {
            let stand_ins = unnamed_files::stand_ins(gate, &changes.files);
            for card in &stand_ins {
                ask_hooks_of_stand_in(Gate { card, ..gate }).await?;
            }
            let mut passed = write::write(gate, changes, verdict, access).await?;
            for card in &stand_ins {
                passed = show_to_hooks(Gate { card, ..gate }, passed).await?;
            }
            passed
        }
    })
}

/// Stops the commands of a call that was cancelled while it ran.
fn cut_short(gate: Gate<'_>) -> Stopped {
    let thread = gate.thread();
    let call_id = thread.events.shown_id(&gate.card.id);
    let mut content = format!("{}. It may have run in part.", call::CANCELLED);
    for task in thread.shared.tasks.stop_foreground(&thread.id, |origin| origin.call_id == call_id) {
        content += &format!(" Its output so far:\n{}", task.take_unread(usize::MAX).text);
    }
    Stopped(CallStatus::Cancelled, content)
}

/// Runs a tool again with a further access that it needs, such as the target of a redirect.
async fn go_further(gate: Gate<'_>, tool: &dyn Tool, access: &Access) -> Result<Passed, Stopped> {
    let title = one_line(&tool.title(gate.thread().workspace(), access), 400);
    let turn = &gate.turn.as_of_now();
    let gate = Gate { turn, card: &Card { title, ..gate.card.clone() }, ..gate };
    let (access, verdict) = gate.or_cancel(judge(gate, access)).await?;
    // A write is approved once its diff is known.
    if !matches!(access, Access::Write(_)) {
        gate.or_cancel(approve(gate, &verdict, &access, Arc::default())).await?;
    }
    carry_out(gate, tool, &access, verdict).await
}
