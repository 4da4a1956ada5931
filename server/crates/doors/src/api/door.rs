//! What the shared methods need of a door, and how they find the sessions that a request means.

use std::sync::Arc;

use agent_client_protocol_schema::v1::SessionUpdate;
use pillion_engine::Session;

use super::error::Error;
use super::folders::ClientPaths;
use super::relay::Relay;
use super::send;
use crate::live::Door;

pub trait ApiDoor: Door {
    /// The relay to the client. A stock LSP editor has none, since it does not understand `session/update`.
    fn relay(&self) -> Option<&Relay>;
}

impl dyn ApiDoor {
    pub(super) fn open_session(&self, id: &str) -> Result<Arc<Session>, Error> {
        self.live().get(id).ok_or_else(|| Error::SessionNotOpen(id.to_owned()))
    }

    /// The session that a request names, or else the door's default.
    pub(super) fn named_or_default(self: &Arc<Self>, id: Option<&str>) -> Result<Arc<Session>, Error> {
        match id {
            Some(id) => self.open_session(id),
            None => Ok(self.clone().default_session()?),
        }
    }

    /// The session that a request names, or else all that are open.
    pub(super) fn named_or_all(&self, id: Option<&str>) -> Result<Vec<Arc<Session>>, Error> {
        match id {
            Some(id) => Ok(vec![self.open_session(id)?]),
            None => Ok(self.live().all()),
        }
    }

    pub(super) fn is_plugin(&self) -> bool {
        self.relay().is_some_and(Relay::is_plugin)
    }

    /// Sends an update, if the client understands updates.
    pub(super) fn send_update(&self, session: &Session, update: SessionUpdate) {
        if self.relay().is_some() {
            send::update(&self.live().peer, session.id(), update);
        }
    }

    pub(super) fn client_paths(&self, session_id: &str) -> ClientPaths {
        self.relay().map(|relay| relay.folders.of(session_id)).unwrap_or_default()
    }
}
