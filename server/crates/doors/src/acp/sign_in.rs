//! The auth method `chatgpt`. Its `authenticate` request lasts until the user is back from the browser.

use std::sync::Arc;

use agent_client_protocol_schema::v1 as acp;
use parking_lot::Mutex;
use pillion_config::Config;
use pillion_engine::{Attempt, Hub};
use pillion_oauth::Error;
use pillion_process::system::desktop::open_page;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::api::page::{self, Page};
use crate::rpc::Peer;
use crate::sign_in;

const NO_BROWSER: &str =
    "Neither the editor nor Pillion can open a browser here. Run `pillion login chatgpt` in a terminal.";

pub struct SignIn {
    hub: Arc<Hub>,
    peer: Peer,
    /// The id of the newest request to sign in, and what cancels it.
    newest: Mutex<Option<(Value, CancellationToken)>>,
}

impl SignIn {
    pub fn new(hub: Arc<Hub>, peer: Peer) -> Self {
        Self { hub, peer, newest: Mutex::default() }
    }

    pub fn cancel(&self, request_id: &Value) {
        if let Some((_, cancel)) = self.newest.lock().take_if(|(id, _)| id == request_id) {
            cancel.cancel();
        }
    }

    pub async fn run(
        &self,
        settings: &Config,
        request_id: Value,
        client_opens_pages: bool,
    ) -> Result<(), Error> {
        let chatgpt = &self.hub.models.chatgpt;
        let cancel = CancellationToken::new();
        *self.newest.lock() = Some((request_id.clone(), cancel.clone()));
        // Some clients authenticate at every start.
        if chatgpt.is_in_good_standing().await {
            return Ok(());
        }
        let attempt = cancel.run_until_cancelled(chatgpt.begin_sign_in()).await.ok_or(Error::Cancelled)??;
        let scope = client_opens_pages.then(|| {
            acp::ElicitationRequestScope::new(
                serde_json::from_value(request_id).unwrap_or(acp::RequestId::Null),
            )
        });
        let outcome = self.open_page_and_wait(settings, &attempt, scope, &cancel).await;
        // If the request has failed, the sign-in must not go on listening.
        attempt.cancel();
        outcome
    }

    /// With a `scope`, the client is asked to open the page. Without one, or if that fails, the desktop opens it.
    async fn open_page_and_wait(
        &self,
        settings: &Config,
        attempt: &Attempt,
        scope: Option<acp::ElicitationRequestScope>,
        cancel: &CancellationToken,
    ) -> Result<(), Error> {
        let has_no_browser = CancellationToken::new();
        let open_on_desktop = || {
            if !open_page(attempt.url(), &settings.environment_without_keys()) {
                has_no_browser.cancel();
            }
        };
        let finished = async {
            tokio::select! {
                finished = sign_in::finish(&self.hub, settings, attempt) => finished.map(drop),
                () = cancel.cancelled() => Err(Error::Cancelled),
                () = has_no_browser.cancelled() => Err(Error::Failed(NO_BROWSER.into())),
            }
        };
        let Some(scope) = scope else {
            open_on_desktop();
            return finished.await;
        };
        let page = Page {
            scope: scope.into(),
            url: attempt.url().to_owned(),
            message: "Continue with ChatGPT in your browser, within five minutes.".to_owned(),
        };
        let shown = page::show_during(&self.peer, page, open_on_desktop, finished).await;
        shown.unwrap_or_else(|| Err(Error::Refused("The sign-in was declined.".into())))
    }
}
