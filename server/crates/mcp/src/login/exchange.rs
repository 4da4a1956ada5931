//! Requests to an authority: registering, redeeming a code, and refreshing a token.

use std::time::{Duration, SystemTime};

use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Method, RequestBuilder, StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;
use url::form_urlencoded::{self, byte_serialize};

use super::discovery::Authority;
use crate::config::shown_url;
use crate::secrets::Secrets;
use crate::web;

pub(super) const REQUEST_LIMIT: Duration = Duration::from_secs(20);
const ANSWER_BYTES: usize = 1 << 20;
/// A token is renewed this many seconds before it expires, or at half of a shorter life.
const MARGIN: u64 = 60;

/// Pillion, as one authority knows it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Client {
    pub id: String,
    secret: Option<String>,
    is_secret_in_body: bool,
    token_endpoint: String,
    resource: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Tokens {
    pub access: String,
    pub refresh: Option<String>,
    /// In seconds since 1970.
    renew_at: Option<u64>,
}

impl Tokens {
    pub fn is_due(&self) -> bool {
        self.renew_at.is_some_and(|time| time <= now())
    }
}

pub(super) enum Denial {
    /// Trying again will not help.
    Final(String),
    Passing(String),
}

impl Client {
    pub async fn new(authority: &Authority, id: Option<&str>, redirect: &str) -> Result<Self, String> {
        let registered = match id {
            Some(id) => json!({ "client_id": id }),
            None => register(authority, redirect).await?,
        };
        Ok(Self {
            id: registered["client_id"].as_str().unwrap_or_default().to_owned(),
            secret: text(&registered, "client_secret")
                .filter(|_| registered["token_endpoint_auth_method"] != "none"),
            is_secret_in_body: registered["token_endpoint_auth_method"] == "client_secret_post",
            token_endpoint: authority.token.to_string(),
            resource: authority.resource.clone(),
        })
    }

    pub async fn redeem(&self, code: &str, verifier: &str, redirect: &str) -> Result<Tokens, String> {
        let fields = [("code", code), ("code_verifier", verifier), ("redirect_uri", redirect)];
        let granted = self.grant("authorization_code", &fields).await;
        granted.map_err(|(Denial::Final(cause) | Denial::Passing(cause))| cause)
    }

    pub async fn refresh(&self, token: &str) -> Result<Tokens, Denial> {
        let mut tokens = self.grant("refresh_token", &[("refresh_token", token)]).await?;
        tokens.refresh.get_or_insert_with(|| token.to_owned());
        Ok(tokens)
    }

    async fn grant(&self, kind: &str, fields: &[(&str, &str)]) -> Result<Tokens, Denial> {
        let url = web::parse(&self.token_endpoint).map_err(Denial::Final)?;
        let mut post = request(Method::POST, &url).map_err(Denial::Passing)?;
        let mut all = vec![("grant_type", kind), ("client_id", &self.id), ("resource", &self.resource)];
        let encoded = |text: &str| byte_serialize(text.as_bytes()).collect::<String>();
        match &self.secret {
            Some(secret) if self.is_secret_in_body => all.push(("client_secret", secret)),
            Some(secret) => post = post.basic_auth(encoded(&self.id), Some(encoded(secret))),
            None => {}
        }
        let body =
            form_urlencoded::Serializer::new(String::new()).extend_pairs(all).extend_pairs(fields).finish();
        let post = post.header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(body);
        let (status, answer) = fetch(post, &url).await.map_err(Denial::Passing)?;
        if let Some(access) = text(&answer, "access_token").filter(|_| status.is_success()) {
            let life = answer["expires_in"].as_u64().or_else(|| answer["expires_in"].as_str()?.parse().ok());
            let renew_at = life.map(|life| now().saturating_add(life - MARGIN.min(life / 2)));
            return Ok(Tokens { access, refresh: text(&answer, "refresh_token"), renew_at });
        }
        let sent: Vec<_> = fields.iter().map(|(_, value)| *value).chain(self.secret.as_deref()).collect();
        let cause = format!("{} gave no token: {}.", shown_url(&url), quote(&reason(status, &answer), &sent));
        match matches!(status.as_u16(), 400 | 401 | 403) || status.is_success() && answer["error"].is_string()
        {
            true => Err(Denial::Final(cause + " Log in again.")),
            false => Err(Denial::Passing(cause + " Try again later.")),
        }
    }
}

async fn register(authority: &Authority, redirect: &str) -> Result<Value, String> {
    const ADVICE: &str = "Register an app with the service, and give its client id.";
    let url =
        authority.register.as_ref().ok_or(format!("The server lets no client register itself. {ADVICE}"))?;
    let wish = json!({
        "client_name": "Pillion",
        "application_type": "native",
        "redirect_uris": [redirect],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
    });
    let post = request(Method::POST, url)?.header(CONTENT_TYPE, "application/json").body(wish.to_string());
    match fetch(post, url).await? {
        (status, answer) if status.is_success() && answer["client_id"].is_string() => Ok(answer),
        (status, answer) => Err(format!(
            "The server did not register Pillion: {}. {ADVICE}",
            quote(&reason(status, &answer), &[])
        )),
    }
}

pub(super) fn request(method: Method, url: &Url) -> Result<RequestBuilder, String> {
    Ok(web::client(url)?.request(method, url.clone()).timeout(REQUEST_LIMIT))
}

/// An answer that is not JSON, or is too long, reads as null.
pub(super) async fn fetch(request: RequestBuilder, url: &Url) -> Result<(StatusCode, Value), String> {
    let sent = request.header(ACCEPT, "application/json").send().await;
    let (mut response, mut body) = (sent.map_err(|error| unreachable(url, error))?, Vec::new());
    while body.len() <= ANSWER_BYTES
        && let Some(chunk) = response.chunk().await.map_err(|error| unreachable(url, error))?
    {
        body.extend_from_slice(&chunk);
    }
    Ok((response.status(), serde_json::from_slice(&body).unwrap_or_default()))
}

pub(super) fn unreachable(url: &Url, error: reqwest::Error) -> String {
    format!("Cannot reach {}: {}. Check the network and try again.", shown_url(url), web::cause(error))
}

pub(super) fn quote(text: &str, sent: &[&str]) -> String {
    let mut secrets = Secrets::default();
    sent.iter().for_each(|value| secrets.add(value));
    secrets.quote(text.trim_end_matches('.'))
}

fn reason(status: StatusCode, answer: &Value) -> String {
    text(answer, "error_description").or(text(answer, "error")).unwrap_or(format!("HTTP {status}"))
}

fn text(answer: &Value, field: &str) -> Option<String> {
    answer[field].as_str().filter(|text| !text.is_empty()).map(String::from)
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs())
}
