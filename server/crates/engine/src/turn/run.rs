//! Runs a turn under the session's lease, and gives it exactly one ending, after a cancel or a panic too.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all};
use pillion_protocol::{Ending, Event, Prompt, PromptKind, TurnStatus};
use pillion_store::record::Entry;
use tracing::Instrument;

use super::answer::AnswerText;
use super::hooks::{self, HookEvent};
use super::state::{HELD_ELSEWHERE, Halt, Turn, TurnModel};
use super::work::{Stopped, Work};
use super::{compaction, inline, opening, reviewing};
use crate::review::changes::changes_of_turn;
use crate::review::{comments, findings, handover};
use crate::services::notifier::TurnNews;
use crate::thread::Thread;
use crate::thread::queue::Ticket;
use crate::trials;

/// How far a turn has come, which decides what its ending must do.
#[derive(Default)]
struct Progress {
    /// The prompt is in the log, so the turn needs an end there too.
    has_begun: bool,
    /// The turn has stopped for a message that steers, and its `turn_end` hooks have run.
    is_handed_over: bool,
    answer: AnswerText,
}

pub(crate) fn run<'a>(thread: &'a Arc<Thread>, prompt: Prompt, ticket: &'a Ticket) -> BoxFuture<'a, Ending> {
    let span = tracing::info_span!("turn", session = thread.id, prompt = ticket.queued.id);
    run_turn(thread, prompt, ticket).instrument(span).boxed()
}

async fn run_turn(thread: &Arc<Thread>, mut prompt: Prompt, ticket: &Ticket) -> Ending {
    tracing::debug!(steers = ticket.queued.steers, "turn started");
    thread.log.reset_turn_totals();
    if thread.is_main() {
        thread.shared.budget.set_stopped_at_cap(false);
    }
    comments::attach(&thread.shared, &mut prompt).await;
    thread.events.emit(Event::Prompt {
        id: prompt.id.clone(),
        text: prompt.text.clone(),
        images: prompt.images.clone(),
    });
    let mut turn = Turn::new(thread, &ticket.cancel);
    let mut progress = Progress::default();
    let lease = handover::claim(thread).await;
    let outcome = match &lease {
        Ok(Some(_)) => {
            let conversing = converse(&mut turn, prompt, ticket.queued.steers, &mut progress);
            AssertUnwindSafe(conversing).catch_unwind().await.unwrap_or(Err(Halt::failed(Ending::CRASHED)))
        }
        Ok(None) => Err(Halt::failed(HELD_ELSEWHERE)),
        Err(error) => Err(Halt::failed(error)),
    };
    end(&turn, outcome, progress).await
}

async fn converse(
    turn: &mut Turn<'_>,
    mut prompt: Prompt,
    steers: bool,
    progress: &mut Progress,
) -> Result<(), Halt> {
    opening::catch_up(turn).await?;
    if turn.thread.is_main() {
        turn.thread.shared.subscribers.set_last_stored_turn(turn.thread.log.turns());
    }
    let kind = std::mem::take(&mut prompt.kind);
    let comments = std::mem::take(&mut prompt.comments);
    let mut under_review = None;
    match &kind {
        PromptKind::Compaction { focus } => return compaction::compact_by_hand(turn, focus).await,
        PromptKind::Comments if comments.is_empty() => {
            return Err(Halt::because(TurnStatus::Cancelled, "The comments were sent or removed meanwhile."));
        }
        PromptKind::Review { base } => {
            under_review = Some(reviewing::attach_diff(turn, base.as_deref(), &mut prompt).await?);
        }
        _ => {}
    }
    let opened = opening::record_prompt(turn, prompt, &kind).await?;
    progress.has_begun = true;
    turn.thread.shared.annotations.remove(&comments);
    let mut work = Work::new(TurnModel::new(opened.model?));
    let answer = &mut progress.answer;
    let mut stopped = match kind {
        PromptKind::Inline(edit) => inline::run(turn, &mut work, answer, *edit, &opened.context).await?,
        // Messages that were sent during one step reach the model together.
        _ if steers && turn.thread.queue.is_steered() => Stopped::ForMessage,
        _ => work.run(turn, answer).await?,
    };
    // The hooks take time, in which the user may withdraw the message. The work must then go on.
    while stopped == Stopped::ForMessage {
        run_end_hooks(turn, TurnStatus::Done, None, &answer.text).await;
        if turn.thread.queue.commit_to_steering() {
            progress.is_handed_over = true;
            break;
        } else if turn.cancel.is_cancelled() {
            return Err(Halt::CANCELLED);
        }
        stopped = work.run(turn, answer).await?;
    }
    if let Some(comparison) = under_review.filter(|_| !progress.is_handed_over) {
        findings::take_from(&turn.thread.shared, &turn.config, &answer.text, &comparison.texts).await;
    }
    Ok(())
}

