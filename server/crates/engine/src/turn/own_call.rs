//! Runs a call that Pillion makes itself, and shows it like one of the model's.

use pillion_protocol::{Event, Outcome};
use pillion_store::record::CallResult;

use super::gate;
use super::results::ResultRoom;
use super::state::Turn;
use crate::tools::{self, Parsed};

/// `keep` gets the result as it is fitted for the model, before the user is told that the call has ended.
pub(super) async fn run<Kept: Future>(
    turn: &Turn<'_>,
    call: Parsed,
    keep: impl FnOnce(CallResult) -> Kept,
) -> (Outcome, Kept::Output) {
    let thread = turn.thread;
    thread.events.emit(Event::CallStarted(call.card.clone()));
    let gate::Passed { mut result, diffs, .. } = gate::pass_own(turn, &call).await;
    let outcome = tools::outcome(&call.card, &result, diffs);
    ResultRoom::new(thread, 1).fit(thread, &call.card, &mut result).await;
    let kept = keep(result).await;
    thread.events.emit(Event::CallEnded(call.card, outcome.clone()));
    (outcome, kept)
}
