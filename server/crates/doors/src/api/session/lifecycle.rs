//! Opens, closes and deletes sessions.

use std::sync::Arc;

use agent_client_protocol_schema::v1 as acp;
use pillion_engine::Session;
use pillion_protocol::Event;
use pillion_protocol::wire::Empty;

use super::opening::Opening;
use crate::api::door::ApiDoor;
use crate::api::error::Error;
use crate::api::options::{config_options, modes};
use crate::api::updates;
use crate::render::wording;
use crate::{deletion, live};

pub async fn new(
    door: &Arc<dyn ApiDoor>,
    request: acp::NewSessionRequest,
) -> Result<acp::NewSessionResponse, Error> {
    let opening = Opening::new(request.cwd, request.additional_directories, request.mcp_servers)?;
    let session = live::start(door.clone(), &opening.cwd)?;
    door.relay().inspect(|relay| relay.follow(&session));
    prepare(door, &session, &opening).await;
    let response = acp::NewSessionResponse::new(session.id().to_owned())
        .modes(modes(&session))
        .config_options(config_options(&session));
    finish_opening(door.clone(), session, opening).await;
    Ok(response)
}

pub async fn load(
    door: &Arc<dyn ApiDoor>,
    request: acp::LoadSessionRequest,
) -> Result<acp::LoadSessionResponse, Error> {
    let opening = Opening::new(request.cwd, request.additional_directories, request.mcp_servers)?;
    let session = live::resume(door.clone(), &request.session_id.0, &opening.cwd).await?;
    prepare(door, &session, &opening).await;
    if let Some(relay) = door.relay() {
        relay.replay(&session).await?;
    }
    let response =
        acp::LoadSessionResponse::new().modes(modes(&session)).config_options(config_options(&session));
    finish_opening(door.clone(), session, opening).await;
    Ok(response)
}

pub async fn resume(
    door: &Arc<dyn ApiDoor>,
    request: acp::ResumeSessionRequest,
) -> Result<acp::ResumeSessionResponse, Error> {
    let opening = Opening::new(request.cwd, request.additional_directories, request.mcp_servers)?;
    let session = live::resume(door.clone(), &request.session_id.0, &opening.cwd).await?;
    prepare(door, &session, &opening).await;
    door.relay().inspect(|relay| relay.follow(&session));
    let response =
        acp::ResumeSessionResponse::new().modes(modes(&session)).config_options(config_options(&session));
    finish_opening(door.clone(), session, opening).await;
    Ok(response)
}

/// Does what must come before the client is told anything about the session.
async fn prepare(door: &Arc<dyn ApiDoor>, session: &Session, opening: &Opening) {
    door.live().show(session);
    session.show_to(&door.live().hub.client).await;
    if let Some(relay) = door.relay() {
        relay.folders.set(session.id(), opening.paths.clone());
    }
    // The model picker needs this. If there is no model, the client hears of it at its first prompt.
    let _ = session.find_model().await;
}

/// This must be the last wait before the response, so that the task which it spawns runs after that. Clients drop
/// the updates of a session that they have not heard of.
async fn finish_opening(door: Arc<dyn ApiDoor>, session: Arc<Session>, opening: Opening) {
    session.commands().await;
    door.clone().select(session.clone()).await;
    let warnings = opening.apply_to(&session, &door.live().hub.client);
    tokio::spawn(async move {
        door.send_update(&session, updates::commands(&session, door.is_plugin()));
        if let Some(relay) = door.relay().filter(|relay| !relay.is_plugin())
            && !session.title().is_empty()
        {
            // A client that knew only the session's id has no other way to learn its title.
            relay.event(&session, &Event::Titled);
        }
        // A plugin has controls of its own for these.
        let offer = session.was_interrupted().then(|| wording::OFFER_TO_CONTINUE.to_owned());
        let left_over =
            offer.into_iter().chain(wording::unsent_messages(&session)).filter(|_| !door.is_plugin());
        for warning in warnings.into_iter().chain(left_over) {
            door.send_update(&session, updates::remark(&warning));
        }
        session.recover_files().await;
        session.look_ahead().await;
    });
}

pub async fn close(door: &Arc<dyn ApiDoor>, request: acp::CloseSessionRequest) -> Result<Empty, Error> {
    close_session(&**door, &door.open_session(&request.session_id.0)?).await;
    Ok(Empty {})
}

pub async fn delete(door: &Arc<dyn ApiDoor>, request: acp::DeleteSessionRequest) -> Result<Empty, Error> {
    let id = &*request.session_id.0;
    if let Some(session) = door.live().get(id) {
        close_session(&**door, &session).await;
    }
    // Only the whole id will do here, and a session that is unknown counts as deleted.
    let hub = &door.live().hub;
    match hub.history.find(id).await {
        Ok(summary) if summary.id == id => deletion::delete(hub, &summary).await?,
        Err(error @ pillion_engine::Error::Store(_)) => return Err(error.into()),
        _ => {}
    }
    Ok(Empty {})
}

/// Returns once the session's prompts are answered, since a client may stop listening when it hears of the close.
async fn close_session(door: &dyn ApiDoor, session: &Arc<Session>) {
    let Some(relay) = door.relay() else { return live::close(door, session).await };
    relay.prompts.cancel(session.id());
    live::close(door, session).await;
    // In a session that another editor keeps open, the turns go on, and their requests are answered at once.
    relay.prompts.abandon(session.id());
    relay.prompts.answered(session.id()).await;
    // The client may have opened the session again meanwhile.
    if door.live().get(session.id()).is_none() {
        relay.forget(session.id());
    }
}
