//! Has a client open a page for the user, through an elicitation in URL mode.

use pillion_engine::Engine;
use serde_json::{Value, json};

use crate::rpc::Peer;

/// Shows the page for as long as `work` lasts. Returns `None` if the user declines to open it.
///
/// `request` has the `url`, the `message`, and the session or the request that it belongs to. `on_error` runs if
/// the client fails to ask the user.
pub async fn show_during<T>(
    peer: &Peer,
    mut request: Value,
    on_error: impl FnOnce(),
    work: impl Future<Output = T>,
) -> Option<T> {
    let id = Engine::new_session_id();
    request["mode"] = "url".into();
    request["elicitationId"] = id.clone().into();
    let (request_id, response) = peer.request::<_, Value>("elicitation/create", request);
    let mut is_answered = false;
    let declined = async {
        let response = response.await;
        is_answered = true;
        match response {
            Ok(response) if response["action"] != "accept" => return,
            Ok(_) => {}
            Err(_) => on_error(),
        }
        std::future::pending().await
    };
    let outcome = tokio::select! {
        outcome = work => outcome,
        () = declined => return None,
    };
    if !is_answered {
        peer.notify("$/cancel_request", json!({ "requestId": request_id }));
    }
    peer.notify("elicitation/complete", json!({ "elicitationId": id }));
    Some(outcome)
}
