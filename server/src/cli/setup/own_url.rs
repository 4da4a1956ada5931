//! The questions of `pillion setup` about a server that no preset knows: its address, its key and its name.

use std::time::Duration;

use pillion_config::Config;
use pillion_doors::render::wording::counted;
use pillion_engine::Hub;
use pillion_model::{Api, Client, Endpoint, Error, Listed, Vendor};

use super::address::{Address, Guess};
use crate::cli::shared::ask;
use crate::cli::shared::ending::Failure;
use crate::terminal::err;

const LIST_LIMIT: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
enum BadAnswer {
    #[error("Cannot reach {url}: {cause}. Check that the server is running.")]
    Unreachable { url: String, cause: String },
    #[error("The server wants a key.")]
    KeyWanted,
    #[error("That is no key: it has a space or a stray character in it.")]
    MalformedKey,
    #[error("A name may have only letters, digits, - and _.")]
    MalformedName,
    #[error("The name `{0}` is in use for another provider or its key.")]
    NameTaken(String),
}

pub struct OwnServer {
    /// A provider's name that is not in use yet.
    pub name: String,
    pub key: Option<String>,
    /// The likeliest first, and never empty. Several APIs list their models alike, so only a request for a
    /// reply tells them apart.
    pub guesses: Vec<Guess>,
    pub listed: Vec<Listed>,
}

pub async fn ask_for_server(hub: &Hub, settings: &Config) -> Result<OwnServer, Failure> {
    loop {
        let address = ask_for_address("The server's address, such as localhost:8080: ", None).await?;
        let mut guesses = address.guesses();
        let mut key = ask_for_key().await?;
        let found = loop {
            match find_list(&mut guesses, key.as_deref()).await {
                Err(Error::Key { .. }) if key.is_none() => ask::again(BadAnswer::KeyWanted)?,
                Err(refusal @ Error::Key { .. }) => ask::again(refusal)?,
                found => break found,
            }
            key = ask_for_key().await?;
        };
        match found {
            Ok(listed) => {
                if !listed.is_empty() {
                    err(&format!("{} lists {}.\n", guesses[0].base_url, counted(listed.len(), "model")));
                }
                let name = ask_for_name(hub, settings, address.name()).await?;
                return Ok(OwnServer { name, key, guesses, listed });
            }
            // The error's own advice is about `base_url`, which the user has not met.
            Err(Error::Unreachable { url, cause }) => {
                ask::again(BadAnswer::Unreachable { url, cause })?;
            }
            Err(error) => ask::again(error)?,
        }
    }
}

/// An empty answer stands for `current`, if there is one.
pub async fn ask_for_address(question: &str, current: Option<&str>) -> Result<Address, Failure> {
    loop {
        let answer = ask::line(question).await?;
        match Address::parse(current.filter(|_| answer.is_empty()).unwrap_or(&answer)) {
            Ok(address) => {
                if address.is_exposed() {
                    err("Over http://, your code and your key can be read on the way.\n");
                }
                return Ok(address);
            }
            Err(fault) => ask::again(fault)?,
        }
    }
}

pub async fn ask_for_key() -> Result<Option<String>, Failure> {
    loop {
        let answer = ask::secret("Its key, or nothing if it needs none (it is not shown): ").await?;
        let key = answer.strip_prefix("Bearer ").unwrap_or(&answer);
        if key.chars().all(|character| character.is_ascii_graphic()) {
            return Ok(Some(key.to_owned()).filter(|key| !key.is_empty()));
        }
        ask::again(BadAnswer::MalformedKey)?;
    }
}

/// A name that is in use is refused, since that provider's key and headers would go to the new address.
async fn ask_for_name(hub: &Hub, settings: &Config, wanted: &str) -> Result<String, Failure> {
    let keys = hub.models.keys.all()?;
    let is_taken = |name: &str| settings.has_provider(name) || keys.contains_key(name);
    let mut usual = wanted.to_owned();
    let mut number = 1;
    while is_taken(&usual) {
        number += 1;
        usual = format!("{wanted}{number}");
    }
    loop {
        let name = ask::line(&format!("A name for it, as in NAME/MODEL [{usual}]: ")).await?;
        if name.is_empty() {
            return Ok(usual);
        } else if !name.chars().all(|character| character.is_ascii_alphanumeric() || "-_".contains(character))
        {
            ask::again(BadAnswer::MalformedName)?;
        } else if is_taken(&name) {
            ask::again(BadAnswer::NameTaken(name))?;
        } else {
            return Ok(name);
        }
    }
}

/// Asks each guess for its models, and moves the one that has some to the front. A server need not have a list.
async fn find_list(guesses: &mut [Guess], key: Option<&str>) -> Result<Vec<Listed>, Error> {
    let mut found = None;
    let mut refusal = None;
    for (at, guess) in guesses.iter().enumerate() {
        if found.is_some() && guess.api != Api::Ollama {
            continue;
        }
        match list(guess, key).await {
            Ok(listed) if listed.is_empty() => {}
            Ok(listed) => {
                // Ollama speaks Chat Completions too, but only its own API can ask for a larger window.
                let has_better = guess.api != Api::Ollama && listed[0].server == Some(Vendor::Ollama);
                found = Some((at, listed));
                if !has_better {
                    break;
                }
            }
            Err(error @ (Error::Unreachable { .. } | Error::Certificate { .. })) if at == 0 => {
                return Err(error);
            }
            // A 403 is also what some gateways say to a path that they do not have.
            Err(error @ Error::Key { status: 401, .. }) => refusal = refusal.or(Some(error)),
            Err(_) => {}
        }
    }
    let Some((at, listed)) = found else { return refusal.map_or(Ok(Vec::new()), Err) };
    guesses[..=at].rotate_right(1);
    Ok(listed)
}

async fn list(guess: &Guess, key: Option<&str>) -> Result<Vec<Listed>, Error> {
    let endpoint =
        Endpoint { api_key: key.map(str::to_owned), ..Endpoint::plain(guess.api, &guess.base_url) };
    let client = Client::new(endpoint)?;
    tokio::time::timeout(LIST_LIMIT, client.models(None)).await.map_err(|_| Error::Unreachable {
        url: guess.base_url.clone(),
        cause: format!("no answer came within {} s", LIST_LIMIT.as_secs()),
    })?
}