async fn end(turn: &Turn<'_>, outcome: Result<(), Halt>, progress: Progress) -> Ending {
    let thread = turn.thread;
    let Halt { status, message } = match outcome {
        Ok(()) => Halt { status: TurnStatus::Done, message: None },
        Err(halt) if halt.status == TurnStatus::Cancelled && turn.is_interrupted() => Halt::because(
            TurnStatus::Interrupted,
            "Interrupted, since the editor was closed or Pillion was stopped.",
        ),
        Err(halt) => halt,
    };
    // A message that has cut the turn short takes over its subagents, its goal and its commands.
    if !progress.is_handed_over {
        thread.stop_children();
        join_all(thread.children().iter().map(|child| child.queue.until_idle())).await;
        thread.goal.clear();
        for task in thread.shared.tasks.awaited_by(&thread.id) {
            thread.shared.tasks.set_awaited(&task.id, false);
        }
    }
    thread.shared.tasks.stop_foreground(&thread.id, |origin| !origin.is_users);
    thread.shared.tasks.forget_overdue();
    let totals = thread.log.turn_totals();
    let mut ending =
        Ending { turn: None, status, message, answer: progress.answer.text, totals, changes: Vec::new() };
    if progress.has_begun {
        record_end(thread, &mut ending).await;
        if !progress.is_handed_over {
            run_end_hooks(turn, ending.status, ending.message.clone(), &ending.answer).await;
        }
        ending.turn = Some(thread.log.turns());
        announce_end(thread, ending.status);
    } else if ending.status == TurnStatus::Interrupted && thread.is_main() {
        thread.queue.hold_running();
    }
    tracing::info!(status = ?ending.status, message = ending.message, requests = totals.requests, "turn ended");
    ending
}

/// Adds the turn's changes to the ending, and stores it. The turn fails if either cannot be done.
async fn record_end(thread: &Arc<Thread>, ending: &mut Ending) {
    if thread.is_main() {
        trials::collect(thread).await;
        trials::renew_last_run(thread).await;
        match changes_of_turn(thread).await {
            Ok(changes) => ending.changes = changes,
            Err(error) => ending.fail(error),
        }
    }
    let mut entries = thread.log.conversation().close_calls();
    entries.push(Entry::End {
        status: ending.status,
        message: ending.message.clone(),
        changes: ending.changes.clone(),
        told: thread.log.known_files().told_files(),
    });
    if let Err(error) = thread.log.record(entries).await {
        ending.fail(error);
    }
}

/// A cancel does not wait for these hooks, nor stop them.
async fn run_end_hooks(turn: &Turn<'_>, status: TurnStatus, error: Option<String>, answer: &str) {
    let config = turn.as_of_now().config;
    if !turn.thread.is_main() || config.hooks.turn_end.is_empty() {
        return;
    }
    let thread = turn.thread.clone();
    let answer = answer.to_owned();
    let hooks =
        async move { hooks::run(&thread, &config, HookEvent::TurnEnd { status, error, answer }).await };
    turn.cancel.run_until_cancelled(tokio::spawn(hooks.in_current_span())).await;
}

fn announce_end(thread: &Thread, status: TurnStatus) {
    if !thread.is_main() {
        return;
    }
    let shared = &thread.shared;
    let cost_usd = thread.log.turn_totals().cost_usd();
    shared.announce(TurnNews::TurnEnd { turn: thread.log.turns(), status, cost_usd });
    // The user knows of a cancel, and is about to see a turn that waits.
    if !matches!(status, TurnStatus::Cancelled | TurnStatus::Interrupted) && thread.queue.waiting().is_empty()
    {
        let heading = if status == TurnStatus::Done { "Pillion is done" } else { "Pillion has stopped" };
        shared.services.notifier.tell_desktop(
            &shared.project.config(),
            heading,
            &thread.title(),
            shared.subscribers.warner(),
        );
    }
}
