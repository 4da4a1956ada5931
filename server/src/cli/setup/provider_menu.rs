//! The first question of `pillion setup`: where the model should run.

use futures_util::future::join_all;
use pillion_config::{Config, Provider};
use pillion_doors::render::wording::counted;
use pillion_engine::{Hub, KeySource};
use pillion_model::{Preset, Vendor};

use super::model_menu;
use crate::cli::shared::ask;
use crate::terminal::err;

/// The presets in the first menu. Any other is there too once the user has a key or settings for it.
const COMMON: [Vendor; 7] = [
    Vendor::Anthropic,
    Vendor::OpenAi,
    Vendor::Gemini,
    Vendor::OpenRouter,
    Vendor::Ollama,
    Vendor::LlamaCpp,
    Vendor::LmStudio,
];
const OWN_URL: &str = "url";
const MORE: &str = "more";
const BACK: &str = "back";

pub enum Place {
    /// A preset, or a provider in the settings, by its name.
    Provider(String),
    OwnUrl,
}

struct Entry {
    name: String,
    remark: String,
    /// It can be used as it is.
    is_ready: bool,
    is_in_first_menu: bool,
}

pub async fn choose(hub: &Hub, settings: &Config) -> Result<Place, ask::Error> {
    let entries = join_all(settings.provider_names().map(|name| entry(hub, settings, name))).await;
    let (first, others): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| entry.is_in_first_menu);
    let option = |entry: &&Entry| (entry.name.clone(), entry.remark.clone());
    let mut first_menu: Vec<_> = first.iter().map(option).collect();
    first_menu.push((OWN_URL.to_owned(), "Your own server or gateway, by its address".to_owned()));
    if !others.is_empty() {
        first_menu.push((MORE.to_owned(), "Company clouds, and other hosts and servers".to_owned()));
    }
    let mut second_menu: Vec<_> = others.iter().map(option).collect();
    second_menu.push((BACK.to_owned(), "The first list".to_owned()));
    let usual = first.iter().position(|entry| entry.is_ready).unwrap_or(0);
    loop {
        let mut answer = ask::choice("Where should the model run?", &first_menu, usual, true).await?;
        if answer == MORE {
            answer = ask::choice("Which of these?", &second_menu, 0, true).await?;
        }
        match entries.iter().find(|entry| entry.name.eq_ignore_ascii_case(&answer)) {
            Some(entry) => return Ok(Place::Provider(entry.name.clone())),
            None if answer == OWN_URL => return Ok(Place::OwnUrl),
            None if answer == BACK => {}
            None if answer.contains(':') => err(&format!("To give an address, answer `{OWN_URL}` first.\n")),
            None => err("That is not one of them.\n"),
        }
    }
}

async fn entry(hub: &Hub, settings: &Config, name: &str) -> Entry {
    let models = &hub.models;
    let Ok(provider) = models.provider(settings, name) else {
        let title = Preset::named(name).map_or(name, |preset| preset.title);
        let remark = format!("{title}: needs an address");
        return Entry { name: name.to_owned(), remark, is_ready: false, is_in_first_menu: false };
    };
    let title = provider.preset.map_or(provider.endpoint.host(), |preset| preset.title.to_owned());
    let signs_in = provider.preset.is_some_and(Preset::signs_in);
    let (is_ready, remark) = match models.key_source(&provider) {
        Ok(KeySource::None) if provider.is_server() && models.may_look_at(&provider) => {
            match model_menu::installed(hub, &provider).await {
                Ok(listed) => {
                    (true, format!("{title}, local: running, with {}", counted(listed.len(), "model")))
                }
                Err(_) => (false, format!("{title}, local: not running")),
            }
        }
        Ok(KeySource::None) if provider.is_server() => (false, format!("{title}, local")),
        Ok(KeySource::None) | Err(_) if signs_in => (false, format!("{title}: sign in, with no key")),
        _ if let Some(command) = key_command(hub, &provider) => (false, format!("{title}: uses `{command}`")),
        Ok(KeySource::None) if provider.preset.is_none() => (true, title),
        Ok(KeySource::None) | Err(_) => (false, format!("{title}: needs a key")),
        Ok(_) if signs_in => (true, format!("{title}: signed in")),
        Ok(source) => (true, format!("{title}: has {source}")),
    };
    let is_common = provider.preset.is_some_and(|preset| COMMON.contains(&preset.vendor));
    let is_in_first_menu = is_common || signs_in || is_ready || provider.is_named;
    Entry { name: name.to_owned(), remark, is_ready, is_in_first_menu }
}

/// The preset's own command for a key, unless the user has another source of one.
pub fn key_command(hub: &Hub, provider: &Provider) -> Option<&'static str> {
    let preset = provider.preset.filter(|preset| preset.name == provider.name)?;
    preset.key_command.filter(|_| matches!(hub.models.key_source(provider), Ok(KeySource::None)))
}
