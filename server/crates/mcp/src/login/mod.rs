//! Logging in to a server with OAuth, and the tokens of each server, by its URL.

mod discovery;

use std::path::PathBuf;

use pillion_oauth::{Authorization, Callback, Client, Error, Listener, TokenFile, web};
use url::Url;

use self::discovery::Authority;
use crate::error::LoginError;

#[derive(Clone, Debug)]
pub struct Logins(TokenFile);

/// A login that waits for the user's browser.
pub struct Login {
    file: TokenFile,
    server: Url,
    authority: Authority,
    client: Client,
    authorization: Authorization,
}

impl Logins {
    /// Touches nothing until a login is needed.
    pub fn at(file: PathBuf) -> Self {
        Self(TokenFile::at(file))
    }

    /// Without a `client_id`, Pillion registers itself with the server's authority.
    pub async fn begin(&self, url: &str, client_id: Option<&str>) -> Result<Login, LoginError> {
        let server = web::parse(url)?;
        let authority = Authority::of(&server).await?;
        let listener = Listener::open("/callback").await?;
        let client = match client_id {
            Some(id) => Client::public(id, &authority.token, &authority.resource),
            None => register(&authority, listener.url()).await?,
        };
        let mut parameters = vec![("resource", authority.resource.as_str())];
        parameters.extend(authority.scope.as_deref().map(|scope| ("scope", scope)));
        let authorization = Authorization::new(&authority.authorize, &client.id, listener, &parameters);
        Ok(Login { file: self.0.clone(), server, authority, client, authorization })
    }

    /// Says whether there was a login to forget.
    pub fn forget(&self, url: &str) -> Result<bool, LoginError> {
        Ok(self.0.remove(web::parse(url)?.as_str())?.is_some())
    }

    /// A token for `url` that is worth trying, and is not the one that the server has just `refused`.
    pub(crate) async fn token(&self, url: &Url, refused: Option<&str>) -> Result<Option<String>, LoginError> {
        Ok(self.0.access_token(url.as_str(), refused).await?)
    }
}

impl Login {
    /// The page for the user to open.
    pub fn url(&self) -> &str {
        self.authorization.url()
    }

    /// Waits for the browser, and stores the tokens.
    pub async fn finish(mut self) -> Result<(), LoginError> {
        let callback = self.authorization.callback().await?;
        let outcome = self.redeem(&callback).await;
        callback.answer(outcome.is_ok()).await;
        outcome
    }

    async fn redeem(self, callback: &Callback) -> Result<(), LoginError> {
        if !self.authority.is_sender(callback.get("iss").as_deref()) {
            return Err(LoginError::OtherSender);
        }
        let tokens = self.authorization.redeem(&self.client, callback).await?.tokens();
        Ok(self.file.save(self.server.as_str(), pillion_oauth::Login { client: self.client, tokens })?)
    }
}

async fn register(authority: &Authority, redirect: &Url) -> Result<Client, LoginError> {
    let Some(endpoint) = &authority.register else {
        return Err(LoginError::NoRegistration);
    };
    match Client::register(endpoint, redirect, &authority.token, &authority.resource).await {
        Err(refusal @ Error::Refused(_)) => Err(LoginError::RegistrationRefused(refusal)),
        outcome => Ok(outcome?),
    }
}
