//! The HTTP connection to one provider, whatever its wire format.

use std::net::IpAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{RequestBuilder, Response, Url};
use serde_json::Value;
use tokio::time::timeout;

use crate::error::excerpt;
use crate::{Error, Progress, retry_after};

const CONNECT_LIMIT: Duration = Duration::from_secs(10);
/// The user hears of a silence this long, and again each time that it has doubled.
const NOTABLE_SILENCE: Duration = Duration::from_secs(30);
pub(crate) const MOST_BODY_BYTES: usize = 128 << 20;
const MOST_ERROR_BYTES: usize = 64 << 10;
/// A connection that fails sooner was closed before the request was read.
const AT_ONCE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(crate) struct Http {
    client: reqwest::Client,
    /// The address that the API's own paths follow.
    root: Url,
    /// The key and the values of the user's headers, which no error may quote.
    secrets: Vec<String>,
    idle_limit: Duration,
    /// Set once the server has answered anything, so that its address is known to be right.
    has_answered: Arc<AtomicBool>,
    /// The variable that names a proxy for this address, if one is set.
    proxy_variable: Option<String>,
}

impl Http {
    pub fn new(
        root: Url,
        headers: Vec<(String, String)>,
        secrets: Vec<String>,
        idle_limit: Duration,
    ) -> Result<Self, Error> {
        let host = root.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let is_loopback =
            host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
        let mut builder = reqwest::Client::builder()
            .connect_timeout(CONNECT_LIMIT)
            // A redirect could carry the conversation to a host that the user never named.
            .redirect(reqwest::redirect::Policy::none())
            .user_agent(concat!("pillion/", env!("CARGO_PKG_VERSION")))
            .default_headers(header_map(headers)?);
        let mut proxy_variable = proxy_variable(root.scheme());
        if root.scheme() == "http" && is_loopback {
            proxy_variable = None;
            // A local server needs no proxy, and no time spent on loading the system's roots.
            builder = builder.no_proxy().tls_certs_only([]);
        }
        let client = builder.build().map_err(|error| Error::Setup(root_cause(&error)))?;
        Ok(Self { client, root, secrets, idle_limit, has_answered: Arc::default(), proxy_variable })
    }

    pub fn has_answered(&self) -> bool {
        self.has_answered.load(Ordering::Relaxed)
    }

    /// Waits for `work`, and reports long silences. Fails once the silence reaches the idle limit.
    pub async fn unless_silent<T>(
        &self,
        work: impl Future<Output = T>,
        on_progress: &mut impl FnMut(Progress),
    ) -> Result<T, Error> {
        let mut work = pin!(work);
        let mut waited = Duration::ZERO;
        let limit = self.idle_limit;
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
        let mut url = self.root.clone();
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        url.set_path(&format!("{}{path}", self.root.path()));
        let queries: Vec<_> =
            self.root.query().into_iter().chain([query]).filter(|q| !q.is_empty()).collect();
        url.set_query(Some(queries.join("&")).filter(|query| !query.is_empty()).as_deref());
        url
    }

    pub fn get(&self, path: &str) -> RequestBuilder {
        self.client.get(self.url(path))
    }

    pub fn post(&self, path: &str, body: &Value) -> RequestBuilder {
        let body = serde_json::to_vec(body).expect("a JSON value always serializes");
        self.client.post(self.url(path)).header(CONTENT_TYPE, "application/json").body(body)
    }

    /// Returns a successful response.
    pub async fn send(&self, request: RequestBuilder, has_images: bool) -> Result<Response, Error> {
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
        let status = response.status();
        let headers = response.headers().clone();
        if status.is_success() {
            return Ok(response);
        } else if let Some(target) = headers.get("location").filter(|_| status.is_redirection()) {
            let target = excerpt(&String::from_utf8_lossy(target.as_bytes()));
            return Err(Error::Setup(format!(
                "it redirects to {target}, and redirects are not followed. Change `base_url`"
            )));
        }
        let body = read_some(&mut response, MOST_ERROR_BYTES).await;
        let retry_after = retry_after::asked_in_headers(&headers);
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
    pub async fn json(&self, request: RequestBuilder) -> Result<Value, Error> {
        let mut response = self.send(request, false).await.map_err(|error| self.without_secrets(error))?;
        let body = read_some(&mut response, MOST_BODY_BYTES).await;
        serde_json::from_slice(&body)
            .map_err(|_| self.without_secrets(Error::Malformed(excerpt(&String::from_utf8_lossy(&body)))))
    }

    pub fn unreachable(&self, mut cause: String) -> Error {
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

    pub fn without_secrets(&self, error: Error) -> Error {
        error.without(self.secrets.iter())
    }
}

fn proxy_variable(scheme: &str) -> Option<String> {
    let names = [format!("{scheme}_proxy"), "all_proxy".to_owned()];
    let mut names = names.into_iter().flat_map(|name| [name.to_uppercase(), name]);
    names.find(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
}

fn header_map(pairs: Vec<(String, String)>) -> Result<HeaderMap, Error> {
    let mut headers = HeaderMap::new();
    for (name, value) in pairs {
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
