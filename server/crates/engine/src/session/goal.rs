//! A goal: the turn goes on until the user's check passes, or a limit is reached.

use std::num::NonZeroU32;
use std::sync::Arc;

use pillion_config::Dollars;
use pillion_policy::Access;
use pillion_store::record::{Call, Entry};
use pillion_text::one_line;
use serde_json::json;

use super::turn::{Halt, Turn};
use crate::tools::{self, Parsed};
use crate::{CallStatus, Event, Session, TurnStatus, dollars, gate, random_id};

/// With no call of the model's in between.
const MOST_IDLE_CHECKS: u32 = 3;

#[derive(Clone, Debug)]
pub struct Goal {
    /// A command. Without one, it is the settings' `check.command`.
    pub check: Option<String>,
    pub max_steps: Option<NonZeroU32>,
    pub max_cost: Option<Dollars>,
}

/// It outlasts a turn that a message has cut short, and no other.
#[derive(Clone)]
pub(super) struct Pursuit {
    check: String,
    pub max_steps: Option<NonZeroU32>,
    max_cost: Option<Dollars>,
    cost_before: f64,
    /// Since the model's last call.
    pub idle_checks: u32,
}

impl Session {
    /// Returns what to tell the model.
    pub(super) fn take_goal(
        self: &Arc<Self>,
        Goal { check, max_steps, max_cost }: Goal,
    ) -> Result<String, Halt> {
        let usual = self.settings().check.command.clone().map(|command| command.replace("{files}", "."));
        let none =
            "A goal needs a check, as in /goal Fix the parser until `cargo test`, or a `check.command`.";
        let check = check.or(usual).ok_or(Halt::because(TurnStatus::Misconfigured, none))?;
        let told = format!(
            "\nThis is a goal. Whenever you stop, this check is run, and you go on until it passes: {check}\nNever weaken it."
        );
        self.emit(Event::Notice(format!("Going on until `{}` passes.", one_line(&check, 200))));
        let cost_before = self.meter().session.known_cost;
        self.state.lock().goal = Some(Pursuit { check, max_steps, max_cost, cost_before, idle_checks: 0 });
        Ok(told)
    }

    /// What is left of the goal's limit on cost, if it has one.
    pub(super) fn left_for_goal(&self) -> Option<f64> {
        let Pursuit { max_cost, cost_before, .. } = self.state.lock().goal.clone()?;
        max_cost.map(|Dollars(most)| most - (self.meter().session.known_cost - cost_before))
    }

    pub(super) fn heed_goals_cost(&self) -> Result<(), Halt> {
        let goal = self.state.lock().goal.clone();
        let Some(Pursuit { max_cost: Some(Dollars(most)), cost_before, .. }) = goal else { return Ok(()) };
        let message = if self.totals_of_turn().unpriced > 0 {
            "The goal's limit on cost cannot hold, since the model's price is unknown. Set its `price`."
                .to_owned()
        } else if self.meter().session.known_cost - cost_before > most - 1e-9 {
            format!("Stopped at the goal's limit of {}, before its check passed.", dollars(most))
        } else {
            return Ok(());
        };
        Err(Halt::because(TurnStatus::CostLimit, message))
    }
}

impl Turn<'_> {
    /// Runs the check, if there is a goal. Returns whether the model has yet to meet it.
    pub(super) async fn misses_goal(&self) -> Result<bool, Halt> {
        let session = self.session;
        let goal = session.state.lock().goal.as_mut().map(|goal| {
            goal.idle_checks += 1;
            goal.clone()
        });
        let Some(Pursuit { check, idle_checks, .. }) = goal else { return Ok(false) };
        let (id, arguments) = (format!("goal_{}", random_id(12)), json!({ "command": check }).to_string());
        let mut call = tools::parse(&Call { id, name: "shell".to_owned(), arguments }, &session.workspace);
        if let Parsed { tool: Ok((_, Access::Execute(execution))), .. } = &mut call {
            execution.is_goal = true;
        }
        session.emit(Event::CallStarted(call.card.clone()));
        let gate::Passed { mut result, diffs, .. } = gate::pass(session, &call, &[], self.cancel).await;
        let outcome = tools::outcome(&call.card, &result, diffs);
        session.fit(&call.card, &mut result, &mut self.session.budget(1));
        let has_passed = serde_json::from_str::<serde_json::Value>(&result.content)
            .is_ok_and(|report| report["exit_code"] == 0);
        let name = format!("`{}`", one_line(&check, 80));
        session.record(vec![Entry::Command { command: check, result }]).await?;
        session.emit(Event::CallEnded(call.card, outcome.clone()));
        let paused =
            |why: String| Err(Halt::because(TurnStatus::Paused, format!("The goal is not met: {why}")));
        match outcome.status {
            _ if has_passed => {
                session.state.lock().goal = None;
                session.emit(Event::Notice(format!("The goal is met: {name} passes.")));
                Ok(false)
            }
            CallStatus::Cancelled => Err(Halt(TurnStatus::Cancelled, None)),
            CallStatus::Denied | CallStatus::Forbidden => {
                paused(format!("{name} could not run. {}", outcome.text))
            }
            CallStatus::Done => paused(format!("{name} was stopped.")),
            _ if idle_checks == MOST_IDLE_CHECKS => {
                paused(format!("{name} fails, and the model has stopped working on it."))
            }
            _ => {
                session.note("That was the goal's check, and it fails. Go on.".to_owned());
                Ok(true)
            }
        }
    }
}
