//! A file of logins, which several processes share, and the renewal of its tokens.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pillion_process::system::private;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::web::REQUEST_LIMIT;
use crate::{Client, Error, Tokens};

/// A JSON object from a name to a login. Only the user can read it, and the masker learns each token that is read.
#[derive(Clone, Debug)]
pub struct TokenFile {
    path: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub struct Login {
    pub client: Client,
    pub tokens: Tokens,
}

type Logins = BTreeMap<String, Login>;

impl TokenFile {
    /// Touches nothing until a login is needed.
    pub fn at(path: PathBuf) -> Self {
        Self { path }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn get(&self, name: &str) -> Result<Option<Login>, Error> {
        Ok(self.read()?.remove(name))
    }

    pub fn save(&self, name: &str, login: Login) -> Result<(), Error> {
        self.change(|logins| drop(logins.insert(name.to_owned(), login)))
    }

    /// Returns the login that it has removed.
    pub fn remove(&self, name: &str) -> Result<Option<Login>, Error> {
        if self.get(name)?.is_none() {
            return Ok(None);
        }
        self.change(|logins| logins.remove(name))
    }

    /// An access token that is worth trying, and is not the one that a server has just `refused`. `None` means
    /// that the user has to log in.
    pub async fn access_token(&self, name: &str, refused: Option<&str>) -> Result<Option<String>, Error> {
        let Some(Login { tokens, .. }) = self.get(name)? else { return Ok(None) };
        let is_refused = refused == Some(&tokens.access);
        if tokens.refresh.is_none() || !is_refused && !tokens.is_due() {
            return Ok((!is_refused).then_some(tokens.access));
        }
        // In a task of its own: a cancel between the exchange and the write would lose the only valid token.
        let renewal = tokio::spawn(self.clone().renew(name.to_owned(), tokens.access.clone()));
        let interrupted = |_| Err(Error::Failed("The login's renewal was interrupted. Try again.".into()));
        match renewal.await.unwrap_or_else(interrupted) {
            // It is renewed early, so it may well still work.
            Err(_) if !is_refused => Ok(Some(tokens.access)),
            renewed => renewed,
        }
    }

    /// Replaces the access token `stale`, unless another process has. A login whose refresh token is dead is removed.
    async fn renew(self, name: String, stale: String) -> Result<Option<String>, Error> {
        let _lock = self.lock_for_renewal().await.map_err(|error| self.unusable(error))?;
        let Some(Login { client, tokens }) = self.get(&name)? else { return Ok(None) };
        let Some(refresh) = tokens.refresh.filter(|_| tokens.access == stale) else {
            return Ok(Some(tokens.access));
        };
        let renewed = match client.refresh(&refresh).await {
            Ok(tokens) => Some(Login { client, tokens }),
            Err(Error::Refused(_)) => None,
            Err(error) => return Err(error),
        };
        self.change(|logins| {
            // The user may have logged out, or in again, meanwhile.
            if logins.get(&name).is_some_and(|login| login.tokens.access == stale) {
                match renewed {
                    Some(login) => logins.insert(name.clone(), login),
                    None => logins.remove(&name),
                };
            }
            logins.get(&name).map(|login| login.tokens.access.clone())
        })
    }

    /// A refresh token may be good only once, and a second use can revoke the whole login.
    async fn lock_for_renewal(&self) -> io::Result<File> {
        let lock = self.lock_file("renewing")?;
        let deadline = Instant::now() + REQUEST_LIMIT * 2;
        loop {
            match lock.try_lock() {
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                    tokio::time::sleep(Duration::from_millis(25)).await;
                }
                locked => return Ok(locked.map(|()| lock)?),
            }
        }
    }

    /// A damaged file holds no logins, and the next login replaces it.
    fn read(&self) -> Result<Logins, Error> {
        let logins: Logins = match std::fs::read(&self.path) {
            Ok(bytes) => serde_json::from_slice(&bytes).unwrap_or_default(),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Logins::new(),
            Err(error) => return Err(self.unusable(error)),
        };
        logins.values().for_each(|login| login.tokens.teach_masker());
        Ok(logins)
    }

    /// Its lock is held for one small write, and never across a request.
    fn change<T>(&self, change: impl FnOnce(&mut Logins) -> T) -> Result<T, Error> {
        let lock = self.lock_file("lock").and_then(|lock| lock.lock().map(|()| lock));
        let _lock = lock.map_err(|error| self.unusable(error))?;
        let mut logins = self.read()?;
        let outcome = change(&mut logins);
        self.write(&logins).map_err(|error| self.unusable(error))?;
        Ok(outcome)
    }

    fn write(&self, logins: &Logins) -> io::Result<()> {
        private::replace_for_good(&self.path, &serde_json::to_vec_pretty(logins)?)
    }

    fn lock_file(&self, extension: &str) -> io::Result<File> {
        private::append_to(&self.path.with_added_extension(extension))
    }

    fn unusable(&self, error: io::Error) -> Error {
        let path = self.path.display();
        Error::Failed(format!("Cannot use the logins in {path}: {error}. Check the file and its folder."))
    }
}
