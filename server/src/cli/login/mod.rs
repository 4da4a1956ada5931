//! `pillion login`.

mod chatgpt;

use clap::Args;
use pillion_config::{Config, Provider};
use pillion_doors::key_check::{self, Verdict};
use pillion_engine::{Hub, KeySource};

use self::chatgpt::PipedInput;
use super::shared::ending::Failure;
use super::shared::{ask, here};
use crate::terminal::{err, out};

#[derive(Args)]
pub struct Arguments {
    /// Such as anthropic, openai, gemini or chatgpt
    provider: Option<String>,
}

#[derive(Debug, thiserror::Error)]
enum Error {
    /// What was typed may be the key itself, so it is not repeated.
    #[error("There is no such provider. Name one of {}, and the key is asked for next.", .known.join(", "))]
    NoSuchProvider { known: Vec<String> },
    #[error("Name the provider, as in `pillion login anthropic`.")]
    NoProviderNamed,
}

pub async fn run(hub: &Hub, arguments: Arguments) -> Result<(), Failure> {
    let settings = here::settings(hub)?;
    let name = match arguments.provider {
        Some(name) if settings.has_provider(&name) => name,
        Some(_) => {
            let known = settings.provider_names().map(str::to_owned).collect();
            return Err(Error::NoSuchProvider { known }.into());
        }
        // A piped key would be taken for the answer, and so be shown.
        None if !ask::is_interactive() => return Err(Error::NoProviderNamed.into()),
        None => {
            let providers = hub.models.providers(&settings).into_iter();
            let hosted = providers.filter(|provider| provider.preset.is_none_or(|preset| !preset.is_local()));
            let options: Vec<_> = hosted.map(|provider| (provider.name, String::new())).collect();
            ask::choice("Whose key is it?", &options, 0, false).await?
        }
    };
    let provider = hub.models.provider(&settings, &name)?;
    match provider.signs_in() {
        true => chatgpt::sign_in(hub, &settings, PipedInput::Address).await,
        false => enter_key(hub, &provider).await,
    }
}

/// Gets what a provider needs from the user, as one step among several questions: a sign-in or a key.
pub async fn authorize(hub: &Hub, settings: &Config, provider: &Provider) -> Result<(), Failure> {
    match provider.signs_in() {
        true => chatgpt::sign_in(hub, settings, PipedInput::LaterAnswers).await,
        false => enter_key(hub, provider).await,
    }
}

/// What is wrong with a key. One that could not be checked passes, with a warning.
pub fn fault_of(verdict: Verdict) -> Option<key_check::Fault> {
    match verdict {
        Verdict::Good => None,
        Verdict::Bad(fault) => Some(fault),
        Verdict::Unchecked(why) => {
            err(&format!("{why}\n"));
            None
        }
    }
}

/// A key that the provider refuses is not kept.
async fn enter_key(hub: &Hub, provider: &Provider) -> Result<(), Failure> {
    let models = &hub.models;
    let name = &provider.name;
    if let Some(preset) = provider.preset.filter(|preset| !preset.is_local()) {
        err(&format!("{} makes keys at {}\n", preset.title, preset.key_page));
    }
    let key = loop {
        let key = ask::secret(&format!("The key for {name} (it is not shown): ")).await?;
        match fault_of(key_check::typed_key(hub, provider, &key).await?) {
            None => break key,
            Some(fault) => ask::again(fault)?,
        }
    };
    models.keys.set(name, Some(&key))?;
    out(&format!("Saved the key for {name} in {}, which only you can read.\n", models.keys.0.display()));
    if let Some(source) = models.key_source(provider).ok().filter(|source| *source != KeySource::Login) {
        out(&format!("Your settings put {source} before it.\n"));
    }
    Ok(())
}
