//! ACP's session methods, on either door.

mod content;
mod mcp_login;
mod opening;

use std::path::PathBuf;
use std::sync::Arc;

use agent_client_protocol_schema::v1::{self as acp, SessionUpdate, StopReason};
use pillion_engine::past::Summary;
use pillion_engine::{CallStatus, Event, Prompt, Session, TurnStatus, Unusable};
use pillion_workspace::resolve;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use self::opening::Opening;
use super::cancellation::OpenPrompts;
use super::error::{NOT_FOUND, invalid, refusal};
use super::options::{config_options, modes};
use super::relay::Relay;
use super::{ApiDoor, extensions, updates};
use crate::live;
use crate::render::sessions::timestamp;
use crate::render::wording::ending_line;
use crate::rpc::{Error, Outcome, params, result};
use crate::slash::{self, Typed};

const PAGE_LENGTH: u32 = 100;

pub fn capabilities() -> acp::AgentCapabilities {
    let sessions = acp::SessionCapabilities::new()
        .list(acp::SessionListCapabilities::new())
        .resume(acp::SessionResumeCapabilities::new())
        .additional_directories(acp::SessionAdditionalDirectoriesCapabilities::new())
        .delete(acp::SessionDeleteCapabilities::new())
        .close(acp::SessionCloseCapabilities::new());
    let prompts = acp::PromptCapabilities::new().embedded_context(true).image(true);
    acp::AgentCapabilities::new()
        .load_session(true)
        .mcp_capabilities(acp::McpCapabilities::new().http(true))
        .prompt_capabilities(prompts)
        .session_capabilities(sessions)
}

pub async fn handle(door: Arc<dyn ApiDoor>, method: &str, given: Value) -> Outcome {
    match method {
        "session/new" => {
            let request: acp::NewSessionRequest = params(given)?;
            let opening = Opening::new(request.cwd, request.additional_directories, request.mcp_servers)?;
            let session = live::start(door.clone(), &opening.cwd)?;
            // For the picker. A client hears at its first prompt that there is none.
            let _ = session.find_model().await;
            let response = acp::NewSessionResponse::new(session.id().to_owned());
            let response = response.modes(modes(&session)).config_options(config_options(&session));
            opened(door, session, opening).await;
            result(response)
        }
        "session/load" => {
            let request: acp::LoadSessionRequest = params(given)?;
            let opening = Opening::new(request.cwd, request.additional_directories, request.mcp_servers)?;
            let session = live::resume(door.clone(), &request.session_id.0, &opening.cwd).await?;
            let _ = session.find_model().await;
            replay_to_client(&*door, &session).await?;
            let response = acp::LoadSessionResponse::new()
                .modes(modes(&session))
                .config_options(config_options(&session));
            opened(door, session, opening).await;
            result(response)
        }
        "session/resume" => {
            let request: acp::ResumeSessionRequest = params(given)?;
            let opening = Opening::new(request.cwd, request.additional_directories, request.mcp_servers)?;
            let session = live::resume(door.clone(), &request.session_id.0, &opening.cwd).await?;
            let _ = session.find_model().await;
            let response = acp::ResumeSessionResponse::new()
                .modes(modes(&session))
                .config_options(config_options(&session));
            opened(door, session, opening).await;
            result(response)
        }
        "session/list" => list(&*door, params(given)?).await,
        "session/prompt" => {
            let unshared = OpenPrompts::default();
            let prompts = door.relay().map_or(&unshared, |relay| &relay.prompts);
            prompts.run(door.clone(), None, params(given)?).await
        }
        "session/cancel" => {
            let session = find(&*door, &params::<acp::CancelNotification>(given)?.session_id)?;
            door.relay().inspect(|relay| relay.prompts.cancel(session.id()));
            session.cancel_all();
            Ok(Value::Null)
        }
        "session/close" => {
            let session = find(&*door, &params::<acp::CloseSessionRequest>(given)?.session_id)?;
            close(&*door, &session).await;
            Ok(json!({}))
        }
        "session/delete" => {
            let (id, live) = (params::<acp::DeleteSessionRequest>(given)?.session_id, door.live());
            if let Some(session) = live.get(&id.0) {
                close(&*door, &session).await;
            }
            // Only the whole id will do here, and one that is unknown is as good as deleted.
            match live.engine.find(&id.0).await {
                Ok(summary) if summary.id == *id.0 => crate::deletion::delete(&live.engine, &summary).await?,
                Err(error @ pillion_engine::Error::Store(_)) => return Err(error.into()),
                _ => {}
            }
            Ok(json!({}))
        }
        "session/set_mode" => {
            let request: acp::SetSessionModeRequest = params(given)?;
            find(&*door, &request.session_id)?.set_mode(request.mode_id.0.parse().map_err(invalid)?);
            Ok(json!({}))
        }
        "session/set_config_option" => set_option(&*door, params(given)?),
        _ => extensions::handle(door, method, given).await,
    }
}

