//! An authority that agrees to every login at once. It checks PKCE, and each refresh token is good once.

use std::collections::{HashMap, HashSet};
use std::io;
use std::net::TcpStream;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::json;
use sha2::{Digest, Sha256};
use url::Url;

use crate::Shared;
use crate::http::{self, Request};

type Fields = HashMap<String, String>;

#[derive(Default)]
pub(crate) struct Grants {
    pub access: HashSet<String>,
    pub refresh: HashSet<String>,
    /// Each with the query that it was given for.
    codes: HashMap<String, Fields>,
}

impl Grants {
    pub fn admits(&self, request: &Request) -> bool {
        request
            .header("authorization")
            .strip_prefix("Bearer ")
            .is_some_and(|token| self.access.contains(token))
    }

    fn redeem(&mut self, form: &Fields) -> Option<bool> {
        if form.get("grant_type")? == "refresh_token" {
            return Some(self.refresh.remove(form.get("refresh_token")?));
        }
        let query = self.codes.remove(form.get("code")?)?;
        let challenge = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(form.get("code_verifier")?));
        let is_same =
            ["client_id", "redirect_uri", "resource"].iter().all(|key| query.get(*key) == form.get(*key));
        Some(is_same && *query.get("code_challenge")? == challenge)
    }
}

pub(crate) fn challenge(origin: &str) -> String {
    format!(r#"Bearer resource_metadata="{origin}/about", scope="notes""#)
}

pub(crate) fn serve(shared: &Shared, stream: &TcpStream, request: &Request) -> io::Result<()> {
    let (origin, mut state) = (&shared.origin, shared.state.lock());
    let (issuer, resource) = (format!("{origin}/login"), format!("{origin}/mcp"));
    let body = match request.path.as_str() {
        _ if !state.options.oauth => return http::head(stream, 404, &[]),
        "/about" => json!({ "resource": resource, "authorization_servers": [issuer] }),
        "/.well-known/oauth-authorization-server/login" => json!({
            "issuer": issuer,
            "authorization_endpoint": format!("{origin}/authorize"),
            "token_endpoint": format!("{origin}/token"),
            "registration_endpoint": format!("{origin}/register"),
            "code_challenge_methods_supported": ["S256"],
        }),
        "/register" => json!({ "client_id": state.fresh("client") }),
        "/authorize" => {
            let code = state.fresh("code");
            state.grants.codes.insert(code.clone(), request.query.clone());
            let query = [("code", &code), ("state", &request.query["state"]), ("iss", &issuer)];
            let back = Url::parse_with_params(&request.query["redirect_uri"], query).unwrap();
            return http::head(stream, 302, &[("Location", back.as_str())]);
        }
        "/token" => {
            let form = http::form(&request.body);
            if state.grants.redeem(&form) != Some(true) || form.get("resource") != Some(&resource) {
                return http::json(stream, 400, &[], &json!({ "error": "invalid_grant" }));
            }
            let (access, refresh) = (state.fresh("access"), state.fresh("refresh"));
            state.grants.access.insert(access.clone());
            state.grants.refresh.insert(refresh.clone());
            let life = if state.options.short_tokens { 0 } else { 3600 };
            json!({ "token_type": "Bearer", "access_token": access, "refresh_token": refresh, "expires_in": life })
        }
        _ => return http::head(stream, 404, &[]),
    };
    http::json(stream, 200, &[], &body)
}
