//! `pillion login` and `pillion logout`.

use pillion_config::{Config, Provider};
use pillion_doors::key_check::{self, Verdict};
use pillion_engine::{ChatGpt, Engine, KeySource};

use super::ask;
use super::sign_in::{self, PipedInput};
use crate::terminal::{err, out};

pub async fn login(engine: &Engine, settings: &Config, name: Option<String>) -> Result<(), String> {
    let name = match name {
        Some(name) if settings.has_provider(&name) => name,
        // It may be the key itself, so it is not repeated.
        Some(_) => {
            let known = settings.provider_names().collect::<Vec<_>>().join(", ");
            return Err(format!(
                "There is no such provider. Name one of {known}, and the key is asked for next."
            ));
        }
        // A piped key would be taken for the answer, and so be shown.
        None if !ask::is_interactive() => {
            return Err("Name the provider, as in `pillion login anthropic`.".to_owned());
        }
        None => {
            let providers = engine.models.providers(settings).into_iter();
            let hosted = providers.filter(|provider| provider.preset.is_none_or(|preset| !preset.is_local()));
            let options: Vec<_> = hosted.map(|provider| (provider.name, String::new())).collect();
            ask::choice("Whose key is it?", &options, 0, false).await?
        }
    };
    let provider = engine.models.provider(settings, &name)?;
    match provider.signs_in() {
        true => sign_in::run(engine, settings, PipedInput::Address).await,
        false => enter_key(engine, &provider).await,
    }
}

/// Gets what a provider needs from the user, as one step among several questions: a sign-in or a key.
pub async fn authorize(engine: &Engine, settings: &Config, provider: &Provider) -> Result<(), String> {
    match provider.signs_in() {
        true => sign_in::run(engine, settings, PipedInput::LaterAnswers).await,
        false => enter_key(engine, provider).await,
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
pub async fn enter_key(engine: &Engine, provider: &Provider) -> Result<(), String> {
    let (models, name) = (&engine.models, &provider.name);
    if let Some(preset) = provider.preset.filter(|preset| !preset.is_local()) {
        err(&format!("{} makes keys at {}\n", preset.title, preset.key_page));
    }
    let key = loop {
        let key = ask::secret(&format!("The key for {name} (it is not shown): ")).await?;
        match fault_of(key_check::typed_key(engine, provider, &key).await?) {
            None => break key,
            Some(fault) if ask::is_interactive() => err(&format!("{fault} Try again, or press Ctrl-C.\n")),
            Some(fault) => return Err(format!("{fault} Nothing was saved.")),
        }
    };
    models.keys.set(name, Some(&key))?;
    out(&format!("Saved the key for {name} in {}, which only you can read.\n", models.keys.0.display()));
    if let Some(source) = models.key_source(provider).ok().filter(|source| *source != KeySource::Login) {
        out(&format!("Your settings put {source} before it.\n"));
    }
    Ok(())
}

pub async fn logout(
    engine: &Engine,
    settings: &Config,
    name: Option<String>,
    all: bool,
) -> Result<(), String> {
    let models = &engine.models;
    let keys = models.keys.all()?;
    let mut saved: Vec<String> = keys.keys().cloned().collect();
    let has_account = models.chatgpt.has_account()?;
    if has_account && !keys.contains_key(ChatGpt::PROVIDER) {
        saved.push(ChatGpt::PROVIDER.to_owned());
    }
    let chosen = match name {
        Some(name) => saved.into_iter().filter(|saved| *saved == name).collect(),
        None if all || saved.len() < 2 => saved,
        None => return Err(format!("There are keys for {}. Name one, or give --all.", saved.join(", "))),
    };
    if chosen.is_empty() {
        out("There is no such key to forget.\n");
    }
    for name in chosen {
        if has_account && name == ChatGpt::PROVIDER {
            out(&format!(
                "{}\n",
                pillion_doors::sign_in::sign_out_message(&models.chatgpt.sign_out().await?)
            ));
        }
        if !keys.contains_key(&name) {
            continue;
        }
        models.keys.set(&name, None)?;
        let other =
            models.provider(settings, &name).ok().and_then(|provider| models.key_source(&provider).ok());
        let other = other
            .filter(|source| *source != KeySource::None)
            .map(|source| format!(" Pillion still has {source}."));
        out(&format!("Forgot the key for {name}.{}\n", other.unwrap_or_default()));
    }
    Ok(())
}
