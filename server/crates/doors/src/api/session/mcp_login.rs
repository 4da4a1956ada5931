//! `/mcp login` for a client that opens pages. The prompt lasts as long as the login, so it can be stopped, and
//! its outcome reaches clients that drop what comes between turns.

use std::sync::Arc;

use agent_client_protocol_schema::v1 as acp;
use pillion_engine::Session;
use pillion_protocol::command::RestartMcpServer;
use tokio_util::sync::CancellationToken;

use crate::api::error::Error;
use crate::api::page::{self, Page};
use crate::api::{send, updates};
use crate::rpc::Peer;

/// Returns what to tell the user, or `None` if it was cancelled.
pub async fn run(
    peer: &Peer,
    session: &Arc<Session>,
    name: &str,
    cancel: &CancellationToken,
) -> Result<Option<String>, Error> {
    let connected = session.mcp_server(name).map_err(Error::invalid)?;
    let begun = cancel.run_until_cancelled(session.services().mcp.begin_login(connected.wanted())).await;
    let Some(login) = begun.transpose().map_err(Error::invalid)? else { return Ok(None) };

    let url = login.url().to_owned();
    let message = format!("Log in to the MCP server {name}, within five minutes.");
    let page = Page {
        scope: acp::ElicitationSessionScope::new(session.id().to_owned()).into(),
        url: url.clone(),
        message,
    };
    let send_link =
        || send::update(peer, session.id(), updates::answer(format!("Log in at this page:\n\n<{url}>\n\n")));
    match page::show_during(peer, page, send_link, cancel.run_until_cancelled(login.finish())).await {
        None => Ok(Some(format!("The login to `{name}` was declined."))),
        Some(None) => Ok(None),
        Some(Some(finished)) => {
            finished.map_err(Error::invalid)?;
            session.send(RestartMcpServer(name.to_owned()))?;
            Ok(Some(format!("You are logged in to `{name}`.")))
        }
    }
}
