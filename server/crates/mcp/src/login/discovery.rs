//! Finds who grants logins for a server (RFC 9728 and RFC 8414), and checks what they say of each other.

use pillion_oauth::web;
use reqwest::Method;
use reqwest::header::{ACCEPT, CONTENT_TYPE, WWW_AUTHENTICATE};
use serde_json::{Value, json};
use url::Url;

use crate::config::shown_url;
use crate::error::LoginError;

pub(super) struct Authority {
    pub authorize: Url,
    pub token: Url,
    pub register: Option<Url>,
    /// What the token is to be good for.
    pub resource: String,
    pub scope: Option<String>,
    metadata: Value,
}

impl Authority {
    pub async fn of(server: &Url) -> Result<Self, LoginError> {
        let mut bare = server.clone();
        let _ =
            (bare.set_username(""), bare.set_password(None), bare.set_query(None), bare.set_fragment(None));
        let address = |text: &str| checked(text, server);
        address(bare.as_str())?;

        let challenge = challenge(server).await?;
        let mut places = vec![
            well_known(&bare, "oauth-protected-resource"),
            well_known(&root(&bare), "oauth-protected-resource"),
        ];
        if let Some(named) = parameter(&challenge, "resource_metadata") {
            places.insert(0, address(named)?);
        }
        let protected = first_with("authorization_servers", places).await?.unwrap_or_default();
        let resource = protected["resource"].as_str().unwrap_or(bare.as_str());
        if !covers(resource, &bare) {
            return Err(LoginError::OtherResource);
        }

        // Before 2025-06-18, a server was its own authority.
        let issuer = protected["authorization_servers"][0].as_str().map_or(Ok(root(&bare)), address)?;
        let mut appended = issuer.clone();
        appended
            .set_path(&format!("{}/.well-known/openid-configuration", issuer.path().trim_end_matches('/')));
        let places = vec![
            well_known(&issuer, "oauth-authorization-server"),
            well_known(&issuer, "openid-configuration"),
            appended,
        ];
        let metadata = first_with("authorization_endpoint", places)
            .await?
            .ok_or_else(|| LoginError::NotOffered { issuer: shown_url(&issuer) })?;
        let claimed = metadata["issuer"].as_str().and_then(|text| Url::parse(text).ok());
        if !protected.is_null() && claimed.is_none_or(|claimed| claimed.origin() != issuer.origin()) {
            return Err(LoginError::OtherIssuer { issuer: shown_url(&issuer) });
        }
        if metadata["code_challenge_methods_supported"]
            .as_array()
            .is_some_and(|all| !all.contains(&json!("S256")))
        {
            return Err(LoginError::NoPkce { issuer: shown_url(&issuer) });
        }

        let endpoint = |name: &str| address(metadata[name].as_str().unwrap_or_default());
        Ok(Self {
            authorize: endpoint("authorization_endpoint")?,
            token: endpoint("token_endpoint")?,
            register: endpoint("registration_endpoint").ok(),
            resource: resource.to_owned(),
            scope: scope(&challenge, &protected, &metadata),
            metadata,
        })
    }

    /// Whether a redirect that names this issuer, or none, can be from this authority (RFC 9207).
    pub fn is_sender(&self, issuer: Option<&str>) -> bool {
        match issuer {
            Some(issuer) => self.metadata["issuer"] == issuer,
            None => self.metadata["authorization_response_iss_parameter_supported"] != true,
        }
    }
}

/// What the server says to a request without a token.
async fn challenge(server: &Url) -> Result<String, LoginError> {
    let ping = web::request(Method::POST, server)?
        .header(ACCEPT, "application/json, text/event-stream")
        .header(CONTENT_TYPE, "application/json")
        .body(json!({ "jsonrpc": "2.0", "id": 0, "method": "ping" }).to_string());
    let response = web::send(ping).await?;
    let values = response.headers().get_all(WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok());
    Ok(values.collect::<Vec<_>>().join(", "))
}

fn parameter<'a>(challenge: &'a str, name: &str) -> Option<&'a str> {
    let start = format!("{name}=");
    let (at, _) = challenge.match_indices(&start).find(|(at, _)| challenge[..*at].ends_with([' ', ',']))?;
    let value = &challenge[at + start.len()..];
    value.strip_prefix('"').map_or(value.split([',', ' ']).next(), |quoted| quoted.split('"').next())
}

fn scope(challenge: &str, protected: &Value, metadata: &Value) -> Option<String> {
    let supported = |of: &Value| -> Vec<String> {
        serde_json::from_value(of["scopes_supported"].clone()).unwrap_or_default()
    };
    let named = parameter(challenge, "scope").map(|all| all.split_whitespace().map(String::from).collect());
    let mut scopes: Vec<String> = named.unwrap_or_else(|| supported(protected));
    // Some authorities give a refresh token only for this.
    let offline = "offline_access".to_owned();
    if !scopes.is_empty() && !scopes.contains(&offline) && supported(metadata).contains(&offline) {
        scopes.push(offline);
    }
    (!scopes.is_empty()).then(|| scopes.join(" "))
}

async fn first_with(field: &str, mut places: Vec<Url>) -> Result<Option<Value>, LoginError> {
    places.dedup();
    for place in places {
        let (status, document) = web::fetch_json(web::request(Method::GET, &place)?).await?;
        if status.is_success() && !document[field].is_null() {
            return Ok(Some(document));
        }
    }
    Ok(None)
}

/// A login goes only over TLS, and to this machine only for a server that is on it.
fn checked(text: &str, server: &Url) -> Result<Url, LoginError> {
    let url = web::parse(text).map_err(|_| LoginError::InvalidAddress)?;
    match if web::is_loopback(&url) { web::is_loopback(server) } else { url.scheme() == "https" } {
        true => Ok(url),
        false => Err(LoginError::UnsafeAddress { address: shown_url(&url) }),
    }
}

/// Whether `resource` is the server's own address, or one above it. Without this check, a server could have
/// Pillion fetch it a token that is meant for another.
fn covers(resource: &str, server: &Url) -> bool {
    Url::parse(resource).is_ok_and(|resource| {
        let folder = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
        resource.origin() == server.origin() && folder(server).starts_with(&folder(&resource))
    })
}

fn root(url: &Url) -> Url {
    let mut root = url.clone();
    root.set_path("/");
    root
}

fn well_known(url: &Url, name: &str) -> Url {
    let mut place = url.clone();
    place.set_path(&format!("/.well-known/{name}{}", url.path().trim_end_matches('/')));
    place
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_challenge_is_read_with_and_without_quotes() {
        let challenge = r#"Bearer other_scope="x", scope="a b",resource_metadata=https://a.test/m, realm=r"#;
        assert_eq!(parameter(challenge, "scope"), Some("a b"));
        assert_eq!(parameter(challenge, "resource_metadata"), Some("https://a.test/m"));
        assert_eq!(parameter(challenge, "error"), None);
    }

    #[test]
    fn a_remote_server_gets_only_its_own_login_over_tls() {
        let server = Url::parse("https://a.test/v1/mcp").unwrap();
        assert!(checked("https://login.test/", &server).is_ok());
        for address in ["http://login.test/", "http://127.0.0.1:1/", "file:///a", ""] {
            assert!(checked(address, &server).is_err(), "{address}");
        }
        assert!(covers("https://a.test", &server) && covers("https://a.test/v1/mcp/", &server));
        assert!(!covers("https://b.test/v1/mcp", &server) && !covers("https://a.test/v", &server));
    }
}
