//! What a step does about a request that has failed for good: change the conversation, or change the model.

use pillion_model::{Error, Message};
use pillion_policy::mcp_names::PREFIX;
use pillion_protocol::Event;
use pillion_text::one_line;

use super::compaction::{Reason, compact};
use super::epoch;
use super::state::{Halt, Turn, TurnModel};
use crate::services::mcp::blamed_tools;
use crate::services::models::Model;

/// From this share of the window on, a refusal that names no cause is taken for an overflow.
const NEARLY_FULL: f64 = 0.6;
/// A provider names one tool at a time. After this many refusals in one step, all MCP tools go.
const MOST_SINGLE_REFUSALS: usize = 4;

/// Changes what the provider has refused, as it has this many `times` before in this step. Returns whether the
/// request is worth sending again.
pub(super) async fn mend(
    turn: &Turn<'_>,
    model: &mut TurnModel,
    error: &Error,
    times: usize,
) -> Result<bool, Halt> {
    if unlist_refused_tools(turn, model, error, times).await? {
        return Ok(true);
    }
    let thread = turn.thread;
    let (has_replay, has_results, used) = {
        let context = &thread.log.conversation().context;
        let is_result = |message: &Message| matches!(message, Message::ToolResult { .. });
        (context.has_replay(), context.messages.iter().any(is_result), context.used())
    };
    let is_unexplained = matches!(error, Error::Refused { status: 400 | 422 | 500, .. });
    let is_nearly_full = used as f64 > model.window() as f64 * NEARLY_FULL;
    if is_unexplained
        && is_nearly_full
        && times == 0
        && compact(turn, model, Reason::SuspectedOverflow).await?
    {
        return Ok(true);
    }
    match (error, times) {
        (Error::Overflow { window, .. }, 0 | 1) => {
            if let Some(window) = window.filter(|window| *window > 0) {
                thread.shared.services.models.learn_window(&mut model.model, window);
                thread.log.set_window(model.window(), false);
            }
            let is_cut = times == 0 && compact(turn, model, Reason::Overflow).await?;
            return Ok(is_cut || compact(turn, model, Reason::StillOverflows).await?);
        }
        (Error::Image(_), 0) => {
            thread.events.emit(Event::Notice(format!("{error} Going on without the images so far.")));
            epoch::begin(turn, model, Some(0)).await?;
        }
        // A search that the provider paused and never finished is refused in its own words.
        (Error::Replay(_) | Error::Refused { status: 400, .. }, 0)
            if has_replay && (model.web_search || matches!(error, Error::Replay(_))) =>
        {
            thread
                .events
                .emit(Event::Remark(format!("{error} Going on without the model's earlier reasoning.")));
            epoch::begin(turn, model, None).await?;
        }
        (Error::NotFound(_), 0) if thread.model.lose_restored(error.to_string()) => {
            let Some(other) =
                thread.model.choose(&turn.config).await.ok().filter(|other| other.id != model.id)
            else {
                return Ok(false);
            };
            model.model = other;
            thread.log.record(Vec::from_iter(epoch::begin_if_needed(turn, model).await)).await?;
        }
        // Whatever it refuses in the history, it would refuse in every later turn too.
        _ if is_unexplained && has_results && !model.may_retell => model.may_retell = true,
        _ => return Ok(false),
    }
    Ok(true)
}

/// Hands the rest of the turn to `fallback_model`, if the error is one that another model would not have. Returns
/// whether it did.
pub(super) async fn fall_back(turn: &Turn<'_>, model: &mut TurnModel, error: &Error) -> Result<bool, Halt> {
    let thread = turn.thread;
    let is_unavailable = error.is_temporary() || matches!(error, Error::Quota(_));
    let Some(id) = turn.config.fallback_model.as_ref().filter(|id| is_unavailable && id.trim() != model.id)
    else {
        return Ok(false);
    };
    match turn.or_cancel(thread.model.choose_fallback(&turn.config, id)).await? {
        Ok(fallback) => {
            thread.events.notice(format!(
                "{error} The fallback model {} takes over from {} for the rest of this turn.",
                fallback.id, model.id
            ));
            model.model = fallback;
            epoch::begin(turn, model, None).await?;
            Ok(true)
        }
        Err(unusable) => {
            thread.events.notice(format!("`fallback_model` cannot be used. {unusable}"));
            Ok(false)
        }
    }
}

/// Begins an epoch without the MCP tools whose schemas the error blames, and returns whether it blames any. The
/// `mcp` tool still reaches them.
async fn unlist_refused_tools(
    turn: &Turn<'_>,
    model: &Model,
    error: &Error,
    times: usize,
) -> Result<bool, Halt> {
    let Some(epoch) = turn.thread.log.epoch() else { return Ok(false) };
    let listed: Vec<&str> = epoch.tools.iter().map(|tool| &*tool.name).collect();
    let mut blamed = blamed_tools(error, &listed);
    if blamed.is_empty() {
        return Ok(false);
    } else if times >= MOST_SINGLE_REFUSALS {
        blamed = listed.into_iter().filter(|tool| tool.starts_with(PREFIX)).collect();
    }
    turn.thread.shared.mcp.unlist(&blamed);
    turn.thread.events.notice(format!(
        "The provider refused an MCP tool's schema. From now on the model reaches {} through the `mcp` tool.",
        one_line(&format!("`{}`", blamed.join("`, `")), 300)
    ));
    epoch::begin(turn, model, None).await?;
    Ok(true)
}
