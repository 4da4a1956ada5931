//! Gives the model the results of the commands that it started in the foreground, and that outlasted their calls.

use std::sync::Arc;

use pillion_process::{State, Task};
use pillion_store::record::Entry;

use super::own_call;
use super::state::Turn;
use crate::tools;

/// Leaves a note with the result of each foreground command that has ended since its call.
pub(super) async fn report_ended(turn: &Turn<'_>) {
    let awaited = turn.thread.shared.tasks.awaited_by(&turn.thread.id);
    for task in awaited.iter().filter(|task| task.status().state != State::Running) {
        report_on(turn, task).await;
    }
}

/// Waits for foreground commands after an answer. Returns whether the turn goes on: a result waits for the
/// model, or a message or a cancel has ended the wait.
pub(super) async fn wait_for_results(turn: &Turn<'_>) -> bool {
    let thread = turn.thread;
    for task in thread.shared.tasks.awaited_by(&thread.id) {
        if report_on(turn, &task).await || turn.cancel.is_cancelled() || thread.queue.is_steered() {
            return true;
        }
    }
    false
}

/// Waits for one command, and returns whether the model now has a note with its result.
async fn report_on(turn: &Turn<'_>, task: &Arc<Task>) -> bool {
    let thread = turn.thread;
    let tasks = &thread.shared.tasks;
    let (_, result) = own_call::run(turn, tools::waiting_call(task.clone()), std::future::ready).await;
    let is_reported = tasks.awaited_by(&thread.id).iter().all(|awaited| awaited.id != task.id);
    if is_reported {
        thread.tell_model(Entry::Command { command: task.command.clone(), result, awaited: true });
    } else if !thread.queue.is_steered() {
        tasks.set_awaited(&task.id, false);
    }
    is_reported
}
