//! The auth method `chatgpt`. Its `authenticate` request lasts until the user is back from the browser.

use parking_lot::Mutex;
use pillion_config::Config;
use pillion_engine::Attempt;
use pillion_process::system::desktop::open_page;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::AcpDoor;
use crate::api::error::AUTH_REQUIRED;
use crate::api::page;
use crate::rpc::{Error, Outcome};
use crate::sign_in;

const CANCELLED: i64 = -32800;
const NO_BROWSER: &str =
    "Neither the editor nor Pillion can open a browser here. Run `pillion login chatgpt` in a terminal.";

/// The id of the newest such request, and what cancels it.
#[derive(Default)]
pub struct SignInRequest(Mutex<Option<(Value, CancellationToken)>>);

impl SignInRequest {
    pub fn cancel(&self, request_id: &Value) {
        if let Some((_, cancel)) = self.0.lock().take_if(|(id, _)| id == request_id) {
            cancel.cancel();
        }
    }
}

pub(super) async fn run(door: &AcpDoor, settings: &Config, request_id: Value) -> Outcome {
    let chatgpt = &door.live.engine.models.chatgpt;
    let cancel = CancellationToken::new();
    *door.sign_in.0.lock() = Some((request_id.clone(), cancel.clone()));
    // Some clients authenticate at every start.
    if chatgpt.is_in_good_standing().await {
        return Ok(json!({}));
    }
    let begun = cancel.run_until_cancelled(chatgpt.begin_sign_in()).await;
    let attempt = begun.unwrap_or(Err(pillion_oauth::Error::Cancelled)).map_err(failure)?;
    let outcome = visit(door, settings, &attempt, request_id, &cancel).await;
    // If the request has failed, the sign-in must not go on listening.
    attempt.cancel();
    outcome.map(|()| json!({})).map_err(failure)
}

/// Has the client open the page if it can, and else the desktop. Then waits for the sign-in.
async fn visit(
    door: &AcpDoor,
    settings: &Config,
    attempt: &Attempt,
    request_id: Value,
    cancel: &CancellationToken,
) -> Result<(), pillion_oauth::Error> {
    let has_no_browser = CancellationToken::new();
    let open_on_desktop = || {
        if !open_page(attempt.url(), &settings.key_variables()) {
            has_no_browser.cancel();
        }
    };
    let finished = async {
        tokio::select! {
            finished = sign_in::finish(&door.live.engine, settings, attempt) => finished.map(drop),
            () = cancel.cancelled() => Err(pillion_oauth::Error::Cancelled),
            () = has_no_browser.cancelled() => Err(pillion_oauth::Error::Failed(NO_BROWSER.into())),
        }
    };
    if !door.relay.opens_pages() {
        open_on_desktop();
        return finished.await;
    }
    let message = "Continue with ChatGPT in your browser, within five minutes.";
    let request = json!({ "requestId": request_id, "url": attempt.url(), "message": message });
    let shown = page::show_during(&door.live.peer, request, open_on_desktop, finished).await;
    shown.unwrap_or_else(|| Err(pillion_oauth::Error::Refused("The sign-in was declined.".into())))
}

fn failure(error: pillion_oauth::Error) -> Error {
    Error::new(if error == pillion_oauth::Error::Cancelled { CANCELLED } else { AUTH_REQUIRED }, error)
}
