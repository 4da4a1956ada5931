//! The loop of a turn: ask the model, run its calls, and go round until it has answered.

use futures_util::future::select_all;
use pillion_model::Stop;
use pillion_protocol::{Event, TurnStatus};
use pillion_store::record::Entry;
use tracing::Instrument;

use super::answer::AnswerText;
use super::calls::Calls;
use super::state::{Halt, Turn, TurnModel};
use super::step::{self, Step};
use super::written_calls::{UnclearReplies, Written};
use super::{foreground, goal, news, trust};
use crate::briefing;

const USUAL_STEP_LIMIT: u32 = 200;
/// How often a reply may be cut off, with no call in between.
const MOST_CONTINUATIONS: u32 = 3;
const MOST_EMPTY_REPLIES: u32 = 3;
const GO_ON: &str = "The output limit cut your reply off. Continue exactly where it stopped, and repeat nothing. A tool \
                     call that was cut off did not run: make it again, in smaller pieces.";
const SAY_SOMETHING: &str = "Your reply was empty. Go on with the task, or give your answer.";

/// Why the loop has stopped, when nothing has gone wrong.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stopped {
    Answered,
    /// The work is not done, but a message of the user's waits for the model.
    ForMessage,
}

pub(super) struct Work {
    pub model: TurnModel,
    pub calls: Calls,
}

/// Counts the replies that did no work. Only a call resets the counts, or the faults could take turns for ever.
#[derive(Default)]
struct Faults {
    cut_off: u32,
    empty: u32,
    unclear: UnclearReplies,
}

impl Work {
    pub fn new(model: TurnModel) -> Self {
        Self { model, calls: Calls::default() }
    }

    pub async fn run(&mut self, turn: &mut Turn<'_>, answer: &mut AnswerText) -> Result<Stopped, Halt> {
        let thread = turn.thread;
        let goals_limit = thread.goal.get().and_then(|goal| goal.max_steps);
        let limit = goals_limit.or(turn.config.max_steps).map_or(USUAL_STEP_LIMIT, u32::from);
        let mut faults = Faults::default();
        let mut is_paused = false;
        let mut urging = None;
        for number in 1..=limit {
            // A paused reply must be the last message.
            if !is_paused {
                self.record_news(turn, urging.take()).await?;
            }
            let asking =
                step::run(turn, &mut self.model, answer).instrument(tracing::debug_span!("step", number));
            let Step { stop, calls, is_empty, written, settings } = asking.await?;
            if !calls.is_empty() {
                faults = Faults::default();
            }
            let is_silent = stop == Stop::Finished && is_empty && written == Written::Nothing;
            faults.cut_off += u32::from(stop == Stop::OutputLimit);
            faults.empty += u32::from(is_silent);
            is_paused = stop == Stop::Paused && calls.is_empty();
            answer.continues = is_paused || is_silent || stop == Stop::OutputLimit;
            match stop {
                Stop::Refused(reason) => return Err(Halt::refused(&reason)),
                Stop::OutputLimit if faults.cut_off > MOST_CONTINUATIONS => {
                    let message = "The model's output limit cut its reply off four times. Ask for less at a \
                                   time, or raise the model's `max_output`.";
                    return Err(Halt::because(TurnStatus::OutputLimit, message));
                }
                Stop::OutputLimit => {
                    thread.events.emit(Event::Aside(
                        "The reply reached the output limit, so the model is asked to go on.".to_owned(),
                    ));
                    urging = Some(GO_ON.to_owned());
                }
                _ if faults.empty == MOST_EMPTY_REPLIES => {
                    let message = "The model gave an empty reply three times. Reword the prompt, or choose another model.";
                    return Err(Halt::because(TurnStatus::Failed, message));
                }
                _ if is_silent => {
                    thread
                        .events
                        .emit(Event::Aside("The model gave no answer, so it is asked again.".to_owned()));
                    urging = (faults.empty > 1).then(|| SAY_SOMETHING.to_owned());
                }
                _ if let Written::Unclear(why) = &written => {
                    answer.text.clear();
                    urging = Some(faults.unclear.ask_again(thread, &self.model, why)?);
                }
                Stop::Finished if calls.is_empty() && !thread.children().is_empty() => {
                    await_subagent(turn).await
                }
                Stop::Finished if calls.is_empty() && foreground::wait_for_results(turn).await => {}
                Stop::Finished if calls.is_empty() => {
                    let is_met = match thread.goal.get() {
                        None => true,
                        Some(_) if thread.queue.is_steered() => return Ok(Stopped::ForMessage),
                        Some(_) => goal::is_met(turn).await?,
                    };
                    if is_met {
                        return Ok(Stopped::Answered);
                    }
                }
                _ => {
                    if let Some(settings) = settings {
                        trust::take_settings(turn, settings).await?;
                    }
                    self.calls.run(turn, &calls).await?
                }
            }
            if turn.cancel.is_cancelled() {
                return Err(Halt::CANCELLED);
            } else if thread.shared.budget.is_over_call_limit(&turn.config) {
                return Err(Halt::because(
                    TurnStatus::CallLimit,
                    "Stopped at the limit of `--max-tool-calls`.",
                ));
            } else if thread.queue.is_steered() && !is_paused {
                return Ok(Stopped::ForMessage);
            }
        }
        Err(Halt::because(
            TurnStatus::StepLimit,
            format!("Stopped at the step limit of {limit}. Send a prompt to go on."),
        ))
    }

    /// Records what the model must hear before its next step. `urging` asks it to go on after a faulty reply.
    async fn record_news(&mut self, turn: &Turn<'_>, urging: Option<String>) -> Result<(), Halt> {
        let thread = turn.thread;
        foreground::report_ended(turn).await;
        let of_files =
            if thread.log.turn_totals().requests > 0 { news::of_files(turn, true).await } else { None };
        let nested = briefing::nested_instructions(thread, &turn.config, self.calls.take_touched()).await;
        let nested = briefing::notes_on_changes(thread, nested);
        let entries =
            news::notes(thread).into_iter().chain(nested).chain(of_files).chain(urging.map(Entry::note));
        Ok(thread.log.record(entries.collect()).await?)
    }
}

/// Waits until one of the thread's subagents has ended, a message comes, or the turn is cancelled.
async fn await_subagent(turn: &Turn<'_>) {
    let children = turn.thread.children();
    turn.thread.events.emit(Event::AwaitingAgents);
    tokio::select! {
        _ = select_all(children.iter().map(|child| Box::pin(child.queue.until_idle()))) => {}
        () = turn.thread.queue.until_steered() => {}
        () = turn.cancel.cancelled() => {}
    }
}
