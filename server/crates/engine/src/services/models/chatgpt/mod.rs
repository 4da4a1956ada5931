//! Sign in with ChatGPT: the tokens with which the provider `chatgpt` uses the user's plan.

mod attempt;
mod registration;

use std::path::Path;

use parking_lot::Mutex;
use pillion_oauth::openid::Issuer;
use pillion_oauth::{Error, Login, TokenFile, web};
use pillion_process::Environment;

pub use self::attempt::Attempt;
use self::registration::RegistrationFile;
use super::error::Unusable;

const OPENAI_ISSUER: &str = "https://auth.openai.com";
const ISSUER_VARIABLE: &str = "PILLION_CHATGPT_ISSUER";

pub struct ChatGpt {
    /// The issuer's address, which is OpenAI's unless the environment names another.
    issuer: String,
    is_offline: bool,
    /// The tokens, kept by issuer so that no issuer is sent another's token.
    tokens: TokenFile,
    registration: RegistrationFile,
    /// The access token that the API has last refused in this process.
    refused: Mutex<Option<String>>,
    /// The newest sign-in that this process has begun.
    attempt: Mutex<Option<Attempt>>,
}

/// What `sign_out` came to.
pub enum SignOut {
    WasNotSignedIn,
    Revoked,
    /// The tokens are deleted, but the issuer has not confirmed their end. It holds the reason.
    NotRevoked(Error),
}

impl ChatGpt {
    /// The name of the provider.
    pub const PROVIDER: &str = "chatgpt";

    pub(super) fn new(data_folder: &Path, environment: &Environment) -> Self {
        let named = environment.text(ISSUER_VARIABLE).unwrap_or_default();
        let named = named.trim_end_matches('/');
        Self {
            issuer: if named.is_empty() { OPENAI_ISSUER } else { named }.to_owned(),
            is_offline: pillion_config::is_offline(environment),
            // The ending makes it a secret file.
            tokens: TokenFile::at(data_folder.join("chatgpt.key")),
            registration: RegistrationFile(data_folder.join("chatgpt.json")),
            refused: Mutex::default(),
            attempt: Mutex::default(),
        }
    }

    pub fn token_file(&self) -> &Path {
        self.tokens.path()
    }

    /// Whether tokens are stored. It asks nobody, so they may be dead.
    pub fn is_signed_in(&self) -> Result<bool, Error> {
        Ok(self.tokens.get(&self.issuer)?.is_some())
    }

    /// Whether `sign_out` would delete anything.
    pub fn has_account(&self) -> Result<bool, Error> {
        Ok(self.is_signed_in()? || self.registration.read()?.client_id.is_some())
    }

    /// Whether there is a token to use, and the API has refused none in this process.
    pub async fn is_in_good_standing(&self) -> bool {
        let was_refused = self.refused.lock().is_some();
        !was_refused && self.access_token().await.is_ok()
    }

    /// The access token, which is renewed first if it is about to expire, or has been refused.
    pub(super) async fn access_token(&self) -> Result<String, Unusable> {
        let refused = self.refused.lock().clone();
        let token = self.tokens.access_token(&self.issuer, refused.as_deref()).await;
        let token = token.map_err(Unusable::SignInNotRenewed)?;
        token.ok_or_else(|| self.sign_in_needed())
    }

    pub(super) fn note_refusal(&self, token: Option<String>) {
        *self.refused.lock() = token;
    }

    pub(super) fn sign_in_needed(&self) -> Unusable {
        let was_signed_in = self.registration.read().is_ok_and(|known| known.account.is_some());
        if was_signed_in { Unusable::SignInExpired } else { Unusable::NotSignedIn }
    }

    /// Begins a sign-in, and cancels the one that this process began before.
    pub async fn begin_sign_in(&self) -> Result<Attempt, Error> {
        if let Some(earlier) = self.attempt() {
            earlier.cancel();
        }
        let attempt =
            Attempt::begin(self.discover().await?, &self.issuer, &self.registration, &self.tokens).await?;
        if let Some(rival) = self.attempt.lock().replace(attempt.clone()) {
            rival.cancel();
        }
        Ok(attempt)
    }

    /// The newest sign-in that this process has begun. It may be over.
    pub fn attempt(&self) -> Option<Attempt> {
        self.attempt.lock().clone()
    }

    /// Deletes the tokens and the account's registration, so that the next sign-in may be to another account.
    pub async fn sign_out(&self) -> Result<SignOut, Error> {
        if let Some(attempt) = self.attempt() {
            attempt.cancel();
        }
        let login = self.tokens.remove(&self.issuer)?;
        self.registration.forget_account()?;
        let Some(login) = login else { return Ok(SignOut::WasNotSignedIn) };
        Ok(self.revoke(login).await.map_or_else(SignOut::NotRevoked, |()| SignOut::Revoked))
    }

    async fn revoke(&self, login: Login) -> Result<(), Error> {
        match self.discover().await?.revocation_endpoint.zip(login.tokens.refresh) {
            Some((endpoint, token)) => login.client.revoke(&endpoint, &token).await,
            None => Err(Error::Failed("The sign-in server offers no way to revoke it.".into())),
        }
    }

    async fn discover(&self) -> Result<Issuer, Error> {
        check_issuer(&self.issuer, self.is_offline).map_err(|error| Error::Failed(error.to_string()))?;
        Issuer::discover(&self.issuer).await
    }
}

/// Why Pillion must not contact an issuer.
#[derive(Debug, PartialEq, thiserror::Error)]
enum BarredIssuer {
    #[error("PILLION_OFFLINE is set, so Pillion does not contact {OPENAI_ISSUER}.")]
    Offline,
    #[error("{ISSUER_VARIABLE} must be an https:// address, or an http:// address on this machine.")]
    Insecure,
}

fn check_issuer(issuer: &str, is_offline: bool) -> Result<(), BarredIssuer> {
    if is_offline && issuer == OPENAI_ISSUER {
        return Err(BarredIssuer::Offline);
    }
    if !web::parse(issuer).is_ok_and(|url| url.scheme() == "https" || web::is_loopback(&url)) {
        return Err(BarredIssuer::Insecure);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_issuer_needs_tls_or_loopback_and_openai_is_left_alone_offline() {
        assert_eq!(check_issuer(OPENAI_ISSUER, false), Ok(()));
        assert_eq!(check_issuer(OPENAI_ISSUER, true), Err(BarredIssuer::Offline));
        assert_eq!(check_issuer("http://127.0.0.1:1", true), Ok(()));
        assert_eq!(check_issuer("http://issuer.invalid", false), Err(BarredIssuer::Insecure));
    }
}
