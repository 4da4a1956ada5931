//! `/mcp login` for a client that opens pages. The prompt lasts as long as the login, so it can be stopped, and
//! its outcome reaches clients that drop what comes between turns.

use std::sync::Arc;

use pillion_engine::Session;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::api::{page, updates};
use crate::rpc::Peer;

/// The server's name, if the command is this one.
pub fn server_of<'a>(command: &str, argument: &'a str) -> Option<&'a str> {
    match (command, &argument.split_whitespace().collect::<Vec<_>>()[..]) {
        ("mcp", ["login", name]) => Some(name),
        _ => None,
    }
}

/// Returns what to tell the user, or `None` if it was cancelled.
pub async fn run(
    peer: &Peer,
    session: &Arc<Session>,
    name: &str,
    cancel: &CancellationToken,
) -> Result<Option<String>, String> {
    session.reload_settings()?;
    session.start_mcp_servers();
    let connected = session.mcp_server(name)?;
    let begun = cancel.run_until_cancelled(connected.wanted().begin_login(session.engine())).await;
    let Some(login) = begun.transpose()? else { return Ok(None) };

    let url = login.url().to_owned();
    let message = format!("Log in to the MCP server {name}, within five minutes.");
    let request = json!({ "sessionId": session.id(), "url": url, "message": message });
    let send_link =
        || updates::send(peer, session, updates::answer(format!("Log in at this page:\n\n<{url}>\n\n")));
    match page::show_during(peer, request, send_link, cancel.run_until_cancelled(login.finish())).await {
        None => Ok(Some(format!("The login to `{name}` was declined."))),
        Some(None) => Ok(None),
        Some(Some(finished)) => {
            finished?;
            connected.server.restart();
            Ok(Some(format!("You are logged in to `{name}`.")))
        }
    }
}
