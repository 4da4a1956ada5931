//! A server behind streamable HTTP: adds the headers and the login, and takes secrets out of every error.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::stream::BoxStream;
use pillion_oauth::web;
use reqwest::header::{ACCEPT, AUTHORIZATION, HeaderName, HeaderValue};
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, JsonRpcMessage};
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::{
    SseError, StreamableHttpClient, StreamableHttpClientTransport, StreamableHttpClientTransportConfig,
    StreamableHttpError, StreamableHttpPostResponse,
};
use url::Url;

use crate::error::StartError;
use crate::handler::Signals;
use crate::secrets::Secrets;
use crate::{Logins, MESSAGE_BYTES};

const PROBE_LIMIT: Duration = Duration::from_secs(3);
const MOST_RECONNECTS: usize = 5;
const MOST_REQUESTS: usize = 256;

type Headers = HashMap<HeaderName, HeaderValue>;
type Outcome<T> = Result<T, StreamableHttpError<Fault>>;

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("It needs a login.")]
    Unauthorized,
    /// The server is there, and will not take this request.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Broken(String),
}

#[derive(Clone)]
pub(crate) struct Endpoint(Arc<Inner>);

struct Inner {
    client: reqwest::Client,
    url: Url,
    headers: Headers,
    logins: Logins,
    secrets: Secrets,
    signals: Arc<Signals>,
    has_begun: AtomicBool,
}

impl Endpoint {
    pub fn new(
        url: &str,
        headers: &[(String, String)],
        logins: Logins,
        secrets: Secrets,
        signals: Arc<Signals>,
    ) -> Result<Self, StartError> {
        let header = |(name, value): &(String, String)| {
            let name = HeaderName::try_from(name).map_err(|_| StartError::HeaderName)?;
            let mut value =
                HeaderValue::try_from(value.trim()).map_err(|_| StartError::HeaderValue(name.clone()))?;
            value.set_sensitive(true);
            Ok::<_, StartError>((name, value))
        };
        let (url, headers) = (web::parse(url)?, headers.iter().map(header).collect::<Result<_, _>>()?);
        let client = web::client(&url)?;
        let has_begun = AtomicBool::new(false);
        Ok(Self(Arc::new(Inner { client, url, headers, logins, secrets, signals, has_begun })))
    }

    pub fn transport(&self) -> StreamableHttpClientTransport<Self> {
        let mut retries = ExponentialBackoff::default();
        retries.max_times = Some(MOST_RECONNECTS);
        // The URL and the headers stay here, out of reach of rmcp's log lines.
        let mut config = StreamableHttpClientTransportConfig::with_uri("");
        config.retry_config = Arc::new(retries);
        StreamableHttpClientTransport::with_client(
            self.clone(),
            config.max_concurrent_requests(MOST_REQUESTS),
        )
    }

    /// Whether it answers a GET as the HTTP+SSE transport of 2024 did, with an `endpoint` event.
    pub async fn is_old_sse(&self) -> bool {
        let Inner { client, url, headers, .. } = &*self.0;
        let request = client.get(url.clone()).headers(headers.clone().into_iter().collect());
        let request = request.header(ACCEPT, "text/event-stream").timeout(PROBE_LIMIT);
        let (Ok(mut response), mut start) = (request.send().await, String::new()) else { return false };
        while start.len() < 4096
            && let Ok(Some(chunk)) = response.chunk().await
        {
            start += &String::from_utf8_lossy(&chunk);
            if start.lines().any(|line| line.strip_prefix("event:").map(str::trim) == Some("endpoint")) {
                return true;
            }
        }
        false
    }

    /// A 401 means that nothing was done, so the request may go once more with a fresh token.
    async fn send<T, F>(
        &self,
        extra: Headers,
        send: impl Fn(Arc<str>, Option<String>, Headers) -> F,
    ) -> Outcome<T>
    where
        F: Future<Output = Result<T, StreamableHttpError<reqwest::Error>>>,
    {
        let Inner { url, logins, .. } = &*self.0;
        let mut refused = None;
        loop {
            let token = logins.token(url, refused.as_deref()).await;
            let token =
                token.map_err(|error| StreamableHttpError::Client(Fault::Broken(error.to_string())))?;
            if refused.is_some() && token.is_none() {
                return Err(StreamableHttpError::Client(Fault::Unauthorized));
            }
            let mut headers = self.0.headers.clone();
            headers.retain(|name, _| name != ACCEPT && (token.is_none() || name != AUTHORIZATION));
            headers.extend(extra.clone());
            let sent = send(url.as_str().into(), token.clone(), headers).await;
            match sent.map_err(|error| self.translate(error, token.as_deref())) {
                Err(StreamableHttpError::Client(Fault::Unauthorized))
                    if refused.is_none() && token.is_some() =>
                {
                    refused = token;
                }
                outcome => return outcome,
            }
        }
    }

