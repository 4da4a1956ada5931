//! `/mcp login` for a client that opens pages. The prompt lasts as long as the login, so it can be stopped, and
//! its outcome reaches clients that drop what comes between turns.

use std::sync::Arc;

use pillion_agent::{Engine, Session};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::updates;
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

    let (id, page) = (Engine::new_session_id(), login.url().to_owned());
    let request = json!({
        "mode": "url",
        "sessionId": session.id(),
        "elicitationId": id,
        "url": page,
        "message": format!("Log in to the MCP server {name}, within five minutes."),
    });
    let (request_id, response) = peer.request::<_, Value>("elicitation/create", request);
    let mut is_answered = false;
    let declined = async {
        let response = response.await;
        is_answered = true;
        match response {
            Ok(response) if response["action"] != "accept" => return,
            Ok(_) => {}
            Err(_) => {
                updates::send(peer, session, updates::answer(format!("Log in at this page:\n\n<{page}>\n\n")))
            }
        }
        std::future::pending().await
    };
    let said = tokio::select! {
        finished = login.finish() => finished.map(|()| {
            connected.server.restart();
            Some(format!("You are logged in to `{name}`."))
        }),
        () = declined => return Ok(Some(format!("The login to `{name}` was declined."))),
        () = cancel.cancelled() => Ok(None),
    };
    if !is_answered {
        peer.notify("$/cancel_request", json!({ "requestId": request_id }));
    }
    peer.notify("elicitation/complete", json!({ "elicitationId": id }));
    said
}
