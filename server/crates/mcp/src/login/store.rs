//! The file of logins, which several processes share, and the renewal of its tokens.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use pillion_process::system::private;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use url::Url;

use super::exchange::{Client, Denial, REQUEST_LIMIT, Tokens};
use crate::web;

#[derive(Clone, Debug)]
pub struct Logins {
    file: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    client: Client,
    tokens: Tokens,
}

type Entries = BTreeMap<String, Entry>;

impl Logins {
    /// Touches nothing until a login is needed.
    pub fn at(file: PathBuf) -> Self {
        Self { file }
    }

    /// Says whether there was a login to forget.
    pub fn forget(&self, url: &str) -> Result<bool, String> {
        let url = web::parse(url)?;
        if !self.read()?.contains_key(url.as_str()) {
            return Ok(false);
        }
        self.change(|entries| drop(entries.remove(url.as_str()))).map(|()| true)
    }

    pub(super) fn save(&self, url: &Url, client: &Client, tokens: Tokens) -> Result<(), String> {
        self.change(|entries| drop(entries.insert(url.to_string(), Entry { client: client.clone(), tokens })))
    }

    /// A token for `url` that is worth trying, and is not the one that the server has just `refused`.
    pub(crate) async fn token(&self, url: &Url, refused: Option<&str>) -> Result<Option<String>, String> {
        let Some(Entry { tokens, .. }) = self.read()?.remove(url.as_str()) else { return Ok(None) };
        let is_refused = refused == Some(&tokens.access);
        if tokens.refresh.is_none() || !is_refused && !tokens.is_due() {
            return Ok((!is_refused).then_some(tokens.access));
        }
        // In a task of its own: a cancel between the exchange and the write would lose the only valid token.
        let renewal = tokio::spawn(self.clone().renew(url.to_string(), tokens.access.clone()));
        match renewal.await.unwrap_or_else(|_| Err("The login's renewal was interrupted. Try again.".into()))
        {
            // It is renewed early, so it may well still work.
            Err(_) if !is_refused => Ok(Some(tokens.access)),
            renewed => renewed,
        }
    }

    async fn renew(self, url: String, stale: String) -> Result<Option<String>, String> {
        let _turn = self.turn_to_renew().await.map_err(|error| self.unusable(error))?;
        let Some(Entry { client, tokens }) = self.read()?.remove(&url) else { return Ok(None) };
        let Some(refresh) = tokens.refresh.filter(|_| tokens.access == stale) else {
            return Ok(Some(tokens.access));
        };
        let renewed = match client.refresh(&refresh).await {
            Ok(tokens) => Some(tokens),
            Err(Denial::Final(_)) => None,
            Err(Denial::Passing(cause)) => return Err(cause),
        };
        let access = renewed.as_ref().map(|tokens| tokens.access.clone());
        self.change(|entries| {
            // Unless the user has logged out, or in again, meanwhile.
            if entries.get(&url).is_some_and(|entry| entry.tokens.access == stale) {
                entries.remove(&url);
                entries.extend(renewed.map(|tokens| (url, Entry { client, tokens })));
            }
        })?;
        Ok(access)
    }

    /// A refresh token may be good only once, and a second use can revoke the whole login.
    async fn turn_to_renew(&self) -> io::Result<File> {
        let (lock, deadline) = (self.lock_file("renewing")?, Instant::now() + REQUEST_LIMIT * 2);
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
    fn read(&self) -> Result<Entries, String> {
        match std::fs::read(&self.file) {
            Ok(bytes) => Ok(serde_json::from_slice(&bytes).unwrap_or_default()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Entries::new()),
            Err(error) => Err(self.unusable(error)),
        }
    }

    /// Its lock is held for one small write, and never across a request.
    fn change(&self, change: impl FnOnce(&mut Entries)) -> Result<(), String> {
        let lock = self.lock_file("lock").and_then(|lock| lock.lock().map(|()| lock));
        let _lock = lock.map_err(|error| self.unusable(error))?;
        let mut entries = self.read()?;
        change(&mut entries);
        self.write(&entries).map_err(|error| self.unusable(error))
    }

    fn write(&self, entries: &Entries) -> io::Result<()> {
        private::replace_for_good(&self.file, &serde_json::to_vec_pretty(entries)?)
    }

    fn lock_file(&self, extension: &str) -> io::Result<File> {
        private::append_to(&self.file.with_added_extension(extension))
    }

    fn unusable(&self, error: io::Error) -> String {
        format!("Cannot use the logins in {}: {error}. Check the file and its folder.", self.file.display())
    }
}