pub fn find(door: &dyn ApiDoor, id: &acp::SessionId) -> Result<Arc<Session>, Error> {
    let missing =
        || Error::new(NOT_FOUND, format!("The session `{id}` is not open. Start or load it first."));
    door.live().get(&id.0).ok_or_else(missing)
}

/// Must be the last wait before the response: the spawned task then runs after it, and clients drop
/// updates for a session that they have not heard of.
async fn opened(door: Arc<dyn ApiDoor>, session: Arc<Session>, opening: Opening) {
    door.clone().select(session.clone()).await;
    let warnings = opening.furnish(&session, door.relay());
    tokio::spawn(async move {
        send(&*door, &session, updates::commands(&session, is_plugin(&*door)));
        if !is_plugin(&*door) && !session.title().is_empty() {
            // A client that knew only the id has no other way to it.
            door.relay().inspect(|relay| relay.event(&session, &Event::Titled));
        }
        warnings.iter().for_each(|warning| send(&*door, &session, updates::remark(warning)));
        session.tell_of_recovery().await;
        session.look_ahead().await;
    });
}

/// Its prompts are answered first, since a client may stop listening once it hears of the close.
async fn close(door: &dyn ApiDoor, session: &Arc<Session>) {
    let Some(relay) = door.relay() else { return live::close(door, session).await };
    relay.prompts.cancel(session.id());
    relay.other_folders.forget(session.id());
    live::close(door, session).await;
    relay.prompts.answered(session.id()).await;
}

fn is_plugin(door: &dyn ApiDoor) -> bool {
    door.relay().is_some_and(Relay::is_plugin)
}

fn send(door: &dyn ApiDoor, session: &Session, update: SessionUpdate) {
    if door.relay().is_some() {
        updates::send(&door.live().peer, session, update);
    }
}

async fn replay_to_client(door: &dyn ApiDoor, session: &Arc<Session>) -> Result<(), Error> {
    for event in door.live().engine.replay(session.id(), session.workspace()).await? {
        match &event {
            Event::CallStarted(card) if card.is_users && !is_plugin(door) => {
                let typed = format!("!{}", card.input["command"].as_str().unwrap_or_default());
                send(door, session, SessionUpdate::UserMessageChunk(updates::chunk(typed)));
            }
            // A plugin hears of these as it does when they happen.
            _ if is_plugin(door) => {}
            Event::TurnEnded(ending) => {
                ending_line(ending).iter().for_each(|line| send(door, session, updates::remark(line)))
            }
            _ => updates::prompt(&event).for_each(|update| send(door, session, update)),
        }
        door.relay().inspect(|relay| relay.replayed(session, &event));
    }
    if let Some(relay) = door.relay().filter(|relay| relay.is_plugin()) {
        relay.event(session, &Event::Usage(session.meter()));
    }
    Ok(())
}

async fn list(door: &dyn ApiDoor, request: acp::ListSessionsRequest) -> Outcome {
    let place = |cursor: String| {
        cursor.split_once(':').and_then(|(time, id)| Some((time.parse().ok()?, id.to_owned())))
    };
    let after = request
        .cursor
        .map(|cursor| place(cursor).ok_or_else(|| invalid("The cursor is not one of Pillion's.")))
        .transpose()?;
    let workspace = request.cwd.as_deref().map(resolve);
    let page = door.live().engine.list(workspace.as_deref(), after, Some(PAGE_LENGTH)).await?;
    let last = page.last().filter(|_| page.len() == PAGE_LENGTH as usize);
    let next_cursor = last.map(|last| format!("{}:{}", last.updated_at, last.id));
    let sessions = page.into_iter().map(|summary| {
        let others = door.relay().into_iter().flat_map(|relay| relay.other_folders.of(&summary.id));
        let others = others.map(|folder| folder.named).collect();
        session_info(summary, request.cwd.clone()).additional_directories(others)
    });
    result(acp::ListSessionsResponse::new(sessions.collect()).next_cursor(next_cursor))
}

/// `cwd` is the client's own name for the folder.
pub fn session_info(summary: Summary, cwd: Option<PathBuf>) -> acp::SessionInfo {
    let info = acp::SessionInfo::new(summary.id, cwd.unwrap_or(summary.workspace.into()));
    info.title(summary.title).updated_at(timestamp(summary.updated_at).to_string())
}

