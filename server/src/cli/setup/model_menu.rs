//! The question of `pillion setup` about which of a provider's models to use.

use pillion_config::{Config, Provider};
use pillion_engine::Hub;
use pillion_model::{Api, Error, Listed, Preset, PresetKind, Vendor};

use super::pull;
use crate::cli::shared::ask;
use crate::cli::shared::ending::{Cause, Failure};
use crate::cli::shared::offered::{describe, offered};
use crate::terminal::err;

/// Open models that call tools.
const TO_PULL: [(&str, &str); 3] = [
    ("qwen3-coder", "download of about 19 GB; wants 32 GB of memory"),
    ("gpt-oss:20b", "download of about 14 GB; wants 16 GB of memory"),
    ("qwen3:8b", "download of about 5 GB; wants 12 GB of memory"),
];
const MOST_OFFERED: usize = 15;

#[derive(Debug, thiserror::Error)]
enum MenuError {
    #[error("{cause} {cure}")]
    ServerDown { cause: Cause, cure: &'static str },
    #[error("No model was named, so the settings are as they were.")]
    NoModelNamed,
}

/// The models that a server has.
pub async fn installed(hub: &Hub, provider: &Provider) -> Result<Vec<Listed>, Cause> {
    let client = hub.models.client(provider).await?;
    match hub.models.list(provider, &client, None).await {
        Ok(listed) => Ok(listed.to_vec()),
        // A server of the user's own need not have a list.
        Err(Error::NotFound(_)) if provider.preset.is_none() => Ok(Vec::new()),
        Err(error) => Err(error.into()),
    }
}

/// The models to choose from. Fails if the provider is a server that does not answer.
pub async fn list(hub: &Hub, settings: &Config, provider: &Provider) -> Result<Vec<Listed>, Failure> {
    if cloud_of(provider).is_some() {
        return Ok(Vec::new());
    } else if provider.is_server() {
        let listed = installed(hub, provider).await;
        return Ok(listed.map_err(|cause| MenuError::ServerDown { cause, cure: how_to_start(provider) })?);
    }
    let (catalog, _) = hub.models.catalog(settings, true).await;
    let (listed, problem) = offered(hub, settings, provider, &catalog).await;
    if let Some(problem) = problem {
        err(&format!("{problem}\n"));
    }
    Ok(listed)
}

/// Returns the model's name, which Ollama has pulled by then if it had to. The models in `failed` come last.
pub async fn choose(
    hub: &Hub,
    provider: &Provider,
    mut listed: Vec<Listed>,
    failed: &[String],
) -> Result<String, Failure> {
    let can_pull = provider.endpoint.api == Api::Ollama;
    let default = match listed.is_empty() {
        true => None,
        false => hub.models.default_of(provider).await,
    };
    let default = default.as_deref().and_then(|id| Some(id.split_once('/')?.1));
    listed.reverse();
    listed.sort_by_key(|model| (Some(&*model.id) != default, std::cmp::Reverse(model.created)));
    let has_failed = |name: &String| failed.contains(name);
    let remark = |model: &Listed| match has_failed(&model.id) {
        true => "did not work just now".to_owned(),
        false => describe(&model.facts),
    };
    let mut options: Vec<_> =
        listed.iter().take(MOST_OFFERED).map(|model| (model.id.clone(), remark(model))).collect();
    let is_there = |name: &str| Listed::find(&listed, name).is_some();
    let to_pull = TO_PULL.iter().filter(|(name, _)| can_pull && !is_there(name));
    options.extend(to_pull.map(|(name, remark)| ((*name).to_owned(), (*remark).to_owned())));
    options.sort_by_key(|(name, _)| has_failed(name));
    let name = loop {
        let name = match options.is_empty() {
            true => ask_for_name(provider).await?,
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
        return Err(MenuError::NoModelNamed.into());
    } else if can_pull && !is_there(&name) {
        let client = hub.models.client(provider).await?;
        pull::pull(&client, &name).await?;
        installed(hub, provider).await?;
    }
    Ok(name)
}

/// A cloud's list says nothing of what the account has deployed or may use.
fn cloud_of(provider: &Provider) -> Option<&'static Preset> {
    provider.preset.filter(|preset| preset.kind == PresetKind::Cloud)
}

async fn ask_for_name(provider: &Provider) -> Result<String, ask::Error> {
    match cloud_of(provider) {
        None => ask::line("The provider lists no model. The model's name: ").await,
        Some(Preset { vendor: Vendor::Azure | Vendor::Foundry, .. }) => {
            ask::line("Your deployment's name: ").await
        }
        Some(Preset { default_model: "*", .. }) => ask::line("The model's name: ").await,
        Some(Preset { default_model, .. }) => {
            let name = ask::line(&format!("The model's name [{default_model}]: ")).await?;
            Ok(if name.is_empty() { (*default_model).to_owned() } else { name })
        }
    }
}

fn how_to_start(provider: &Provider) -> &'static str {
    match provider.endpoint.vendor() {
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
