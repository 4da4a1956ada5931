//! What a slash command can reach from `session/prompt`: the session that the request names.

use std::path::Path;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use pillion_engine::{Services, Session};
use tokio_util::sync::CancellationToken;

use super::mcp_login;
use crate::api::door::ApiDoor;
use crate::slash::{Chat, Failure, Surface};

pub struct ClientChat<'a> {
    pub door: &'a Arc<dyn ApiDoor>,
    pub session: &'a Arc<Session>,
}

impl Chat for ClientChat<'_> {
    fn surface(&self) -> Surface {
        if self.door.is_plugin() { Surface::Plugin } else { Surface::AcpEditor }
    }

    fn services(&self) -> &Services {
        &self.door.live().hub
    }

    fn folder(&self) -> &Path {
        self.session.workspace().root()
    }

    fn shown(&self) -> Option<Arc<Session>> {
        Some(self.session.clone())
    }

    fn shown_or_new(&self) -> Result<Arc<Session>, Failure> {
        Ok(self.session.clone())
    }

    fn log_in_with_page<'a>(
        &'a self,
        server: &'a str,
        cancel: &'a CancellationToken,
    ) -> Option<BoxFuture<'a, Result<Option<String>, Failure>>> {
        self.door.relay().filter(|relay| relay.opens_pages())?;
        Some(Box::pin(async {
            Ok(mcp_login::run(&self.door.live().peer, self.session, server, cancel).await?)
        }))
    }
}
