//! Sends a request over HTTP, streams the answer, and retries what is worth retrying.

use std::net::IpAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{RequestBuilder, Response, Url};
use serde_json::Value;
use tokio::time::timeout;

use crate::dialect::{Quirk, quirks_named_in};
use crate::error::excerpt;
use crate::retry::{self, Echo, FailedTry, Retries, Retry};
use crate::stream::Stream;
use crate::{Completion, Dialect, Endpoint, Error, Progress, Request, Vendor};

const CONNECT_LIMIT: Duration = Duration::from_secs(10);
/// The user hears of a silence this long, and again each time that it has doubled.
const NOTABLE_SILENCE: Duration = Duration::from_secs(30);
const MOST_STREAM_BYTES: usize = 128 << 20;
const MOST_MERGED_BYTES: usize = 64 << 10;
/// A server names one fault at a time.
const MOST_QUIRKS_TRIED: usize = 8;
const MOST_ERROR_BYTES: usize = 64 << 10;
/// A connection that fails sooner was closed before the request was read.
const AT_ONCE: Duration = Duration::from_secs(1);

/// Keeps its connections, so hold on to it between requests.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    /// What the API's own paths follow.
    pub(crate) root: Url,
    endpoint: Endpoint,
    /// Set once the server has answered anything, so that its address is known to be right.
    has_answered: Arc<AtomicBool>,
    /// The variable that names a proxy for this address, if one is set.
    proxy_variable: Option<String>,
}

