//! Sets a session's mode, model, reasoning effort and title.

use std::sync::Arc;

use agent_client_protocol_schema::v1 as acp;
use pillion_engine::Error::{AmbiguousSession, NoSuchSession};
use pillion_protocol::command;
use pillion_protocol::wire::Empty;

use crate::api::door::ApiDoor;
use crate::api::error::Error;
use crate::api::options::config_options;

pub async fn set_mode(door: &Arc<dyn ApiDoor>, request: acp::SetSessionModeRequest) -> Result<Empty, Error> {
    let session = door.open_session(&request.session_id.0)?;
    session.send(command::SetMode(request.mode_id.0.parse().map_err(Error::invalid)?));
    Ok(Empty {})
}

pub async fn set_option(
    door: &Arc<dyn ApiDoor>,
    request: acp::SetSessionConfigOptionRequest,
) -> Result<acp::SetSessionConfigOptionResponse, Error> {
    let session = door.open_session(&request.session_id.0)?;
    let acp::SessionConfigOptionValue::ValueId { value } = request.value else {
        return Err(Error::UnknownOption);
    };
    match &*request.config_id.0 {
        "mode" => session.send(command::SetMode(value.0.parse().map_err(Error::invalid)?)),
        "model" => {
            session.reload_config().await.map_err(Error::invalid)?;
            session.send(command::SetModel(value.0.to_string()))?;
        }
        "effort" => session.send(value.0.parse::<command::SetEffort>().map_err(Error::invalid)?),
        _ => return Err(Error::UnknownOption),
    }
    Ok(acp::SetSessionConfigOptionResponse::new(config_options(&session)))
}

/// The session need not be open. If it is open, it need not have had a prompt.
pub async fn set_title(
    door: &Arc<dyn ApiDoor>,
    request: acp::SetSessionTitleRequest,
) -> Result<acp::SetSessionTitleResponse, Error> {
    let hub = &door.live().hub;
    let id = &*request.session_id.0;
    // The engine also finds a session by the start of its id, which will not do here.
    match (hub.history.find(id).await, door.live().get(id)) {
        (Ok(summary), _) if summary.id == id => hub.history.rename(&summary, &request.title).await?,
        (Err(NoSuchSession(_)), Some(session)) => {
            hub.history.store_with_title(id, session.workspace().root(), &request.title).await?
        }
        (Ok(_) | Err(AmbiguousSession(_)), _) => return Err(NoSuchSession(id.to_owned()).into()),
        (Err(error), _) => return Err(error.into()),
    }
    Ok(acp::SetSessionTitleResponse::new(hub.history.find(id).await?.title))
}
