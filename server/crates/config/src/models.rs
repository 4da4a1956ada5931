//! The settings of providers and models, and what they come to with the presets.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::path::Path;
use std::time::Duration;

use pillion_model::{Api, Effort, Endpoint, Facts, PRESETS, Preset, PresetKind, Price, Thinking};
use pillion_text::suggestion;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Config;

/// A local server may send nothing for as long as it takes to read a prompt or to write a call.
const LOCAL_IDLE_LIMIT: Duration = Duration::from_secs(60 * 60);

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ProviderSettings {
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
    /// Further tries of a request that fails. By default, a busy provider is tried for two minutes.
    retries: Option<u32>,
    /// How long a stream may be silent; 300000 by default, and an hour for a local server.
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
pub struct HttpUrl(pub String);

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
pub struct ModelSettings {
    /// In tokens.
    pub context_window: Option<NonZeroU64>,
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
pub enum EditTool {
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
pub struct Context {
    /// The share of the window at which the conversation is summarised. By default it is 0.8, or less if the price rises sooner.
    pub compact_at: Option<Share>,
    /// How many of the latest images the model is sent.
    pub max_images: usize,
}

impl Default for Context {
    fn default() -> Self {
        Self { compact_at: None, max_images: 10 }
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct Share(pub f64);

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
pub struct CatalogSettings {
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
    /// The project's settings gave it its address, and not the user's.
    pub is_address_from_project: bool,
    pub own: ProviderSettings,
    /// Whose programs its key command must not run.
    pub workspace: std::path::PathBuf,
}

impl Provider {
    /// Whether it takes the sign-in with ChatGPT in place of a key. Another provider with that `preset` does not.
    pub fn signs_in(&self) -> bool {
        self.preset.is_some_and(|preset| preset.signs_in() && preset.name == self.name)
    }

    /// It runs the models itself, unlike a host, which may be reached through a local proxy too.
    pub fn is_server(&self) -> bool {
        self.preset.map_or(self.endpoint.is_local(), Preset::is_local)
    }

    /// Settles what follows from the choice of a model. Only then may a preset's command for a key run.
    fn for_model(mut self, model: &str) -> Self {
        let Some(preset) = self.preset else { return self };
        self.endpoint.api = self.own.api.or(preset.vendor.api_for(model)).unwrap_or(self.endpoint.api);
        if self.name == preset.name && self.own.api_key_command.is_none() && self.own.api_key_env.is_none() {
            self.own.api_key_command = preset.key_command.map(str::to_owned);
        }
        self
    }
}

impl Config {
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
        let by_name = Preset::named(name).filter(|named| match own.preset {
            Some(PresetName(chosen)) => named.gives_way && chosen.vendor == named.vendor,
            None => !named.gives_way || own.base_url.is_none(),
        });
        let chosen = own.preset.map(|preset| preset.0).or(by_name);
        let given = own.base_url.clone().map(|url| url.0).or_else(|| url_in_variable(by_name?));
        let Some(base_url) = given.clone().or_else(|| usual_address(chosen?)) else {
            if let Some(Preset { name: preset, address_hint, .. }) = chosen {
                return Err(format!(
                    "The provider `{name}` needs your own address. Run `pillion setup`, or put `preset = \"{preset}\"` \
                     and `base_url = \"{address_hint}\"` under [providers.{name}] in {}.",
                    file.display()
                ));
            }
            let hint = suggestion(name, self.provider_names().filter(|other| *other != name));
            let known = PRESETS.each_ref().map(|preset| preset.name).join(", ");
            return Err(format!(
                "The provider `{name}` has no address. Use one of {known}, or give it a `base_url` under \
                 [providers.{name}] in {}.{hint}",
                file.display()
            ));
        };
        let mut endpoint = Endpoint::plain(Api::Chat, &base_url);
        // A plan has the same host as its vendor's API, and must not be paid for with that one's key.
        let by_host = Preset::at(&endpoint.host()).filter(|_| !chosen.is_some_and(Preset::signs_in));
        let preset = by_host.or(chosen);
        endpoint.vendor = preset.map(|preset| preset.vendor);
        endpoint.api = own.api.or(preset.map(|preset| preset.api)).unwrap_or_default();
        endpoint.retries = own.retries;
        if preset.map_or(endpoint.is_local(), Preset::is_local) {
            endpoint.idle_limit = LOCAL_IDLE_LIMIT;
        }
        endpoint.idle_limit =
            own.idle_timeout_ms.map_or(endpoint.idle_limit, |ms| Duration::from_millis(ms.into()));
        endpoint.headers = own.headers.clone().into_iter().collect();
        let has_model = self.model_ids().any(|id| id.split('/').next() == Some(name));
        let is_cloud_or_plan =
            by_name.is_some_and(|preset| matches!(preset.kind, PresetKind::Cloud | PresetKind::Plan));
        let always_needs_key = by_host.is_some() || is_cloud_or_plan;
        Ok(Provider {
            name: name.to_owned(),
            endpoint,
            preset,
            is_named: given.is_some() || has_model || self.providers.contains_key(name),
            // Only the vendor's name or host draws its key. A `preset` is about the wire.
            key_variables: by_host.or(by_name).map_or(&[], |preset| preset.key_variables),
            needs_key: always_needs_key && own.headers.is_empty() && own.headers_env.is_empty(),
            own,
            workspace: self.workspace.clone(),
            is_address_from_project: self.projects_addresses.iter().any(|moved| moved == name),
        })
    }

    /// The provider and the model's own name.
    pub fn split<'a>(&self, id: &'a str, file: &Path) -> Result<(Provider, &'a str), String> {
        let parts = id.trim().split_once('/').filter(|(_, name)| !name.is_empty());
        let (provider, name) = parts.ok_or_else(|| {
            format!("The model `{id}` must be written PROVIDER/NAME, such as ollama/qwen3-coder. `pillion models` lists them.")
        })?;
        Ok((self.provider(provider, file)?.for_model(name), name))
    }

    /// The models that the settings name.
    pub fn model_ids(&self) -> impl Iterator<Item = &str> {
        let others = self.models.keys().chain(&self.reviewer.model).chain(&self.fallback_model);
        self.model.iter().chain(others).map(|id| id.trim())
    }
}

/// The value of an environment variable, unless that is blank.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name.trim()).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn usual_address(preset: &Preset) -> Option<String> {
    match preset.kind {
        PresetKind::Cloud => preset.vendor.address_from(variable),
        _ => Some(preset.base_url.to_owned()),
    }
}

/// `OLLAMA_HOST` may be as little as a host or a port, and may be the address that the server listens on.
fn url_in_variable(preset: &Preset) -> Option<String> {
    let value = variable(preset.url_variable?)?.trim_end_matches('/').replace("0.0.0.0:", "127.0.0.1:");
    Some(match value.as_str() {
        _ if value.contains("://") => value,
        "0.0.0.0" => preset.base_url.to_owned(),
        _ if !preset.is_local() => format!("https://{value}"),
        _ if value.starts_with(':') => format!("http://127.0.0.1{value}"),
        _ if value.contains(':') && !value.ends_with(']') => format!("http://{value}"),
        _ => format!("http://{value}:11434"),
    })
}