/// `cancel` stops it until it is a turn or a `!command`, which the session stops.
pub async fn prompt(
    door: Arc<dyn ApiDoor>,
    request: acp::PromptRequest,
    id: String,
    cancel: &CancellationToken,
) -> Outcome {
    let session = find(&*door, &request.session_id)?;
    let cancelled = || result(acp::PromptResponse::new(StopReason::Cancelled));
    let Some(prompt) = unless(cancel, content::prompt(request.prompt, session.workspace())).await else {
        return cancelled();
    };
    let mut prompt = prompt.map_err(invalid)?;
    let ours = request.meta.and_then(|mut meta| meta.remove("pillion")).unwrap_or_default();
    prompt.is_for_later = ours["queue"] == true;
    extensions::add_active_file(&*door, &session, ours["active"].clone(), &mut prompt)?;
    if let Some(command) = slash::own_command(&prompt.text) {
        let outcome = session.run_own_command(command).await;
        let is_cancelled = outcome.is_some_and(|outcome| outcome.status == CallStatus::Cancelled);
        return result(acp::PromptResponse::new(if is_cancelled {
            StopReason::Cancelled
        } else {
            StopReason::EndTurn
        }));
    }
    let Some(typed) = unless(cancel, slash::expand(&session, prompt)).await else { return cancelled() };
    let mut prompt = match typed.map_err(invalid)? {
        Typed::Turn(prompt) => *prompt,
        Typed::Command { typed, name, argument } => {
            let said = match mcp_login::server_of(&name, &argument) {
                Some(server) if door.relay().is_some_and(Relay::opens_pages) => {
                    mcp_login::run(&door.live().peer, &session, server, cancel).await
                }
                _ => slash::run(&session, &name, &argument, is_plugin(&*door)).await.map(Some),
            };
            let Some(said) = said.map_err(invalid)? else { return cancelled() };
            door.relay().inspect(|relay| relay.echo(&session, &typed));
            send(&*door, &session, updates::answer(said));
            return result(acp::PromptResponse::new(StopReason::EndTurn));
        }
    };
    prompt.id = Some(id);
    turn(door, session, prompt).await
}

/// The cancel wins if both are ready.
async fn unless<T>(cancel: &CancellationToken, work: impl Future<Output = T>) -> Option<T> {
    cancel.run_until_cancelled(work).await.filter(|_| !cancel.is_cancelled())
}

/// Runs a turn, and answers as `session/prompt` does.
pub async fn turn(door: Arc<dyn ApiDoor>, session: Arc<Session>, prompt: Prompt) -> Outcome {
    let is_first = session.title().is_empty() || session.title().starts_with('!');
    if is_first && !is_plugin(&*door) {
        // Zed can miss an update that comes straight after `session/new`.
        send(&*door, &session, updates::commands(&session, false));
    }
    let ending = session.prompt(prompt).await;
    // A plugin has had the reason with the turn's end.
    let remark = |text: &str| {
        if !is_plugin(&*door) {
            send(&*door, &session, updates::remark(text));
        }
    };
    let refuse = |unusable: Unusable| {
        if unusable.needs_login {
            // Zed shows its own words in place of this error's.
            remark(&unusable.message);
        }
        refusal(unusable)
    };
    result(acp::PromptResponse::new(match ending.status {
        TurnStatus::Done => StopReason::EndTurn,
        TurnStatus::Cancelled => StopReason::Cancelled,
        TurnStatus::StepLimit => StopReason::MaxTurnRequests,
        TurnStatus::OutputLimit => StopReason::MaxTokens,
        TurnStatus::Paused | TurnStatus::CostLimit => {
            remark(&ending.message.unwrap_or_default());
            StopReason::EndTurn
        }
        TurnStatus::Misconfigured if let Err(unusable) = session.find_model().await => {
            return Err(refuse(unusable));
        }
        TurnStatus::Failed if session.key_was_refused() => {
            return Err(refuse(Unusable { message: ending.message.unwrap_or_default(), needs_login: true }));
        }
        // ACP's `refusal` would promise that the prompt has left the conversation.
        _ => return Err(Error::new(Error::INTERNAL, ending.message.unwrap_or_default())),
    }))
}

fn set_option(door: &dyn ApiDoor, request: acp::SetSessionConfigOptionRequest) -> Outcome {
    let session = find(door, &request.session_id)?;
    match (&*request.config_id.0, request.value) {
        ("mode", acp::SessionConfigOptionValue::ValueId { value }) => {
            session.set_mode(value.0.parse().map_err(invalid)?)
        }
        ("model", acp::SessionConfigOptionValue::ValueId { value }) => {
            session.set_model(&value.0).map_err(invalid)?
        }
        ("effort", acp::SessionConfigOptionValue::ValueId { value }) => {
            session.set_effort(&value.0).map_err(invalid)?
        }
        _ => return Err(invalid("The options are `mode`, `model` and `effort`, and each takes a name.")),
    }
    result(acp::SetSessionConfigOptionResponse::new(config_options(&session)))
}
