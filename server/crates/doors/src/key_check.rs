//! Asks a provider whether it accepts a key.

use std::time::Duration;

use pillion_config::Provider;
use pillion_engine::{Hub, Unusable};
use pillion_model::{Client, Error};

const CHECK_LIMIT: Duration = Duration::from_secs(10);

pub enum Verdict {
    /// The provider accepts the key, or must not be asked.
    Good,
    Bad(Fault),
    Unchecked(Unchecked),
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("That is no key: it is empty, or has a space or a stray character in it.")]
    Malformed,
    #[error(transparent)]
    Refused(Error),
}

#[derive(Debug, thiserror::Error)]
pub enum Unchecked {
    #[error("The key could not be checked. {0}")]
    Failed(Error),
    #[error("The key could not be checked, since the provider did not answer.")]
    TimedOut,
}

/// Checks a key that the user has just typed.
pub async fn typed_key(hub: &Hub, provider: &Provider, key: &str) -> Result<Verdict, Unusable> {
    if key.is_empty() || !key.chars().all(|character| character.is_ascii_graphic()) {
        return Ok(Verdict::Bad(Fault::Malformed));
    }
    let client = hub.models.client_with(provider, Some(key.to_owned()))?;
    Ok(client_key(hub, provider, &client).await)
}

/// Checks the key that a client sends.
pub async fn client_key(hub: &Hub, provider: &Provider, client: &Client) -> Verdict {
    if !hub.models.may_look_at(provider) {
        return Verdict::Good;
    }
    match tokio::time::timeout(CHECK_LIMIT, client.check_key()).await {
        Ok(Ok(())) => Verdict::Good,
        Ok(Err(error @ Error::Key { status: 401, .. })) => Verdict::Bad(Fault::Refused(error)),
        Ok(Err(error)) => Verdict::Unchecked(Unchecked::Failed(error)),
        Err(_) => Verdict::Unchecked(Unchecked::TimedOut),
    }
}
