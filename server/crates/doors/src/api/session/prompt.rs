//! Runs a prompt, and answers with the way that it has ended.

use std::sync::Arc;

use agent_client_protocol_schema::v1::{self as acp, StopReason};
use pillion_protocol::wire::PromptParams;
use pillion_protocol::{CallStatus, Prompt, TurnStatus, command};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::chat::ClientChat;
use super::content;
use crate::api::cancellation::OpenPrompts;
use crate::api::door::ApiDoor;
use crate::api::error::Error;
use crate::api::updates;
use crate::submit::{self, Submitted, Turn};

pub async fn prompt(door: &Arc<dyn ApiDoor>, params: PromptParams) -> Result<acp::PromptResponse, Error> {
    prompt_with_request_id(door, None, params).await
}

/// With its `request_id`, the prompt can be stopped by `$/cancel_request`.
pub async fn prompt_with_request_id(
    door: &Arc<dyn ApiDoor>,
    request_id: Option<Value>,
    params: PromptParams,
) -> Result<acp::PromptResponse, Error> {
    let unshared = OpenPrompts::default();
    let open = door.relay().map_or(&unshared, |relay| &relay.prompts).open(request_id, &params);
    let answer =
        open.abandoned().run_until_cancelled(run(door, params, open.prompt_id().to_owned(), open.cancel()));
    answer.await.unwrap_or(Ok(StopReason::Cancelled)).map(acp::PromptResponse::new)
}

pub async fn cancel(door: &Arc<dyn ApiDoor>, params: acp::CancelNotification) -> Result<(), Error> {
    let session = door.open_session(&params.session_id.0)?;
    door.live().submissions.cancel(Some(session.id()));
    session.send(command::CancelAll);
    Ok(())
}

/// `cancel` stops the prompt until it has become a turn or a `!command`. From then on the session stops it.
async fn run(
    door: &Arc<dyn ApiDoor>,
    params: PromptParams,
    id: String,
    cancel: &CancellationToken,
) -> Result<StopReason, Error> {
    let session = door.open_session(&params.session_id)?;
    door.live().show(&session);
    door.relay().inspect(|relay| relay.follow(&session));
    let mut submission = door.live().submissions.for_session(session.id(), cancel.clone());
    let Some(content) = unless(cancel, content::read(&**door, &session, params)).await else {
        return Ok(StopReason::Cancelled);
    };
    let (prompt, left_out) = content?;
    for part in left_out {
        door.send_update(&session, updates::remark(&part.to_string()));
    }
    let typed = prompt.text.clone();
    let chat = ClientChat { door, session: &session };
    let submitted = submit::run(&mut submission, &chat, Prompt { id: Some(id), ..prompt }).await?;
    drop(submission);
    match submitted {
        Submitted::Turn(turn) => answer_at_end(door, turn).await,
        Submitted::OwnCommand(ended) => match ended.await {
            Some(CallStatus::Cancelled) => Ok(StopReason::Cancelled),
            _ => Ok(StopReason::EndTurn),
        },
        Submitted::Reply(reply) => {
            door.relay().inspect(|relay| relay.echo(&session, &typed));
            door.send_update(&session, updates::answer(reply.text));
            Ok(StopReason::EndTurn)
        }
        Submitted::Cancelled => Ok(StopReason::Cancelled),
        Submitted::Switch(_) => unreachable!("only the stock chat runs a command that switches sessions"),
    }
}

/// Returns `None` once `cancel` is cancelled, even if the work is ready too.
async fn unless<T>(cancel: &CancellationToken, work: impl Future<Output = T>) -> Option<T> {
    cancel.run_until_cancelled(work).await.filter(|_| !cancel.is_cancelled())
}

/// Waits for a turn, and returns how it has ended in ACP's terms.
pub async fn answer_at_end(door: &Arc<dyn ApiDoor>, turn: Turn) -> Result<StopReason, Error> {
    let session = &turn.session;
    if turn.is_first && !door.is_plugin() {
        // Zed can miss an update that comes straight after `session/new`.
        door.send_update(session, updates::commands(session, false));
    }
    let ending = turn.ending.await;
    let message = ending.message.unwrap_or_default();
    // A plugin has had the reason with the turn's end.
    let remark = |text: &str| {
        if !door.is_plugin() {
            door.send_update(session, updates::remark(text));
        }
    };
    match ending.status {
        TurnStatus::Done => Ok(StopReason::EndTurn),
        TurnStatus::Cancelled | TurnStatus::Interrupted => Ok(StopReason::Cancelled),
        TurnStatus::StepLimit => Ok(StopReason::MaxTurnRequests),
        TurnStatus::OutputLimit => Ok(StopReason::MaxTokens),
        TurnStatus::Paused | TurnStatus::CostLimit => {
            remark(&message);
            Ok(StopReason::EndTurn)
        }
        // Zed shows its own words in place of an error that asks for a login, so the reason is a remark too.
        TurnStatus::Misconfigured if let Err(unusable) = session.find_model().await => {
            if unusable.needs_login() {
                remark(&unusable.to_string());
            }
            Err(Error::UnusableModel(unusable))
        }
        TurnStatus::Failed if session.key_was_refused() => {
            remark(&message);
            Err(Error::KeyRefusedInTurn { message })
        }
        // ACP's stop reason `refusal` would promise that the prompt has left the conversation.
        _ => Err(Error::TurnFailed { message }),
    }
}
