//! The HTTP client that servers and logins share, and its errors in words that hold no URL.

use std::error::Error;
use std::time::Duration;

use reqwest::redirect::Policy;
use reqwest::{Client, StatusCode};
use url::{Host, Url};

const CONNECT_LIMIT: Duration = Duration::from_secs(10);
const MOST_REDIRECTS: usize = 5;

pub(crate) fn parse(url: &str) -> Result<Url, String> {
    let url = Url::parse(url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| "Its URL is not valid. Give one that starts with https:// or http://.".into())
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
pub(crate) fn client(url: &Url) -> Result<Client, String> {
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
    builder.build().map_err(|error| format!("Cannot set up HTTP: {}.", cause(error)))
}

pub fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}
