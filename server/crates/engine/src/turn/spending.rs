//! Holds each request to the session's spending cap and to its goal's limit on cost.

use pillion_config::{Config, Dollars};
use pillion_protocol::{Answer, CallStatus, Question, TurnStatus, dollars};
use serde_json::json;

use super::state::{Halt, Turn};
use crate::services::models::Model;
use crate::shared::budget::{ROUNDING, Reservation};
use crate::thread::Thread;
use crate::thread::goal::ActiveGoal;

/// What is left before the cap or the goal's limit, whichever comes first.
fn left_to_spend(main: &Thread, config: &Config) -> Option<f64> {
    let cost = main.log.known_cost();
    main.shared
        .budget
        .allowance(config, cost)
        .into_iter()
        .chain(main.goal.left_to_spend(cost))
        .reduce(f64::min)
}

/// Comes before each request. One that is under way is never cut off, so the cap can be passed by one request.
/// `by_price` is the most that the request can cost, if the model's price is known.
pub(super) async fn reserve(
    turn: &Turn<'_>,
    model: &Model,
    by_price: Option<f64>,
) -> Result<Reservation, Halt> {
    let main = turn.thread.main();
    let budget = &main.shared.budget;
    let _next_in_line = turn.or_cancel(budget.wait_for_room(|| left_to_spend(&main, &turn.config))).await?;
    check_goals_limit(&main)?;
    check_cap(turn, &main, model).await?;
    Ok(budget.reserve(by_price))
}

/// Like `reserve`, but it never asks the user to spend more, and returns `None` at the cap. The reviewer uses it.
pub(super) async fn try_to_reserve(turn: &Turn<'_>, by_price: Option<f64>) -> Option<Reservation> {
    let main = turn.thread.main();
    let budget = &main.shared.budget;
    let _next_in_line = budget.wait_for_room(|| left_to_spend(&main, &turn.config)).await;
    left_to_spend(&main, &turn.config).is_none_or(|left| left > ROUNDING).then(|| budget.reserve(by_price))
}

fn check_goals_limit(main: &Thread) -> Result<(), Halt> {
    let Some(ActiveGoal { max_cost: Some(most), cost_before, .. }) = main.goal.get() else { return Ok(()) };
    let message = if main.log.turn_totals().unpriced > 0 {
        "The goal's limit on cost cannot hold, since the model's price is unknown. Set its `price`."
            .to_owned()
    } else if main.log.known_cost() - cost_before > most - ROUNDING {
        format!("Stopped at the goal's limit of {}, before its check passed.", dollars(most))
    } else {
        return Ok(());
    };
    Err(Halt::because(TurnStatus::CostLimit, message))
}

/// At the cap, this asks the user whether to spend as much again.
async fn check_cap(turn: &Turn<'_>, main: &Thread, model: &Model) -> Result<(), Halt> {
    let budget = &main.shared.budget;
    let spent = main.log.known_cost();
    let Some((Dollars(cap), left)) = turn.config.max_cost.zip(budget.allowance(&turn.config, spent)) else {
        return Ok(());
    };
    // Some providers say only afterwards what a request cost.
    if turn.thread.log.turn_totals().unpriced > 0 {
        let id = if model.facts.price.is_none() { &model.id } else { "PROVIDER/NAME" };
        let whose = if model.facts.price.is_none() { id } else { "another model" };
        let unpriced = format!(
            "The spending cap cannot hold, since the price of {whose} is unknown. Set `price` under [models.\"{id}\"]."
        );
        // The user has not chosen a subagent's model.
        if turn.config.max_cost_is_forced
            || !turn.thread.is_main() && main.model.id().as_ref() != Some(&model.id)
        {
            return Err(Halt::because(TurnStatus::CostLimit, unpriced));
        }
        main.events.warn_once(unpriced);
    }
    if left > ROUNDING {
        return Ok(());
    }
    let state = format!("spending cap of {}, and the session has cost {}", dollars(cap), dollars(spent));
    let message = format!("Stopped at the {state}. Send a prompt to go on, or raise `max_cost`.");
    if budget.is_stopped_at_cap() {
        return Err(Halt::because(TurnStatus::CostLimit, message));
    }
    let input = json!({ "spent": spent, "cap": cap });
    let mut shown = main.events.show_question("spending", format!("Reached the {state}"), Vec::new(), input);
    if turn.or_cancel(main.events.ask(&shown.card, Question::Spending { more: cap })).await? == Answer::Once {
        shown.end(CallStatus::Done, "extended");
        budget.renew_allowance(main.log.known_cost());
        return Ok(());
    }
    shown.end(CallStatus::Denied, "stopped");
    budget.set_stopped_at_cap(true);
    Err(Halt::because(TurnStatus::CostLimit, message))
}
