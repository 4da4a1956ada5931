//! A goal: the turn goes on until the user's check passes, or a limit is reached.

use pillion_policy::Access;
use pillion_protocol::{CallStatus, Event, Goal, TurnStatus};
use pillion_store::record::{Call, CallResult, Entry};
use pillion_text::one_line;
use serde_json::json;

use super::own_call;
use super::state::{Halt, Turn};
use crate::random_id;
use crate::shared::task_report::Report;
use crate::thread::goal::ActiveGoal;
use crate::tools::{self, Parsed};

/// How often the check may fail with no call of the model's in between.
const MOST_IDLE_CHECKS: u32 = 3;

/// Makes this the thread's goal, and returns what to tell the model.
pub(super) fn set(turn: &Turn<'_>, Goal { check, max_steps, max_cost }: Goal) -> Result<String, Halt> {
    let usual = turn.config.check.command.clone().map(|command| command.replace("{files}", "."));
    let none = "A goal needs a check, as in /goal Fix the parser until `cargo test`, or a `check.command`.";
    let check = check.or(usual).ok_or(Halt::because(TurnStatus::Misconfigured, none))?;
    let told = format!(
        "\nThis is a goal. Whenever you stop, this check is run, and you go on until it passes: {check}\nNever weaken it."
    );
    turn.thread.events.notice(format!("Going on until `{}` passes.", one_line(&check, 200)));
    let cost_before = turn.thread.log.known_cost();
    turn.thread.goal.set(ActiveGoal { check, max_steps, max_cost, cost_before, idle_checks: 0 });
    Ok(told)
}

/// Runs the goal's check, and returns whether it passes. With no goal there is nothing to miss.
pub(super) async fn is_met(turn: &Turn<'_>) -> Result<bool, Halt> {
    let thread = turn.thread;
    let Some(ActiveGoal { check, idle_checks, .. }) = thread.goal.count_check() else { return Ok(true) };
    let id = format!("goal_{}", random_id(12));
    let arguments = json!({ "command": check }).to_string();
    let mut call = tools::parse(&Call { id, name: "shell".to_owned(), arguments }, thread.workspace());
    if let Parsed { tool: Ok((_, Access::Execute(execution))), .. } = &mut call {
        execution.is_goal = true;
    }
    let name = format!("`{}`", one_line(&check, 80));
    let record = |result: CallResult| async move {
        let report = Report::from_result(&result.content);
        thread
            .log
            .record(vec![Entry::Command { command: check, result, awaited: false }])
            .await
            .map(|_| report)
    };
    let (outcome, recorded) = own_call::run(turn, call, record).await;
    let report = recorded?;
    let has_passed = report.as_ref().is_some_and(|report| report.exit_code == Some(0));
    let paused = |why: String| Err(Halt::because(TurnStatus::Paused, format!("The goal is not met: {why}")));
    match outcome.status {
        _ if has_passed => {
            thread.goal.clear();
            let place =
                if report.is_some_and(|report| report.on_proposals) { " on the proposals" } else { "" };
            thread.events.emit(Event::Notice(format!("The goal is met: {name} passes{place}.")));
            Ok(true)
        }
        CallStatus::Cancelled => Err(Halt::CANCELLED),
        CallStatus::Denied | CallStatus::Forbidden => {
            paused(format!("{name} could not run. {}", outcome.text))
        }
        CallStatus::Done => paused(format!("{name} was stopped.")),
        _ if idle_checks == MOST_IDLE_CHECKS => {
            paused(format!("{name} fails, and the model has stopped working on it."))
        }
        _ => {
            thread.note("That was the goal's check, and it fails. Go on.".to_owned());
            Ok(false)
        }
    }
}
