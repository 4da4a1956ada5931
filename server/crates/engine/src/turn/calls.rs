//! Runs the calls of a reply. Neighbouring reads run together, and so do subagents. Every other call runs alone,
//! in order.

use std::path::PathBuf;

use futures_util::{StreamExt, stream};
use pillion_protocol::{ErrorKind, Event, Outcome, TurnStatus};
use pillion_store::record::{Call, Entry};

use super::repeats::{Repeat, Repeats};
use super::results::ResultRoom;
use super::state::{Halt, Turn};
use super::{gate, trust};
use crate::review::saving;
use crate::tools::{self, EditedFiles, Parsed};

const PARALLEL_READS: usize = 8;

/// What a turn remembers of its calls.
#[derive(Default)]
pub(super) struct Calls {
    /// Some call has changed a file.
    pub has_edited: bool,
    repeats: Repeats,
    /// The paths that the calls since the last step have named.
    touched: Vec<PathBuf>,
}

impl Calls {
    pub fn take_touched(&mut self) -> Vec<PathBuf> {
        std::mem::take(&mut self.touched)
    }

    /// The caller has just renewed the turn's settings.
    pub async fn run(&mut self, turn: &mut Turn<'_>, calls: &[Call]) -> Result<(), Halt> {
        let outcome = self.run_in_order(turn, calls).await;
        save_edits(turn).await;
        outcome
    }

    async fn run_in_order(&mut self, turn: &mut Turn<'_>, calls: &[Call]) -> Result<(), Halt> {
        let thread = turn.thread;
        let edited_files = EditedFiles::of(calls, thread.workspace());
        let mut room = ResultRoom::new(thread, calls.len());
        let mut calls_done = 0;
        let mut stuck = None;
        thread.goal.reset_idle_checks();
        self.repeats.begin_reply();
        for group in calls.chunk_by(tools::run_together) {
            if group.iter().any(|call| tools::may_use_disk(&call.name)) {
                save_edits(turn).await;
            }
            calls_done += group.len();
            // Paths are resolved only now, since an earlier command may have changed a link.
            let group: Vec<Parsed> =
                group.iter().map(|call| tools::parse(call, thread.workspace())).collect();
            let outcomes = run_group(turn, &group, &edited_files.after(calls_done), &mut room).await?;
            for (Parsed { card, tool }, outcome) in group.iter().zip(outcomes) {
                let access = tool.as_ref().ok().filter(|_| outcome.status.went_well());
                self.touched.extend(access.map(|(_, access)| access.path().to_owned()));
                self.has_edited |= !outcome.diffs.is_empty();
                match self.repeats.count(card, outcome.status) {
                    Some(Repeat::Warn) => thread.note(format!(
                        "The same `{}` call has now failed twice. Do something else, or say what blocks you: \
                         if it fails again, your turn is stopped.",
                        card.tool
                    )),
                    Some(Repeat::Stop) => {
                        let failure = format!("{}: {}", card.title, outcome.gist);
                        stuck = Some(format!("Paused: the same call failed three times. {failure}"));
                    }
                    None => {}
                }
            }
            // No hook of the project's may run that a call has changed.
            if group.iter().any(|call| !tools::only_reads(&call.card.tool)) {
                trust::renew_config(turn).await?;
            }
        }
        match stuck {
            Some(stuck) => Err(Halt::because(
                TurnStatus::Paused,
                format!("{}. Send a prompt to go on.", stuck.trim_end_matches('.')),
            )),
            None => Ok(()),
        }
    }
}

/// A cancel does not wait for the editor, but the saves are made all the same.
async fn save_edits(turn: &Turn<'_>) {
    tokio::select! {
        biased;
        () = saving::save_edits(turn.thread) => {}
        () = turn.cancel.cancelled() => {}
    }
}

/// Takes calls through the gate at the same time, and records their results in order. `edited_again` holds the
/// files for which the same reply has further edits.
pub(super) async fn run_group(
    turn: &Turn<'_>,
    group: &[Parsed],
    edited_again: &[PathBuf],
    room: &mut ResultRoom,
) -> Result<Vec<Outcome>, Halt> {
    let thread = turn.thread;
    let mut outcomes = Vec::new();
    group.iter().for_each(|call| thread.events.emit(Event::CallStarted(call.card.clone())));
    let passing: Vec<_> = group.iter().map(|call| gate::pass(turn, call, edited_again)).collect();
    let mut results = stream::iter(passing).buffered(PARALLEL_READS).zip(stream::iter(group));
    while let Some((mut passed, call)) = results.next().await {
        let mut outcome = tools::outcome(&call.card, &passed.result, passed.diffs);
        outcome.fault = outcome.fault.or(call.tool.is_err().then_some(ErrorKind::BadArguments));
        outcome.is_cut |= room.fit(thread, &call.card, &mut passed.result).await;
        let stored = thread.log.record(vec![Entry::Result(passed.result)]).await;
        thread.log.conversation().glimpses.note_end(&call.card.tool, &call.card.id);
        let card = passed.rewritten.unwrap_or(call.card.clone());
        let plan = tools::plan_of(&card, outcome.status);
        thread.events.emit(Event::CallEnded(card, outcome.clone()));
        plan.into_iter().for_each(|plan| thread.events.emit(plan));
        stored?;
        outcomes.push(outcome);
    }
    // With a full disk, whatever the model tried next could not be taken back either.
    thread.shared.review.records.take_failure().map_or(Ok(outcomes), |why| Err(Halt::failed(why)))
}
