//! `pillion login` and `pillion logout`.

use pillion_agent::settings::{Provider, Settings};
use pillion_agent::{Engine, KeySource, create_private};
use pillion_model::Error;

use super::ask;
use crate::terminal::{err, out};

pub async fn login(engine: &Engine, settings: &Settings, name: Option<String>) -> Result<(), String> {
    let name = match name {
        Some(name) => name,
        // A piped key would be taken for the answer, and so be shown.
        None if !std::io::IsTerminal::is_terminal(&std::io::stdin()) => {
            return Err("Name the provider, as in `pillion login anthropic`.".to_owned());
        }
        None => {
            let providers =
                settings.provider_names().filter_map(|name| engine.models.provider(settings, name).ok());
            let hosted = providers.filter(|provider| provider.preset.is_none_or(|preset| !preset.is_local()));
            let options: Vec<_> = hosted.map(|provider| (provider.name, String::new())).collect();
            ask::choice("Whose key is it?", &options, 0, false).await?
        }
    };
    enter_key(engine, &engine.models.provider(settings, &name)?).await
}

/// A key that the provider refuses is not kept.
pub async fn enter_key(engine: &Engine, provider: &Provider) -> Result<(), String> {
    let (models, name) = (&engine.models, &provider.name);
    if let Some(preset) = provider.preset.filter(|preset| !preset.is_local()) {
        err(&format!("{} makes keys at {}\n", preset.title, preset.key_page));
    }
    let key = ask::secret(&format!("The key for {name} (it is not shown): ")).await?;
    if key.is_empty() || !key.chars().all(|character| character.is_ascii_graphic()) {
        return Err(
            "That is no key: it is empty, or has a space or a stray character in it. Nothing was saved."
                .to_owned(),
        );
    }
    if models.may_look_at(provider) {
        match models.list(provider, &models.client_with(provider, Some(key.clone()))?, None).await {
            Err(error @ Error::Key { status: 401, .. }) => return Err(format!("{error} Nothing was saved.")),
            Err(error) => err(&format!("The key could not be checked. {error}\n")),
            Ok(_) => {}
        }
    }
    let folder = engine.settings.data_folder();
    create_private(folder).map_err(|error| format!("Cannot make {}: {error}.", folder.display()))?;
    models.keys.set(name, Some(&key))?;
    out(&format!("Saved the key for {name} in {}, which only you can read.\n", models.keys.0.display()));
    if let Some(source) = models.key_source(provider).ok().filter(|source| *source != KeySource::Login) {
        out(&format!("Your settings put {source} before it.\n"));
    }
    Ok(())
}

pub fn logout(engine: &Engine, settings: &Settings, name: Option<String>, all: bool) -> Result<(), String> {
    let models = &engine.models;
    let saved: Vec<String> = models.keys.all()?.into_keys().collect();
    let chosen = match name {
        Some(name) => saved.into_iter().filter(|saved| *saved == name).collect(),
        None if all || saved.len() < 2 => saved,
        None => return Err(format!("There are keys for {}. Name one, or give --all.", saved.join(", "))),
    };
    if chosen.is_empty() {
        out("There is no such key to forget.\n");
    }
    for name in chosen {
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
