//! Makes room in the model's window: one message takes the place of the conversation's older part.
//!
//! That message holds the user's prompts and the plan word for word, so they never depend on a summary.

mod cut;
mod digest;
mod preface;
mod summary;

use pillion_model::Error;
use pillion_protocol::{Event, tokens};
use pillion_store::record::Entry;

pub(super) use self::cut::Reason;
use self::cut::{USUAL_SHARE, plan};
use super::request::Failure;
use super::state::{Halt, Turn, TurnModel};
use super::{epoch, opening};
use crate::services::models::Model;
use crate::thread::context::BYTES_PER_TOKEN;

/// `/compact`. It leaves no prompt in the log, so it is no turn that could be rewound on its own.
pub(super) async fn compact_by_hand(turn: &Turn<'_>, focus: &str) -> Result<(), Halt> {
    let thread = turn.thread;
    if !thread.log.conversation().prompts.is_empty() {
        let model = TurnModel::new(opening::choose_model(turn).await?);
        thread.log.record(Vec::from_iter(epoch::begin_if_needed(turn, &model).await)).await?;
        epoch::limit_images(turn, &model).await?;
        if compact(turn, &model, Reason::Asked(focus)).await? {
            return Ok(());
        }
    }
    thread.events.notice("There is nothing to compact.");
    Ok(())
}

/// Returns whether there was anything to compact.
pub(super) async fn compact(turn: &Turn<'_>, model: &TurnModel, reason: Reason<'_>) -> Result<bool, Halt> {
    try_to_compact(turn, model, reason).await.map_err(|failure| failure.into_halt(model))
}

/// Compacts as `compact` does, for a caller that may have a cure for the model's error.
pub(super) async fn try_to_compact(
    turn: &Turn<'_>,
    model: &TurnModel,
    reason: Reason<'_>,
) -> Result<bool, Failure> {
    let thread = turn.thread;
    let (window, share) = match turn.config.context.compact_at {
        Some(share) => (model.window(), share.0),
        None => (model.cheap_window(), USUAL_SHARE),
    };
    let used = thread.log.conversation().context.used();
    if reason == Reason::NearlyFull && (used as f64) < window as f64 * share {
        return Ok(false);
    }
    let Some(cut) = plan(&thread.log.conversation().context, used, window, share, reason) else {
        if reason == Reason::NearlyFull {
            shed_reasoning(turn, model, used).await?;
        }
        return Ok(false);
    };
    thread.events.emit(Event::Compacting);
    let (summary, is_the_models) = match summary::summarize(turn, model, &cut, reason).await {
        // The step's own request will be refused likewise, and the step knows what to do about that.
        Err(Failure::Model(Error::NotFound(_) | Error::Refused { .. }))
            if matches!(reason, Reason::NearlyFull | Reason::SuspectedOverflow) =>
        {
            return Ok(false);
        }
        summary => summary?,
    };
    let compaction =
        Entry::Compaction { preface: preface::preface(thread, &cut).await, summary, kept: cut.kept };
    let epoch = epoch::entry(turn, model, None).await;
    thread.log.record(vec![compaction, epoch]).await.map_err(Halt::from)?;
    thread.log.show_usage();
    let how = if is_the_models {
        ""
    } else {
        " The model wrote no summary, so it has a shortened transcript instead."
    };
    // The new size is only a guess, and a cautious one.
    let sizes = match thread.log.meter().used {
        used if used < cut.used => format!(" from about {} to {} tokens", tokens(cut.used), tokens(used)),
        _ => String::new(),
    };
    thread
        .events
        .emit(Event::Notice(format!("Compacted the conversation{sizes}. The history keeps all of it.{how}")));
    Ok(true)
}

/// Replayed reasoning can fill a window in which there is little to summarize.
async fn shed_reasoning(turn: &Turn<'_>, model: &Model, used: u64) -> Result<(), Halt> {
    let (visible, has_replay) = {
        let context = &turn.thread.log.conversation().context;
        ((context.bytes() / BYTES_PER_TOKEN) as u64, context.has_replay())
    };
    if has_replay && used > visible + model.window() / 5 {
        turn.thread
            .events
            .emit(Event::Remark("The model's earlier reasoning is left out, to make room.".to_owned()));
        epoch::begin(turn, model, None).await?;
    }
    Ok(())
}