impl Client {
    pub fn new(endpoint: Endpoint) -> Result<Self, Error> {
        let mut root =
            Url::parse(endpoint.base_url.trim()).map_err(|error| Error::Setup(error.to_string()))?;
        root.set_path(&endpoint.root(root.path()));
        if endpoint.vendor == Some(Vendor::Azure) {
            // The console's addresses name a version of the older API.
            root.set_query(None);
        }
        let host = root.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let is_loopback =
            host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
        let mut builder = reqwest::Client::builder()
            .connect_timeout(CONNECT_LIMIT)
            // A redirect could carry the conversation to a host that the user never named.
            .redirect(reqwest::redirect::Policy::none())
            .user_agent(concat!("pillion/", env!("CARGO_PKG_VERSION")))
            .default_headers(header_map(&endpoint)?);
        let mut proxy_variable = proxy_variable(root.scheme());
        if root.scheme() == "http" && is_loopback {
            proxy_variable = None;
            // A local server needs no proxy, and no time spent on loading the system's roots.
            builder = builder.no_proxy().tls_certs_only([]);
        }
        let http = builder.build().map_err(|error| Error::Setup(root_cause(&error)))?;
        Ok(Self { http, root, endpoint, has_answered: Arc::default(), proxy_variable })
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    /// Drop the future to cancel.
    pub async fn complete(
        &self,
        request: &Request<'_>,
        on_progress: &mut (dyn FnMut(Progress) + Send),
    ) -> Result<Completion, Error> {
        let (mut text, mut reasoning) = (Echo::default(), Echo::default());
        let mut retries = Retries::new(self.endpoint.retries);
        let mut guesses = Vec::new();
        loop {
            let dialect = request.dialect.get().with(guesses.iter().copied());
            let started = Instant::now();
            let mut had_output = false;
            let attempt = self.attempt(request, &dialect, |progress| {
                had_output |=
                    matches!(progress, Progress::Text(_) | Progress::Reasoning(_) | Progress::Calling(_));
                let unheard = match progress {
                    Progress::Text(more) => Progress::Text(text.pass(more)),
                    Progress::Reasoning(more) => Progress::Reasoning(reasoning.pass(more)),
                    other => other,
                };
                match unheard {
                    Progress::Text(new) | Progress::Reasoning(new) if new.is_empty() => {}
                    progress => on_progress(progress),
                }
            });
            let error = match attempt.await {
                Ok(completion) => {
                    request.dialect.confirm(&guesses);
                    guesses
                        .iter()
                        .filter_map(|quirk| quirk.drawback())
                        .map(Progress::Adapted)
                        .for_each(on_progress);
                    return Ok(completion);
                }
                Err(error) => self.without_secrets(error),
            };
            text.start_again();
            reasoning.start_again();
            if let Some(quirk) =
                self.cure_for(&error, request, &dialect).filter(|_| guesses.len() < MOST_QUIRKS_TRIED)
            {
                tracing::info!(%error, ?quirk, "sending the request in another form");
                guesses.push(quirk);
                continue;
            }
            let is_server_known = self.has_answered.load(Ordering::Relaxed);
            let failed = FailedTry { took: started.elapsed(), is_server_known, had_output };
            let Some(Retry { wait, next, tries }) = retries.after(&error, failed) else { return Err(error) };
            tracing::warn!(%error, ?wait, "retrying");
            let cause = match error {
                Error::Busy { status: 429, .. } => "HTTP 429, a rate limit".to_owned(),
                Error::Busy { status, .. } => format!("HTTP {status}"),
                Error::Unreachable { cause, .. } | Error::Cut(cause) => cause,
                other => other.to_string(),
            };
            on_progress(Progress::Retrying { cause, wait, next, tries });
            tokio::time::sleep(wait).await;
        }
    }

    /// A quirk that the error names, and that would change the request.
    fn cure_for(&self, error: &Error, request: &Request<'_>, dialect: &Dialect) -> Option<Quirk> {
        let mut quirks = quirks_named_in(error.refusal()?);
        if request.may_retell && matches!(error, Error::Refused { .. }) {
            quirks.push(Quirk::RetoldUpTo(request.messages.len()));
        }
        let body_with = |quirk: Option<Quirk>| self.endpoint.encode(request, &dialect.clone().with(quirk));
        let refused = (!quirks.is_empty()).then(|| body_with(None))?;
        quirks.into_iter().find(|quirk| body_with(Some(*quirk)) != refused)
    }

    async fn attempt(
        &self,
        request: &Request<'_>,
        dialect: &Dialect,
        mut on_progress: impl FnMut(Progress),
    ) -> Result<Completion, Error> {
        let post = {
            let (path, body) = self.endpoint.encode(request, dialect);
            self.post(&path, &body)
        };
        let has_images = request.messages.iter().any(|message| !message.images().is_empty());
        let sent = self.unless_silent(self.send(post, has_images), &mut on_progress).await;
        let mut response = sent??;
        on_progress(Progress::Begun);
        let (mut stream, mut received, mut end) = (Stream::new(self.endpoint.api), 0, None);
        loop {
            let next = match end.take() {
                Some(end) => Ok(Result::map(end, |()| None)),
                None => self.unless_silent(response.chunk(), &mut on_progress).await,
            };
            let mut bytes = match next {
                Ok(Ok(Some(bytes))) => bytes.to_vec(),
                Ok(Ok(None)) => return stream.finish(&mut on_progress),
                // Some servers drop the connection, or keep it, rather than end the body.
                _ if stream.has_ended() => return stream.finish(&mut on_progress),
                Ok(Err(error)) => return Err(Error::Cut(root_cause(&error))),
                Err(silence) => return Err(silence),
            };
            end = add_what_waits(&mut response, &mut bytes).await;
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

    pub(crate) async fn unless_silent<T>(
        &self,
        work: impl Future<Output = T>,
        on_progress: &mut impl FnMut(Progress),
    ) -> Result<T, Error> {
        let (mut work, mut waited, limit) = (pin!(work), Duration::ZERO, self.endpoint.idle_limit);
        loop {
            let until = (waited * 2).max(NOTABLE_SILENCE).min(limit);
            match timeout(until - waited, &mut work).await {
                Ok(outcome) => return Ok(outcome),
                Err(_) if until == limit => {
                    let seconds = limit.as_secs_f64();
                    return Err(Error::Cut(format!(
                        "nothing arrived for {seconds} s, the provider's `idle_timeout_ms`"
                    )));
                }
                Err(_) => on_progress(Progress::Waiting(until)),
            }
            waited = until;
        }
    }

    /// `path` follows the root, and may hold a query. One that starts with `/..` leaves the root.
    fn url(&self, path: &str) -> Url {
        let (mut url, (path, query)) = (self.root.clone(), path.split_once('?').unwrap_or((path, "")));
        url.set_path(&format!("{}{path}", self.root.path()));
        let queries: Vec<_> =
            self.root.query().into_iter().chain([query]).filter(|q| !q.is_empty()).collect();
        url.set_query(Some(queries.join("&")).filter(|query| !query.is_empty()).as_deref());
        url
    }

    pub(crate) fn get(&self, path: &str) -> RequestBuilder {
        self.http.get(self.url(path))
    }

    pub(crate) fn post(&self, path: &str, body: &Value) -> RequestBuilder {
        let body = serde_json::to_vec(body).expect("a JSON value always serializes");
        self.http.post(self.url(path)).header(CONTENT_TYPE, "application/json").body(body)
    }

    /// Returns a successful response.
    pub(crate) async fn send(&self, request: RequestBuilder, has_images: bool) -> Result<Response, Error> {
        // A server may close a kept connection just as it is used again, as llama.cpp does. That is no news.
        let started = Instant::now();
        let sent = match (request.try_clone(), request.send().await) {
            (Some(again), Err(error)) if !error.is_connect() && started.elapsed() < AT_ONCE => {
                again.send().await
            }
            (_, sent) => sent,
        };
        let mut response = sent.map_err(|error| self.unreachable(root_cause(&error)))?;
        self.has_answered.store(true, Ordering::Relaxed);
        let (status, headers) = (response.status(), response.headers().clone());
        if status.is_success() {
            return Ok(response);
        } else if let Some(target) = headers.get("location").filter(|_| status.is_redirection()) {
            let target = excerpt(&String::from_utf8_lossy(target.as_bytes()));
            return Err(Error::Setup(format!(
                "it redirects to {target}, and redirects are not followed. Change `base_url`"
            )));
        }
        let body = read_some(&mut response, MOST_ERROR_BYTES).await;
        let retry_after = retry::asked_for(&headers);
        let error =
            Error::from_response(status.as_u16(), &String::from_utf8_lossy(&body), retry_after, has_images);
        Err(match (error, headers.get("x-should-retry").map(HeaderValue::as_bytes)) {
            (Error::Busy { status, message, .. }, Some(b"false")) => Error::Refused { status, message },
            (Error::Refused { status, message }, Some(b"true")) => {
                Error::Busy { status, message, retry_after }
            }
            (error, _) => error,
        })
    }

    /// One try of a request whose answer is a single JSON value.
    pub(crate) async fn json(&self, request: RequestBuilder) -> Result<Value, Error> {
        let mut response = self.send(request, false).await.map_err(|error| self.without_secrets(error))?;
        let body = read_some(&mut response, MOST_STREAM_BYTES).await;
        serde_json::from_slice(&body)
            .map_err(|_| self.without_secrets(Error::Malformed(excerpt(&String::from_utf8_lossy(&body)))))
    }

    pub(crate) fn unreachable(&self, mut cause: String) -> Error {
        let url = format!("{}{}", self.root.origin().ascii_serialization(), self.root.path());
        if cause.contains("invalid peer certificate") {
            return Error::Certificate { url, cause };
        } else if cause.contains("InvalidContentType") {
            cause = "it does not speak TLS, so try http://".to_owned();
        } else if let Some(variable) = &self.proxy_variable {
            cause += &format!(", with the proxy that {variable} names");
        }
        Error::Unreachable { url, cause }
    }

    fn without_secrets(&self, error: Error) -> Error {
        let secrets =
            self.endpoint.api_key.iter().chain(self.endpoint.headers.iter().map(|(_, value)| value));
        error.without(secrets)
    }
}

/// Adds the chunks that have arrived already, and waits for none. Returns how the body ended, if it did.
async fn add_what_waits(response: &mut Response, bytes: &mut Vec<u8>) -> Option<reqwest::Result<()>> {
    while bytes.len() < MOST_MERGED_BYTES {
        // The connection's own task hands them over one at a time, so it must get a turn.
        tokio::select! {
            biased;
            chunk = response.chunk() => match chunk {
                Ok(Some(more)) => bytes.extend_from_slice(&more),
                end => return Some(end.map(drop)),
            },
            () = tokio::task::yield_now() => break,
        }
    }
    None
}

fn proxy_variable(scheme: &str) -> Option<String> {
    let names = [format!("{scheme}_proxy"), "all_proxy".to_owned()];
    let mut names = names.into_iter().flat_map(|name| [name.to_uppercase(), name]);
    names.find(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
}

fn header_map(endpoint: &Endpoint) -> Result<HeaderMap, Error> {
    let mut headers = HeaderMap::new();
    for (name, value) in endpoint.all_headers() {
        let bad = |part| {
            Error::Setup(format!("the {part} of the header `{name}` holds a character that HTTP forbids"))
        };
        let mut value = HeaderValue::from_str(&value).map_err(|_| bad("value"))?;
        value.set_sensitive(true);
        headers.insert(HeaderName::from_bytes(name.as_bytes()).map_err(|_| bad("name"))?, value);
    }
    Ok(headers)
}

async fn read_some(response: &mut Response, most: usize) -> Vec<u8> {
    let mut body = Vec::new();
    while body.len() < most
        && let Ok(Ok(Some(bytes))) = timeout(CONNECT_LIMIT, response.chunk()).await
    {
        body.extend_from_slice(&bytes);
    }
    body
}

/// reqwest's own message says only that sending failed.
pub(crate) fn root_cause(mut error: &(dyn std::error::Error + 'static)) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