    fn translate(
        &self,
        error: StreamableHttpError<reqwest::Error>,
        token: Option<&str>,
    ) -> StreamableHttpError<Fault> {
        use StreamableHttpError as Error;
        let mut secrets = self.0.secrets.clone();
        secrets.add(token.unwrap_or_default());
        Error::Client(match error {
            Error::SessionExpired => return Error::SessionExpired,
            Error::ServerDoesNotSupportSse => return Error::ServerDoesNotSupportSse,
            Error::AuthRequired(_) => Fault::Unauthorized,
            Error::InsufficientScope(_) => Fault::Refused(
                "It answered HTTP 403: this login may not do that. Log in with more rights.".into(),
            ),
            Error::Client(error) => match error.status() {
                Some(status) => refusal(&format!("HTTP {status}")),
                None => Fault::Broken(format!(
                    "The connection failed: {}. Check the URL, and that the server is running.",
                    secrets.quote(&web::cause(error))
                )),
            },
            Error::UnexpectedServerResponse(text) if text.starts_with("HTTP ") => {
                refusal(&secrets.quote(&text))
            }
            Error::HttpStatus(error) if error.status == 429 => {
                Fault::Refused("It answered HTTP 429: too many requests. Try again later.".into())
            }
            Error::HttpStatus(error) => Fault::Broken(format!("It answered {error}. Try again later.")),
            Error::ResponseBodyTooLarge { .. } => {
                Fault::Refused(format!("Its answer is over {} MiB. Ask for less.", MESSAGE_BYTES >> 20))
            }
            Error::UnexpectedServerResponse(_) | Error::UnexpectedContentType(_) => {
                Fault::Refused("Its answer is not MCP. Check the URL.".into())
            }
            other => Fault::Broken(secrets.quote(&other.to_string())),
        })
    }
}

/// rmcp gives these statuses only as text: `HTTP 404 Not Found: body`.
fn refusal(text: &str) -> Fault {
    if text.starts_with("HTTP 401") {
        Fault::Unauthorized
    } else if text.starts_with("HTTP 3") {
        Fault::Broken(
            "It redirects elsewhere, where its headers must not go. Configure the final URL.".into(),
        )
    } else {
        Fault::Refused(format!("It answered {}.", text.trim_end_matches([':', ' ', '.'])))
    }
}

impl StreamableHttpClient for Endpoint {
    type Error = Fault;

    async fn post_message(
        &self,
        _: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Outcome<StreamableHttpPostResponse> {
        let post = |url, token, headers| {
            self.0.client.post_message(url, message.clone(), session.clone(), token, headers)
        };
        let response = self.send(headers, post).await?;
        let JsonRpcMessage::Request(request) = &message else { return Ok(response) };
        if matches!(request.request, ClientRequest::InitializeRequest(_))
            && self.0.has_begun.swap(true, Ordering::Relaxed)
        {
            // The session had expired, and the new one may offer other things.
            self.0.signals.changed.notify_one();
        }
        match response {
            // Nothing would pair it with its request. Many servers say so that they lost the session.
            StreamableHttpPostResponse::Json(JsonRpcMessage::Error(error), _)
                if error.id.as_ref() != Some(&request.id) =>
            {
                let text = format!("It answered: {}", self.0.secrets.quote(&error.error.message));
                let fault = if session.is_some() { Fault::Broken(text) } else { Fault::Refused(text) };
                Err(StreamableHttpError::Client(fault))
            }
            response => Ok(response),
        }
    }

    async fn delete_session(
        &self,
        _: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Outcome<()> {
        let delete = |url, token, headers| self.0.client.delete_session(url, session.clone(), token, headers);
        // Only a courtesy, and often to a server that is gone.
        self.send(headers, delete).await.or(Ok(()))
    }

    async fn get_stream(
        &self,
        _: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: Headers,
    ) -> Outcome<BoxStream<'static, Result<sse_stream::Sse, SseError>>> {
        let get = |url, token, headers| {
            self.0.client.get_stream(url, session.clone(), last_event.clone(), token, headers)
        };
        match self.send(headers, get).await {
            Err(StreamableHttpError::Client(fault)) => {
                self.0.signals.doubt.notify_one();
                Err(StreamableHttpError::Client(fault))
            }
            outcome => outcome,
        }
    }
}
