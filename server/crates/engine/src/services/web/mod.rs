//! Requests to the web, one hop at a time, so that the gate can judge each new host, and the post to the user's webhook.

pub(crate) mod address;
mod error;
mod page;

use std::net::SocketAddr;
use std::time::Duration;

pub(crate) use pillion_oauth::web::is_loopback;
use pillion_text::one_line;
use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use url::Url;

pub(crate) use self::error::WebError;

const TIME_LIMIT: Duration = Duration::from_secs(30);
const MOST_BYTES: usize = 5 << 20;
const PROXY_VARIABLES: [&str; 6] =
    ["https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"];

pub(crate) enum Got {
    Text(String),
    Image(Vec<u8>),
    Redirect(Url),
    /// The name leads to a private address, and nothing was sent there.
    Private,
}

pub(crate) fn parse(url: &str) -> Result<Url, WebError> {
    let whole = if url.contains("://") { url.trim().to_owned() } else { format!("https://{}", url.trim()) };
    let mut url = Url::parse(&whole)?;
    if !["http", "https"].contains(&url.scheme()) || url.host().is_none() {
        return Err(WebError::OtherScheme);
    } else if !url.username().is_empty() || url.password().is_some() {
        return Err(WebError::Credentials);
    }
    url.set_fragment(None);
    Ok(url)
}

/// Makes one request, and follows no redirect.
pub(crate) async fn get(url: &Url, may_be_private: bool) -> Result<Got, WebError> {
    tokio::time::timeout(TIME_LIMIT, request(url, may_be_private))
        .await
        .map_err(|_| WebError::TimedOut(TIME_LIMIT))?
}

async fn request(url: &Url, may_be_private: bool) -> Result<Got, WebError> {
    let mut client = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .user_agent(concat!("pillion/", env!("CARGO_PKG_VERSION")));
    if let Some(name) = url.domain() {
        // The request goes to the very addresses that were judged, whatever the name means by then.
        match tokio::net::lookup_host((name, 0)).await.map(Vec::<SocketAddr>::from_iter) {
            Ok(found) if !may_be_private && found.iter().any(|one| address::is_private(one.ip())) => {
                return Ok(Got::Private);
            }
            Ok(found) => client = client.resolve_to_addrs(name, &found),
            // Behind some proxies only they can look a name up.
            Err(_) if PROXY_VARIABLES.iter().any(|name| std::env::var_os(name).is_some()) => {
                client = client.resolve_to_addrs(name, &[]);
            }
            Err(error) => return Err(error.into()),
        }
    }
    if is_loopback(url) {
        client = client.no_proxy();
    }
    let accepted = "text/markdown, text/html;q=0.9, */*;q=0.8";
    let sent = client.build()?.get(url.clone()).header(ACCEPT, accepted).send();
    let mut response = sent.await?;
    let header = |name| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
    let status = response.status();
    let kind = header(CONTENT_TYPE).unwrap_or_default().to_lowercase();
    if let Some(location) = header(LOCATION).filter(|_| status.is_redirection()) {
        let bad_redirect = |cause| WebError::BadRedirect { location: location.clone(), cause };
        let next = url.join(&location).map_err(|error| bad_redirect(error.into()))?;
        return parse(next.as_str()).map(Got::Redirect).map_err(|error| bad_redirect(error.into()));
    }
    let mut bytes = Vec::new();
    while bytes.len() <= MOST_BYTES
        && let Some(chunk) = response.chunk().await?
    {
        bytes.extend(chunk);
    }
    let is_cut = bytes.len() > MOST_BYTES;
    if kind.starts_with("image/") && !kind.contains("svg") && status.is_success() && !is_cut {
        return Ok(Got::Image(bytes));
    }
    let text = text(bytes, &kind).await;
    match text {
        _ if !status.is_success() => {
            Err(WebError::Status { status, text: Some(one_line(&text.unwrap_or_default(), 300)) })
        }
        Ok(text) if is_cut => {
            Ok(Got::Text(format!("{text}\n[Only the first {} MiB were read.]", MOST_BYTES >> 20)))
        }
        text => text.map(Got::Text),
    }
}

/// Posts JSON to an address of the user's own. An error does not name the address, since a webhook's is its secret.
pub(crate) async fn post(url: &str, json: String) -> Result<(), WebError> {
    let url = Url::parse(url.trim())?;
    let client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    let client = if is_loopback(&url) { client.no_proxy() } else { client };
    let request = client.build()?.post(url).header(CONTENT_TYPE, "application/json").body(json);
    let status = request.send().await?.status();
    status.is_success().then_some(()).ok_or(WebError::Status { status, text: None })
}

/// Decodes a body of the content type `kind`, and turns HTML into Markdown.
async fn text(mut bytes: Vec<u8>, kind: &str) -> Result<String, WebError> {
    if bytes.len() > MOST_BYTES {
        // Half a character would make it pass for another encoding.
        bytes.truncate(bytes[..MOST_BYTES].iter().rposition(u8::is_ascii).unwrap_or(0));
    }
    let stated =
        (kind.contains("utf-8") && !bytes.contains(&0)).then(|| String::from_utf8_lossy(&bytes).into_owned());
    let decoded = stated.or_else(|| pillion_workspace::decode(&bytes).ok()).filter(|_| !kind.contains("pdf"));
    let text = decoded.ok_or_else(|| WebError::NotText { content_type: kind.to_owned() })?;
    let is_html = kind.contains("html") || kind.is_empty() && text.trim_start().starts_with('<');
    if is_html { page::markdown(text).await } else { Ok(text) }
}
