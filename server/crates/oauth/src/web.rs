//! The HTTP client for requests that carry credentials. Its errors name only the origin of a URL, since a path
//! or a query may hold a key.

use std::time::Duration;

use reqwest::header::ACCEPT;
use reqwest::redirect::Policy;
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode};
use serde_json::Value;
use url::{Host, Url};

use crate::Error;

const CONNECT_LIMIT: Duration = Duration::from_secs(10);
pub(crate) const REQUEST_LIMIT: Duration = Duration::from_secs(20);
const MOST_REDIRECTS: usize = 5;
const MOST_ANSWER_BYTES: usize = 1 << 20;

pub fn parse(url: &str) -> Result<Url, Error> {
    let url = Url::parse(url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| {
        Error::Failed("Its URL is not valid. Give one that starts with https:// or http://.".into())
    })
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// A client for the origin of `url`. It follows no redirect out of it, which would take the headers along.
pub fn client(url: &Url) -> Result<Client, Error> {
    let origin = url.origin();
    let redirects = Policy::custom(move |attempt| {
        // The other kinds turn a POST into a GET.
        let is_exact =
            matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
        match is_exact && attempt.url().origin() == origin && attempt.previous().len() <= MOST_REDIRECTS {
            true => attempt.follow(),
            false => attempt.stop(),
        }
    });
    let mut builder = Client::builder()
        .connect_timeout(CONNECT_LIMIT)
        .redirect(redirects)
        .referer(false)
        .user_agent(concat!("pillion/", env!("CARGO_PKG_VERSION")));
    if url.scheme() == "http" && is_loopback(url) {
        // A local server needs no proxy and no roots, and a new connection to it costs nothing.
        builder = builder.no_proxy().tls_certs_only([]).pool_max_idle_per_host(0);
    }
    builder.build().map_err(|error| Error::Failed(format!("Cannot set up HTTP: {}.", cause(error))))
}

/// A request with a time limit.
pub fn request(method: Method, url: &Url) -> Result<RequestBuilder, Error> {
    Ok(client(url)?.request(method, url.clone()).timeout(REQUEST_LIMIT))
}

pub async fn send(request: RequestBuilder) -> Result<Response, Error> {
    request.send().await.map_err(|error| unreachable(error.url().map(origin), error))
}

/// An answer that is not JSON, or is too long, reads as null.
pub async fn fetch_json(request: RequestBuilder) -> Result<(StatusCode, Value), Error> {
    let mut response = send(request.header(ACCEPT, "application/json")).await?;
    let mut body = Vec::new();
    while body.len() <= MOST_ANSWER_BYTES {
        match response.chunk().await {
            Ok(Some(chunk)) => body.extend_from_slice(&chunk),
            Ok(None) => break,
            Err(error) => return Err(unreachable(Some(origin(response.url())), error)),
        }
    }
    Ok((response.status(), serde_json::from_slice(&body).unwrap_or_default()))
}

pub(crate) fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

fn unreachable(origin: Option<String>, error: reqwest::Error) -> Error {
    let server = origin.as_deref().unwrap_or("the server");
    Error::Failed(format!("Cannot reach {server}: {}. Check the network and try again.", cause(error)))
}

/// The innermost cause of an error, without the URL.
pub fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| (*error).source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}
