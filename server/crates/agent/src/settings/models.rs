//! The settings of providers and models, and what they come to with the presets.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::path::Path;
use std::time::Duration;

use pillion_model::{Api, Effort, Endpoint, Facts, PRESETS, Preset, Price, Thinking};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Settings;
use crate::suggestion;

const USUAL_RETRIES: u32 = 4;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ProviderSettings {
    /// Speak as to this built-in provider. Its key is not sent.
    preset: Option<PresetName>,
    /// The protocol that it speaks.
    api: Option<Api>,
    /// Its address.
    base_url: Option<HttpUrl>,
    /// The variable that holds its key.
    pub api_key_env: Option<String>,
    /// A command that prints its key.
    pub api_key_command: Option<String>,
    /// Sent with every request.
    headers: BTreeMap<String, String>,
    /// For each header, the variable that holds its value.
    pub headers_env: BTreeMap<String, String>,
    /// Further tries of a request that fails; 4 by default.
    retries: Option<u32>,
    /// How long a stream may be silent; 300000 by default.
    idle_timeout_ms: Option<NonZeroU64>,
    /// Use the provider's own search.
    pub web_search: bool,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
struct PresetName(&'static Preset);

impl TryFrom<String> for PresetName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let names = || PRESETS.iter().map(|preset| preset.name).collect::<Vec<_>>().join("`, `");
        Preset::named(name.trim())
            .map(Self)
            .ok_or_else(|| format!("unknown preset `{name}`, expected one of `{}`", names()))
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub(crate) struct HttpUrl(pub String);

impl TryFrom<String> for HttpUrl {
    type Error = String;

    fn try_from(url: String) -> Result<Self, String> {
        match url.trim() {
            url if url.starts_with("http://") || url.starts_with("https://") => Ok(Self(url.to_owned())),
            url => Err(format!("`{url}` must start with http:// or https://")),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ModelSettings {
    /// In tokens.
    context_window: Option<NonZeroU64>,
    /// Tokens in one reply.
    pub max_output: Option<NonZeroU64>,
    /// US dollars for a million tokens.
    price: Option<ValidPrice>,
    /// Whether it calls tools.
    tools: Option<bool>,
    /// Whether it sees images.
    images: Option<bool>,
    /// How it is told to reason.
    reasoning: Option<Thinking>,
    /// How hard it reasons.
    pub effort: Option<Effort>,
    /// The tool that it edits files with.
    pub edit_tool: Option<EditTool>,
    /// Use the provider's own search.
    pub web_search: Option<bool>,
}

impl ModelSettings {
    pub fn facts(&self) -> Facts {
        Facts {
            window: self.context_window.map(u64::from),
            max_output: self.max_output.map(u64::from),
            price: self.price.clone().map(|price| price.0),
            tools: self.tools,
            images: self.images,
            thinking: self.reasoning,
            efforts: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Price")]
struct ValidPrice(Price);

impl TryFrom<Price> for ValidPrice {
    type Error = &'static str;

    fn try_from(price: Price) -> Result<Self, Self::Error> {
        if price.is_valid() { Ok(Self(price)) } else { Err("a price must be a number, and not below 0") }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum EditTool {
    Edit,
    ApplyPatch,
}

impl EditTool {
    /// OpenAI trains its models on patches, and everyone else on replacing text.
    pub fn known_to(model: &str) -> Self {
        let name = model.rsplit('/').next().unwrap_or(model);
        let is_openais = ["gpt-", "codex", "o3", "o4"].iter().any(|family| name.starts_with(family));
        if is_openais { Self::ApplyPatch } else { Self::Edit }
    }

    pub fn name(self) -> &'static str {
        if self == Self::Edit { "edit" } else { "apply_patch" }
    }
}

/// An amount of US dollars above zero.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct Dollars(pub f64);

impl TryFrom<f64> for Dollars {
    type Error = &'static str;

    fn try_from(amount: f64) -> Result<Self, Self::Error> {
        (amount.is_finite() && amount > 0.0)
            .then_some(Self(amount))
            .ok_or("it must be an amount of US dollars above 0")
    }
}

impl std::str::FromStr for Dollars {
    type Err = &'static str;

    fn from_str(amount: &str) -> Result<Self, Self::Err> {
        amount.trim().trim_start_matches('$').parse().unwrap_or(f64::NAN).try_into()
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Context {
    /// The share of the window at which the conversation is summarised; 0.8 by default.
    pub compact_at: Share,
    /// How many of the latest images the model is sent.
    pub max_images: usize,
}

impl Default for Context {
    fn default() -> Self {
        Self { compact_at: Share(0.8), max_images: 10 }
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub(crate) struct Share(pub f64);

impl TryFrom<f64> for Share {
    type Error = &'static str;

    fn try_from(share: f64) -> Result<Self, Self::Error> {
        (0.1..=1.0)
            .contains(&share)
            .then_some(Self(share))
            .ok_or("it must be a share of the window, from 0.1 to 1")
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct CatalogSettings {
    /// Where windows and prices are fetched from.
    pub url: Option<HttpUrl>,
}

/// A provider with an address.
#[derive(Clone)]
pub struct Provider {
    pub name: String,
    /// Without its key, which may take a command to get.
    pub endpoint: Endpoint,
    pub preset: Option<&'static Preset>,
    /// The user has spoken of it, so it may be asked things even when Pillion is offline.
    pub is_named: bool,
    /// Where its key usually is.
    pub key_variables: &'static [&'static str],
    pub needs_key: bool,
    pub(crate) own: ProviderSettings,
    /// Whose programs its key command must not run.
    pub(crate) workspace: std::path::PathBuf,
}

impl Provider {
    /// It runs the models itself, unlike a host, which may be reached through a local proxy too.
    pub fn is_server(&self) -> bool {
        self.preset.map_or(self.endpoint.is_local(), Preset::is_local)
    }
}

impl Settings {
    /// The presets, then the user's own.
    pub fn provider_names(&self) -> impl Iterator<Item = &str> {
        let own = self.providers.keys().map(String::as_str).filter(|name| Preset::named(name).is_none());
        PRESETS.iter().map(|preset| preset.name).chain(own)
    }

    pub fn has_provider(&self, name: &str) -> bool {
        self.provider_names().any(|known| known == name)
    }

    /// `file` is only named in errors.
    pub fn provider(&self, name: &str, file: &Path) -> Result<Provider, String> {
        let own = self.providers.get(name).cloned().unwrap_or_default();
        let by_name = Preset::named(name).filter(|_| own.preset.is_none());
        let chosen = own.preset.map(|preset| preset.0).or(by_name);
        let given = own.base_url.clone().map(|url| url.0).or_else(|| url_in_variable(by_name?));
        let Some(base_url) = given.clone().or(chosen.map(|preset| preset.base_url.to_owned())) else {
            let hint = suggestion(name, self.provider_names().filter(|other| *other != name));
            let known = PRESETS.each_ref().map(|preset| preset.name).join(", ");
            return Err(format!(
                "The provider `{name}` has no address. Use one of {known}, or give it a `base_url` under \
                 [providers.{name}] in {}.{hint}",
                file.display()
            ));
        };
        let mut endpoint = Endpoint::plain(Api::Chat, &base_url);
        let by_host = Preset::at(&endpoint.host());
        let preset = by_host.or(chosen);
        endpoint.vendor = preset.map(|preset| preset.vendor);
        endpoint.api = own.api.or(preset.map(|preset| preset.api)).unwrap_or_default();
        endpoint.retries = own.retries.unwrap_or(USUAL_RETRIES);
        endpoint.idle_limit =
            own.idle_timeout_ms.map_or(endpoint.idle_limit, |ms| Duration::from_millis(ms.into()));
        endpoint.headers = own.headers.clone().into_iter().collect();
        let has_model = self.model_ids().any(|id| id.split('/').next() == Some(name));
        Ok(Provider {
            name: name.to_owned(),
            endpoint,
            preset,
            is_named: given.is_some() || has_model || self.providers.contains_key(name),
            // Only the vendor's name or host draws its key. A `preset` is about the wire.
            key_variables: by_host.or(by_name).map_or(&[], |preset| preset.key_variables),
            needs_key: by_host.is_some() && own.headers.is_empty() && own.headers_env.is_empty(),
            own,
            workspace: self.workspace.clone(),
        })
    }

    /// The provider and the model's own name.
    pub fn split<'a>(&self, id: &'a str, file: &Path) -> Result<(Provider, &'a str), String> {
        let parts = id.trim().split_once('/').filter(|(_, name)| !name.is_empty());
        let (provider, name) = parts.ok_or_else(|| {
            format!("The model `{id}` must be written PROVIDER/NAME, such as ollama/qwen3-coder. `pillion models` lists them.")
        })?;
        Ok((self.provider(provider, file)?, name))
    }

    /// The models that the settings name.
    pub fn model_ids(&self) -> impl Iterator<Item = &str> {
        self.model.iter().chain(self.models.keys()).chain(&self.reviewer.model).map(|id| id.trim())
    }
}

/// `OLLAMA_HOST` may be as little as a host or a port, and may be the address that the server listens on.
fn url_in_variable(preset: &Preset) -> Option<String> {
    let value = std::env::var(preset.url_variable?).ok().filter(|value| !value.trim().is_empty())?;
    let value = value.trim().trim_end_matches('/').replace("0.0.0.0:", "127.0.0.1:");
    Some(match value.as_str() {
        _ if value.contains("://") => value,
        "0.0.0.0" => preset.base_url.to_owned(),
        _ if !preset.is_local() => format!("https://{value}"),
        _ if value.starts_with(':') => format!("http://127.0.0.1{value}"),
        _ if value.contains(':') && !value.ends_with(']') => format!("http://{value}"),
        _ => format!("http://{value}:11434"),
    })
}
