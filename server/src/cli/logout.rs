//! `pillion logout`.

use clap::Args;
use pillion_doors::sign_in::sign_out_message;
use pillion_engine::{ChatGpt, Hub, KeySource};

use super::shared::ending::Failure;
use super::shared::here;
use crate::terminal::out;

#[derive(Args)]
pub struct Arguments {
    /// Needed if there are several
    provider: Option<String>,
    /// Those of every provider
    #[arg(long, conflicts_with = "provider")]
    all: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("There are keys for {}. Name one, or give --all.", .0.join(", "))]
struct SeveralKeys(Vec<String>);

pub async fn run(hub: &Hub, Arguments { provider, all }: Arguments) -> Result<(), Failure> {
    let settings = here::settings(hub)?;
    let models = &hub.models;
    let keys = models.keys.all()?;
    let mut saved: Vec<String> = keys.keys().cloned().collect();
    let has_account = models.chatgpt.has_account()?;
    if has_account && !keys.contains_key(ChatGpt::PROVIDER) {
        saved.push(ChatGpt::PROVIDER.to_owned());
    }
    let chosen = match provider {
        Some(name) => saved.into_iter().filter(|saved| *saved == name).collect(),
        None if all || saved.len() < 2 => saved,
        None => return Err(SeveralKeys(saved).into()),
    };
    if chosen.is_empty() {
        out("There is no such key to forget.\n");
    }
    for name in chosen {
        if has_account && name == ChatGpt::PROVIDER {
            out(&format!("{}\n", sign_out_message(&models.chatgpt.sign_out().await?)));
        }
        if !keys.contains_key(&name) {
            continue;
        }
        models.keys.set(&name, None)?;
        let other =
            models.provider(&settings, &name).ok().and_then(|provider| models.key_source(&provider).ok());
        let other = other
            .filter(|source| *source != KeySource::None)
            .map(|source| format!(" Pillion still has {source}."));
        out(&format!("Forgot the key for {name}.{}\n", other.unwrap_or_default()));
    }
    Ok(())
}
