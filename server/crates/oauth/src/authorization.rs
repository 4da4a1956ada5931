//! One trip through the browser: the page that the user opens, and the wait for the way back.

use std::time::Duration;

use oauth2::basic::BasicClient;
use oauth2::{AuthUrl, ClientId, CsrfToken, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl};
use tokio::sync::mpsc;
use url::Url;

use crate::{Callback, Client, Error, Grant, Listener};

const BROWSER_LIMIT: Duration = Duration::from_secs(300);
const RANDOM_BYTES: u32 = 32;

pub struct Authorization {
    page: Url,
    listener: Listener,
    verifier: PkceCodeVerifier,
    paste_target: PasteTarget,
    pasted: mpsc::Receiver<Callback>,
}

/// Takes the address that the browser ended on, from a user whose browser runs on another machine and so cannot
/// reach the listener.
#[derive(Clone)]
pub struct PasteTarget {
    redirect: Url,
    state: String,
    sender: mpsc::Sender<Callback>,
}

/// A value that nobody can guess, for a `state` or a `nonce`.
pub fn random_token() -> String {
    CsrfToken::new_random_len(RANDOM_BYTES).into_secret()
}

impl Authorization {
    /// `parameters` go into the page's query, beside those of the code flow and PKCE.
    pub fn new(endpoint: &Url, client_id: &str, listener: Listener, parameters: &[(&str, &str)]) -> Self {
        let client = BasicClient::new(ClientId::new(client_id.to_owned()))
            .set_auth_uri(AuthUrl::from_url(endpoint.clone()))
            .set_redirect_uri(RedirectUrl::from_url(listener.url().clone()));
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let mut request =
            client.authorize_url(|| CsrfToken::new(random_token())).set_pkce_challenge(challenge);
        for (name, value) in parameters {
            request = request.add_extra_param(*name, *value);
        }
        let (page, state) = request.url();
        let (sender, pasted) = mpsc::channel(1);
        let paste_target =
            PasteTarget { redirect: listener.url().clone(), state: state.into_secret(), sender };
        Self { page, listener, verifier, paste_target, pasted }
    }

    /// The page for the user to open.
    pub fn url(&self) -> &str {
        self.page.as_str()
    }

    pub fn paste_target(&self) -> PasteTarget {
        self.paste_target.clone()
    }

    /// Waits for the browser, or for a pasted address.
    pub async fn callback(&mut self) -> Result<Callback, Error> {
        tokio::select! {
            visit = self.listener.visit(&self.paste_target.state) => Ok(visit),
            Some(pasted) = self.pasted.recv() => Ok(pasted),
            () = tokio::time::sleep(BROWSER_LIMIT) => {
                Err(Error::Failed("The browser did not come back within 5 minutes. Log in again.".into()))
            }
        }
    }

    /// Trades the callback's code for tokens.
    pub async fn redeem(self, client: &Client, callback: &Callback) -> Result<Grant, Error> {
        client.redeem(&callback.code()?, self.verifier, self.listener.url()).await
    }
}

impl PasteTarget {
    /// A wrong address leaves the login waiting. No error repeats it, since it may hold a code.
    pub fn paste(&self, address: &str) -> Result<(), Error> {
        if self.sender.is_closed() {
            return Err(Error::Failed("That login is over. Log in again.".into()));
        }
        let address = address.trim();
        // Some browsers leave the scheme out of what is copied from the address bar.
        let scheme = if address.starts_with("http") { "" } else { "http://" };
        let address = Url::parse(&format!("{scheme}{address}")).ok();
        let Some(address) = address.filter(|address| address.path() == self.redirect.path()) else {
            return Err(Error::Failed(format!(
                "That is not the address that the browser ended on, which starts with {}.",
                self.redirect
            )));
        };
        let callback = Callback::pasted(address);
        if !callback.is_for(&self.redirect, &self.state) {
            return Err(Error::Failed(
                "That address is cut short, or is from another login. Paste all of the newest one.".into(),
            ));
        }
        // The channel is full only if the address was pasted twice.
        let _ = self.sender.try_send(callback);
        Ok(())
    }
}
