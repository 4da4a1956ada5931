//! Logging in to a server with OAuth: the authorization code flow, with PKCE and a redirect to loopback.

mod discovery;
mod exchange;
mod redirect;
mod store;

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use sha2::{Digest, Sha256};
use url::Url;

use self::discovery::Authority;
use self::exchange::Client;
use self::redirect::Listener;
pub use self::store::Logins;
use crate::web;

const BROWSER_LIMIT: Duration = Duration::from_secs(300);

/// A login that waits for the user's browser.
pub struct Login {
    logins: Logins,
    server: Url,
    page: Url,
    authority: Authority,
    client: Client,
    listener: Listener,
    state: String,
    verifier: String,
}

impl Logins {
    /// Without a `client_id`, Pillion registers itself with the server's authority.
    pub async fn begin(&self, url: &str, client_id: Option<&str>) -> Result<Login, String> {
        let server = web::parse(url)?;
        let authority = Authority::of(&server).await?;
        let listener = Listener::open().await?;
        let client = Client::new(&authority, client_id, &listener.url).await?;
        let (state, verifier, mut page) = (random()?, random()?, authority.authorize.clone());
        page.query_pairs_mut()
            .append_pair("response_type", "code")
            .append_pair("client_id", &client.id)
            .append_pair("redirect_uri", &listener.url)
            .append_pair("state", &state)
            .append_pair("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier)))
            .append_pair("code_challenge_method", "S256")
            .append_pair("resource", &authority.resource)
            .extend_pairs(authority.scope.iter().map(|scope| ("scope", scope)));
        Ok(Login { logins: self.clone(), server, page, authority, client, listener, state, verifier })
    }
}

impl Login {
    /// The page for the user to open.
    pub fn url(&self) -> &str {
        self.page.as_str()
    }

    /// Waits for the browser, and stores the tokens.
    pub async fn finish(self) -> Result<(), String> {
        let visit = tokio::time::timeout(BROWSER_LIMIT, self.listener.visit(&self.state)).await;
        let visit = visit.map_err(|_| "The browser did not come back within 5 minutes. Log in again.")?;
        let outcome = self.redeem(&visit).await;
        visit.answer(outcome.is_ok()).await;
        outcome
    }

    async fn redeem(&self, visit: &redirect::Visit) -> Result<(), String> {
        if !self.authority.is_sender(visit.get("iss")) {
            return Err("The login came back from another authority than it went to. Log in again.".into());
        }
        let Some(code) = visit.get("code") else {
            let reason = visit.get("error_description").or(visit.get("error")).unwrap_or("no reason given");
            return Err(format!("The login was refused: {}. Log in again.", exchange::quote(reason, &[])));
        };
        let tokens = self.client.redeem(code, &self.verifier, &self.listener.url).await?;
        self.logins.save(&self.server, &self.client, tokens)
    }
}

fn random() -> Result<String, String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| format!("The system gave no random numbers: {error}."))?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes))
}
