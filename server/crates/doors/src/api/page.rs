//! Has a client open a page for the user, through an elicitation in URL mode.

use agent_client_protocol_schema::v1 as acp;

use super::send;
use crate::rpc::Peer;

pub struct Page {
    /// The session or the request that the page belongs to.
    pub scope: acp::ElicitationScope,
    pub url: String,
    /// What the client tells the user when it asks whether to open the page.
    pub message: String,
}

/// Shows the page for as long as `work` lasts. Returns `None` if the user declines to open it. `on_error` runs if
/// the client fails to ask the user.
pub async fn show_during<T>(
    peer: &Peer,
    page: Page,
    on_error: impl FnOnce(),
    work: impl Future<Output = T>,
) -> Option<T> {
    let id = pillion_engine::new_id();
    let mode = acp::ElicitationUrlMode::new(page.scope, id.clone(), page.url);
    let request = acp::CreateElicitationRequest::new(mode, page.message);
    let (request_id, response) =
        peer.request::<_, acp::CreateElicitationResponse>("elicitation/create", request);
    let mut is_answered = false;
    let declined = async {
        let response = response.await;
        is_answered = true;
        match response.map(|response| response.action) {
            Ok(acp::ElicitationAction::Accept(_)) => {}
            Ok(_) => return,
            Err(_) => on_error(),
        }
        std::future::pending().await
    };
    let outcome = tokio::select! {
        outcome = work => outcome,
        () = declined => return None,
    };
    if !is_answered {
        send::cancel_request(peer, request_id);
    }
    peer.notify("elicitation/complete", acp::CompleteElicitationNotification::new(id));
    Some(outcome)
}
