//! `pillion setup`: from nothing to a model in the settings.

use futures_util::future::join_all;
use pillion_agent::settings::{Provider, Settings};
use pillion_agent::{Engine, KeySource};
use pillion_model::{Api, Error, Listed, Vendor};

use super::models::{describe, offered};
use super::{ask, login, pull};
use crate::settings::SettingsFile;
use crate::terminal::{err, out};
use crate::wording::counted;

/// Open models that call tools.
const TO_PULL: [(&str, &str); 3] = [
    ("qwen3-coder", "download of about 19 GB; wants 32 GB of memory"),
    ("gpt-oss:20b", "download of about 14 GB; wants 16 GB of memory"),
    ("qwen3:8b", "download of about 5 GB; wants 12 GB of memory"),
];
const MOST_OFFERED: usize = 15;

pub async fn run(engine: &Engine, settings: &Settings, file: &SettingsFile) -> Result<(), String> {
    let models = &engine.models;
    let providers = models.providers(settings);
    let states = join_all(providers.iter().map(|provider| state(engine, provider))).await;
    let usual = states.iter().position(|(is_ready, _)| *is_ready).unwrap_or(0);
    let options: Vec<_> =
        providers.iter().zip(states).map(|(provider, (_, remark))| (provider.name.clone(), remark)).collect();
    let provider = models
        .provider(settings, &ask::choice("Where should the model run?", &options, usual, false).await?)?;
    if needs_key(engine, &provider).await? {
        login::enter_key(engine, &provider).await?;
    }
    let id = format!("{}/{}", provider.name, choose_model(engine, settings, &provider).await?);
    file.set_model(&id)?;
    let (settings, path) =
        (engine.settings.load(&crate::folders::current()?)?, engine.settings.path().display());
    out(&match settings.model.as_ref().filter(|used| **used != id) {
        None => format!("Pillion now uses {id}. That is saved in {path}.\n"),
        Some(used) => {
            format!("Saved {id} in {path}. PILLION_MODEL or this project names {used}, which comes first.\n")
        }
    });
    for warning in models.resolve(&settings, &id).await?.warnings() {
        out(&format!("{warning}\n"));
    }
    out(
        "Try `pillion exec \"What does this project do?\"`. `pillion doctor` checks the rest, your editors too.\n",
    );
    Ok(())
}

async fn needs_key(engine: &Engine, provider: &Provider) -> Result<bool, String> {
    Ok(match engine.models.key_source(provider) {
        Err(_) => true,
        Ok(KeySource::None) => provider.preset.is_some() && !provider.is_server(),
        Ok(source) => {
            let refusal = login::refusal(engine, provider, &engine.models.client(provider).await?).await;
            refusal.inspect(|refusal| err(&format!("{refusal} That was {source}.\n"))).is_some()
        }
    })
}

/// Whether it can be used as it is, and a remark on that.
async fn state(engine: &Engine, provider: &Provider) -> (bool, String) {
    let models = &engine.models;
    let title = provider.preset.map_or(provider.endpoint.host(), |preset| preset.title.to_owned());
    match models.key_source(provider) {
        Ok(KeySource::None) if provider.is_server() && models.may_look_at(provider) => {
            match installed(engine, provider).await {
                Ok(listed) => {
                    (true, format!("{title}, local: running, with {}", counted(listed.len(), "model")))
                }
                Err(_) => (false, format!("{title}, local: not running")),
            }
        }
        Ok(KeySource::None) if provider.is_server() => (false, format!("{title}, local")),
        Ok(KeySource::None) | Err(_) => (false, format!("{title}: needs a key")),
        Ok(source) => (true, format!("{title}: has {source}")),
    }
}

async fn installed(engine: &Engine, provider: &Provider) -> Result<Vec<Listed>, String> {
    let client = engine.models.client(provider).await?;
    match engine.models.list(provider, &client, None).await {
        Ok(listed) => Ok(listed.to_vec()),
        // A server of the user's own need not have a list.
        Err(Error::NotFound(_)) if provider.preset.is_none() => Ok(Vec::new()),
        Err(error) => Err(error.to_string()),
    }
}

async fn choose_model(engine: &Engine, settings: &Settings, provider: &Provider) -> Result<String, String> {
    let can_pull = provider.endpoint.api == Api::Ollama;
    let mut listed = match provider.is_server() {
        true => installed(engine, provider)
            .await
            .map_err(|error| format!("{error} {}", how_to_start(provider)))?,
        false => {
            let (listed, problem) =
                offered(engine, settings, provider, &engine.models.catalog(settings, true).await.0).await;
            problem.into_iter().for_each(|problem| err(&format!("{problem}\n")));
            listed
        }
    };
    let default = engine.models.default_of(provider).await;
    let default = default.as_deref().and_then(|id| Some(id.split_once('/')?.1));
    listed.reverse();
    listed.sort_by_key(|model| (Some(&*model.id) != default, std::cmp::Reverse(model.created)));
    let mut options: Vec<_> =
        listed.iter().take(MOST_OFFERED).map(|model| (model.id.clone(), describe(&model.facts))).collect();
    let is_there = |name: &str| Listed::find(&listed, name).is_some();
    let to_pull = TO_PULL.iter().filter(|(name, _)| can_pull && !is_there(name));
    options.extend(to_pull.map(|(name, remark)| ((*name).to_owned(), (*remark).to_owned())));
    let name = loop {
        let name = match options.is_empty() {
            true => ask::line("The provider lists no model. The model's name: ").await?,
            false => ask::choice("Which model? Any other name will do too.", &options, 0, true).await?,
        };
        let own = name.strip_prefix(&format!("{}/", provider.name)).filter(|_| !is_there(&name));
        let name = own.unwrap_or(&name).to_owned();
        if can_pull || listed.is_empty() || is_there(&name) {
            break name;
        }
        let question = format!("{} does not list {name}. Use it anyway? [y/N] ", provider.name);
        if ask::line(&question).await?.to_lowercase().starts_with('y') {
            break name;
        }
    };
    if name.is_empty() {
        return Err("No model was named, so the settings are as they were.".to_owned());
    } else if can_pull && !is_there(&name) {
        let client = engine.models.client(provider).await?;
        pull::pull(&client, &name).await?;
        installed(engine, provider).await?;
    }
    Ok(name)
}

fn how_to_start(provider: &Provider) -> &'static str {
    match provider.endpoint.vendor {
        Some(Vendor::Ollama) => {
            "Install Ollama from https://ollama.com, start it with `ollama serve`, and run this again."
        }
        Some(Vendor::LlamaCpp) => {
            "Start `llama-server --jinja --ctx-size 32768 --model FILE`, and run this again."
        }
        Some(Vendor::LmStudio) => "Start LM Studio's server with `lms server start`, and run this again.",
        _ => "Start it, and run this again.",
    }
}
