//! Requests over one connection: bounded in time, cancelled when dropped, and in plain JSON.

use std::sync::OnceLock;
use std::time::Duration;

use rmcp::model::{CancelledNotificationParam, ClientRequest, CustomRequest, RequestId};
use rmcp::service::PeerRequestOptions;
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::{Map, Value, json};

use crate::handler::Handler;
use crate::http::Fault;
use crate::secrets::Secrets;

const PING_LIMIT: Duration = Duration::from_secs(5);
/// rmcp adds a timeout to the time, which would panic on a huge one.
const LONGEST_WAIT: Duration = Duration::from_secs(365 * 24 * 3600);
const MOST_ROUNDS: usize = 10;

pub(crate) struct Link {
    pub peer: Peer<RoleClient>,
    pub handler: Handler,
    pub secrets: Secrets,
    pub timeout: Duration,
    /// Why the connection ended, once that is known.
    pub loss: OnceLock<String>,
}

#[derive(Debug)]
pub(crate) enum Failure {
    /// The server said no, and so is alive.
    Refused(String),
    Silent(Duration),
    Unauthorized,
    Broken(String),
    Closed,
}

impl Failure {
    pub fn of_transport(error: &DynamicTransportError) -> Self {
        match error.error.downcast_ref::<StreamableHttpError<Fault>>() {
            Some(StreamableHttpError::Client(Fault::Unauthorized)) => Self::Unauthorized,
            Some(StreamableHttpError::Client(Fault::Refused(text))) => Self::Refused(text.clone()),
            Some(StreamableHttpError::Client(Fault::Broken(text))) => Self::Broken(text.clone()),
            Some(StreamableHttpError::SessionExpired) => Self::Broken("It has lost the session.".into()),
            _ => Self::Closed,
        }
    }

    pub fn text(&self) -> String {
        match self {
            Self::Refused(text) | Self::Broken(text) => text.clone(),
            Self::Silent(time) => format!("It did not answer within {time:?}."),
            Self::Unauthorized => Fault::Unauthorized.to_string(),
            Self::Closed => "The connection closed.".into(),
        }
    }
}

impl Link {
    /// From 2026-07-28 on, a server asks for the roots by having the request repeated with them.
    pub async fn ask(&self, method: &str, mut params: Value) -> Result<Value, Failure> {
        for _ in 0..MOST_ROUNDS {
            let result = self.request(method, params.clone(), self.timeout).await?;
            if result["resultType"] != "input_required" {
                return Ok(result);
            }
            let mut answers = Map::new();
            for (key, request) in result["inputRequests"].as_object().into_iter().flatten() {
                if request["method"] != "roots/list" {
                    let wanted = self.secrets.quote(request["method"].as_str().unwrap_or_default());
                    return Err(Failure::Refused(format!(
                        "It needs `{wanted}`, which Pillion does not offer."
                    )));
                }
                answers.insert(key.clone(), json!(self.handler.roots));
            }
            params["inputResponses"] = answers.into();
            params["requestState"] = result["requestState"].clone();
            if let Some(fields) = params.as_object_mut() {
                fields.retain(|_, value| !value.is_null());
            }
        }
        Err(Failure::Refused(format!("It still asked for more input after {MOST_ROUNDS} rounds.")))
    }

    /// A refusal will do: 2026-07-28 has no `ping`, but a server that says so is alive.
    pub async fn ping(&self) -> Result<(), Failure> {
        match self.request("ping", json!({}), PING_LIMIT.min(self.timeout)).await {
            Ok(_) | Err(Failure::Refused(_)) => Ok(()),
            Err(failure) => Err(failure),
        }
    }

    async fn request(&self, method: &str, params: Value, timeout: Duration) -> Result<Value, Failure> {
        let request = ClientRequest::CustomRequest(CustomRequest::new(method, Some(params)));
        let options = PeerRequestOptions::with_timeout(timeout.min(LONGEST_WAIT)).reset_timeout_on_progress();
        let sent = self.peer.send_cancellable_request(request, options).await;
        let sent = sent.map_err(|error| self.failure(error))?;
        let mut open = Open { peer: &self.peer, id: Some(sent.id.clone()) };
        let result = sent.await_response().await;
        open.id = None;
        Ok(serde_json::to_value(result.map_err(|error| self.failure(error))?).unwrap_or_default())
    }

    fn failure(&self, error: ServiceError) -> Failure {
        match error {
            ServiceError::McpError(error) => Failure::Refused(format!(
                "It answered with error {}: {}",
                error.code.0,
                self.secrets.quote(&error.message)
            )),
            ServiceError::Timeout { timeout } => Failure::Silent(timeout),
            ServiceError::TransportSend(error) => Failure::of_transport(&error),
            ServiceError::TransportClosed => Failure::Closed,
            other => Failure::Refused(self.secrets.quote(&other.to_string())),
        }
    }
}

/// A request that the server is told to give up, if nobody waits for it any more.
struct Open<'a> {
    peer: &'a Peer<RoleClient>,
    id: Option<RequestId>,
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        if let (Some(id), Ok(runtime)) = (self.id.take(), tokio::runtime::Handle::try_current()) {
            let peer = self.peer.clone();
            let notice = CancelledNotificationParam::new(Some(id), None);
            runtime.spawn(async move { peer.notify_cancelled(notice).await });
        }
    }
}
