//! `pillion login` and `pillion logout`.

use std::time::Duration;

use pillion_engine::settings::{Provider, Settings};
use pillion_engine::{ChatGpt, Engine, KeySource};
use pillion_model::{Client, Error};

use super::ask;
use super::sign_in::{self, PipedInput};
use crate::terminal::{err, out};

const CHECK_LIMIT: Duration = Duration::from_secs(10);

pub async fn login(engine: &Engine, settings: &Settings, name: Option<String>) -> Result<(), String> {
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
pub async fn authorize(engine: &Engine, settings: &Settings, provider: &Provider) -> Result<(), String> {
    match provider.signs_in() {
        true => sign_in::run(engine, settings, PipedInput::LaterAnswers).await,
        false => enter_key(engine, provider).await,
    }
}

/// What the provider says against the client's key.
pub async fn refusal(engine: &Engine, provider: &Provider, client: &Client) -> Option<String> {
    let check =
        engine.models.may_look_at(provider).then(|| tokio::time::timeout(CHECK_LIMIT, client.check_key()))?;
    match check.await {
        Ok(Ok(())) => {}
        Ok(Err(error @ Error::Key { status: 401, .. })) => return Some(error.to_string()),
        Ok(Err(error)) => err(&format!("The key could not be checked. {error}\n")),
        Err(_) => err("The key could not be checked, since the provider did not answer.\n"),
    }
    None
}

/// What is wrong with a key that has just been typed.
pub async fn key_fault(engine: &Engine, provider: &Provider, key: &str) -> Result<Option<String>, String> {
    if key.is_empty() || !key.chars().all(|character| character.is_ascii_graphic()) {
        return Ok(Some(
            "That is no key: it is empty, or has a space or a stray character in it.".to_owned(),
        ));
    }
    Ok(refusal(engine, provider, &engine.models.client_with(provider, Some(key.to_owned()))?).await)
}

/// A key that the provider refuses is not kept.
pub async fn enter_key(engine: &Engine, provider: &Provider) -> Result<(), String> {
    let (models, name) = (&engine.models, &provider.name);
    if let Some(preset) = provider.preset.filter(|preset| !preset.is_local()) {
        err(&format!("{} makes keys at {}\n", preset.title, preset.key_page));
    }
    let key = loop {
        let key = ask::secret(&format!("The key for {name} (it is not shown): ")).await?;
        match key_fault(engine, provider, &key).await? {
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
    settings: &Settings,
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
            out(&format!("{}\n", crate::sign_in::sign_out_message(&models.chatgpt.sign_out().await?)));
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
