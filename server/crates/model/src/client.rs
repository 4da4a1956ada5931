//! Sends a request over HTTP, streams the answer, and retries what is worth retrying.

use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap};
use reqwest::{Response, Url};
use tokio::time::timeout;

use crate::error::excerpt;
use crate::{Completion, Error, Progress, Request, chat};

const CONNECT_LIMIT: Duration = Duration::from_secs(10);
/// Counted between bytes, never in total: a slow local model may think for minutes.
const IDLE_LIMIT: Duration = Duration::from_secs(300);
const LONGEST_RETRY_WAIT: Duration = Duration::from_secs(120);
const MOST_STREAM_BYTES: usize = 128 << 20;
const MOST_ERROR_BYTES: usize = 64 << 10;

#[derive(Clone, PartialEq, Eq)]
pub struct Endpoint {
    pub base_url: String,
    pub api_key: Option<String>,
    pub retries: u32,
}

/// Keeps its connections, so hold on to it between requests.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    url: Url,
    endpoint: Endpoint,
}

impl Client {
    pub fn new(endpoint: Endpoint) -> Result<Self, Error> {
        let mut url =
            Url::parse(endpoint.base_url.trim()).map_err(|error| Error::Setup(error.to_string()))?;
        url.set_path(&chat::path(url.path()));
        let mut builder = reqwest::Client::builder()
            .connect_timeout(CONNECT_LIMIT)
            // A redirect could carry the conversation to a host that the user never named.
            .redirect(reqwest::redirect::Policy::none())
            .user_agent(concat!("pillion/", env!("CARGO_PKG_VERSION")));
        if url.scheme() == "http" && matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            // A local server needs no proxy, and no time spent on loading the system's roots.
            builder = builder.no_proxy().tls_certs_only([]);
        }
        let http = builder.build().map_err(|error| Error::Setup(root_cause(&error)))?;
        Ok(Self { http, url, endpoint })
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    /// Drop the future to cancel. A request is retried only while none of its answer was shown.
    pub async fn complete(
        &self,
        model: &str,
        request: &Request<'_>,
        on_progress: &mut (dyn FnMut(Progress) + Send),
    ) -> Result<Completion, Error> {
        let mut retried = 0;
        loop {
            let mut shown = false;
            let attempt = self.attempt(chat::body(model, request), |progress| {
                shown |= matches!(progress, Progress::Text(_));
                on_progress(progress);
            });
            let error = match attempt.await {
                Ok(completion) => return Ok(completion),
                Err(error) => error.without(self.endpoint.api_key.as_deref()),
            };
            let wait = match &error {
                Error::Busy { retry_after: Some(wait), .. } => *wait,
                _ => Duration::from_millis(500 << retried.min(4)).mul_f64(0.75 + fastrand::f64() / 2.0),
            };
            if shown || !error.is_temporary() || retried >= self.endpoint.retries || wait > LONGEST_RETRY_WAIT
            {
                return Err(error);
            }
            tracing::warn!(%error, ?wait, "retrying");
            let cause = match error {
                Error::Busy { status, .. } => format!("HTTP {status}"),
                Error::Unreachable { cause, .. } | Error::Cut(cause) => cause,
                other => other.to_string(),
            };
            on_progress(Progress::Retrying { cause, wait });
            tokio::time::sleep(wait).await;
            retried += 1;
        }
    }

    async fn attempt(
        &self,
        body: Vec<u8>,
        mut on_progress: impl FnMut(Progress),
    ) -> Result<Completion, Error> {
        let mut request =
            self.http.post(self.url.clone()).header(CONTENT_TYPE, "application/json").body(body);
        if let Some(key) = &self.endpoint.api_key {
            request = request.bearer_auth(key);
        }
        let mut response = match timeout(IDLE_LIMIT, request.send()).await {
            Ok(Ok(response)) => response,
            Ok(Err(error)) if error.is_builder() => return Err(Error::Setup(root_cause(&error))),
            Ok(Err(error)) => return Err(self.unreachable(root_cause(&error))),
            Err(_) => return Err(self.unreachable(silence())),
        };
        if !response.status().is_success() {
            return Err(refusal(response).await);
        }
        let (mut stream, mut received) = (chat::Stream::default(), 0);
        loop {
            let bytes = match timeout(IDLE_LIMIT, response.chunk()).await {
                Ok(Ok(Some(bytes))) => bytes,
                Ok(Ok(None)) => return stream.finish(&mut on_progress),
                // Some servers drop the connection rather than end the body.
                Ok(Err(_)) if stream.has_ended() => return stream.finish(&mut on_progress),
                Ok(Err(error)) => return Err(Error::Cut(root_cause(&error))),
                Err(_) => return Err(Error::Cut(silence())),
            };
            received += bytes.len();
            if received > MOST_STREAM_BYTES {
                return Err(Error::Malformed(format!("it ran past {} MiB", MOST_STREAM_BYTES >> 20)));
            }
            stream.feed(&bytes, &mut on_progress)?;
            if stream.is_done() {
                // Reading the body to its end is what lets the connection be used again.
                tokio::spawn(timeout(Duration::from_secs(1), async move { response.chunk().await }));
                return stream.finish(&mut on_progress);
            }
        }
    }

    fn unreachable(&self, cause: String) -> Error {
        Error::Unreachable {
            url: format!("{}{}", self.url.origin().ascii_serialization(), self.url.path()),
            cause,
        }
    }
}

async fn refusal(mut response: Response) -> Error {
    if let Some(target) = response.headers().get("location").filter(|_| response.status().is_redirection()) {
        let target = excerpt(&String::from_utf8_lossy(target.as_bytes()));
        return Error::Setup(format!(
            "it redirects to {target}, and redirects are not followed. Change `base_url`"
        ));
    }
    let mut body = Vec::new();
    while body.len() < MOST_ERROR_BYTES
        && let Ok(Ok(Some(bytes))) = timeout(CONNECT_LIMIT, response.chunk()).await
    {
        body.extend_from_slice(&bytes);
    }
    Error::from_response(
        response.status().as_u16(),
        &String::from_utf8_lossy(&body),
        retry_after(response.headers()),
    )
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| headers.get(name)?.to_str().ok().map(str::trim);
    let number = |name| text(name)?.parse::<f64>().ok();
    let until_date = || {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text("retry-after")?).ok()?;
        Some(jiff::Timestamp::now().duration_until(date).as_secs_f64().max(0.0))
    };
    let seconds =
        number("retry-after-ms").map(|ms| ms / 1000.0).or_else(|| number("retry-after")).or_else(until_date);
    Duration::try_from_secs_f64(seconds?).ok()
}

fn silence() -> String {
    format!("nothing arrived for {} seconds", IDLE_LIMIT.as_secs())
}

/// reqwest's own message says only that sending failed.
fn root_cause(mut error: &(dyn std::error::Error + 'static)) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
