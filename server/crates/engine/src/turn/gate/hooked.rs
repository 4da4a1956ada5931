//! Puts a call and its result to the user's hooks.

use futures_util::FutureExt;
use pillion_protocol::CallStatus;
use pillion_store::record::{CallResult, Decider, Ruling};

use super::call::{Gate, Passed, Stopped};
use super::{masks, watching};
use crate::turn::hooks::{self, HookEvent, Said};

/// Runs the hooks that come before a call, and stops the call if one denies it.
pub(super) async fn ask_hooks(gate: Gate<'_>) -> Result<Said, Stopped> {
    let card = gate.card;
    let event = HookEvent::BeforeTool { tool: &card.tool, call_id: &card.id, input: &card.input };
    let said = gate.or_cancel(hooks::run(gate.thread(), &gate.turn.config, event).map(Ok)).await?;
    match said.denial {
        Some(reason) => Err(denied(gate, reason).await),
        None => Ok(said),
    }
}

/// Runs the hooks before a call that stands for one file of another. A rewrite cannot be made, and so denies it.
pub(super) async fn ask_hooks_of_stand_in(gate: Gate<'_>) -> Result<(), Stopped> {
    match ask_hooks(gate).await?.rewritten.filter(|input| *input != gate.card.input) {
        Some(_) => {
            Err(denied(gate, "it would rewrite this change. Make it with `edit` or `write`.".to_owned())
                .await)
        }
        None => Ok(()),
    }
}

async fn denied(gate: Gate<'_>, reason: String) -> Stopped {
    let told = format!("Denied by the user's hook: {reason}");
    let recorded = gate.record(Ruling::Denied, Decider::Hook, Some(reason), None).await;
    recorded.err().unwrap_or(Stopped(CallStatus::Denied, told))
}

/// What is done stays done. A hook can only keep the result from the model, or change it.
pub(super) async fn show_to_hooks(gate: Gate<'_>, mut passed: Passed) -> Result<Passed, Stopped> {
    masks::mask_result(gate, &mut passed);
    let card = gate.card;
    let CallResult { status, content, .. } = &passed.result;
    let event = HookEvent::AfterTool {
        tool: &card.tool,
        call_id: &card.id,
        input: &card.input,
        status: *status,
        result: content,
    };
    let hooks = watching::with_hooks_watched(gate, hooks::run(gate.thread(), &gate.turn.config, event));
    // The hooks are polled before the cancel is looked at, so that with none a finished call keeps its result.
    let said = tokio::select! {
        biased;
        said = hooks => Some(said),
        () = gate.turn.cancel.cancelled() => None,
    };
    let Some(said) = said else { return Ok(withheld(passed, "the turn was cancelled first")) };
    if let Some(reason) = said.denial {
        gate.record(Ruling::Denied, Decider::Hook, Some(reason.clone()), None).await?;
        return Ok(withheld(passed, &reason));
    }
    if let Some(result) = said.rewritten.as_ref().and_then(|result| result.as_str()) {
        gate.record(Ruling::Rewritten, Decider::Hook, None, None).await?;
        passed.result.content = result.to_owned();
        passed.result.images.clear();
    }
    Ok(passed)
}

fn withheld(mut passed: Passed, reason: &str) -> Passed {
    passed.result.images.clear();
    passed.result.content = format!("The call ran, but the user's hook withheld its result: {reason}");
    passed
}
