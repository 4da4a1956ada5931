//! The settings as the engine uses them. Finding and reading the file is the binary's job.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pillion_model::{Endpoint, Usage};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::policy::Secrets;
use crate::{Mode, Rule, suggestion};

/// Name, base URL and key variable of the providers that need no settings.
const BUILT_IN: [(&str, &str, Option<&str>); 5] = [
    ("llamacpp", "http://127.0.0.1:8080/v1", None),
    ("lmstudio", "http://127.0.0.1:1234/v1", None),
    ("ollama", "http://127.0.0.1:11434/v1", None),
    ("openrouter", "https://openrouter.ai/api/v1", Some("OPENROUTER_API_KEY")),
    ("vllm", "http://127.0.0.1:8000/v1", None),
];

pub trait Source: Send + Sync {
    /// Called for every step, so that a corrected file takes effect without a restart.
    fn load(&self) -> Result<Arc<Settings>, String>;
    /// Adds to the user's `allow` rules for good.
    fn allow(&self, rules: &[Rule]) -> Result<(), String>;
    fn path(&self) -> &Path;
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub model: Option<String>,
    /// A flag or a variable named the model, which then outranks a resumed session's own.
    #[serde(skip)]
    pub model_is_forced: bool,
    pub mode: Option<Mode>,
    pub max_steps: Option<NonZeroU32>,
    providers: BTreeMap<String, Provider>,
    models: BTreeMap<String, ModelSettings>,
    pub permissions: Permissions,
    pub(crate) check: Check,
    pub(crate) rewind: Rewind,
    sandbox: Option<BTreeMap<String, serde_json::Value>>,
    mcp: BTreeMap<String, IgnoredAny>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Provider {
    api: Api,
    base_url: Option<BaseUrl>,
    api_key_env: Option<String>,
    retries: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Api {
    #[default]
    Chat,
    Responses,
    Anthropic,
    Gemini,
    Ollama,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
struct BaseUrl(String);

impl TryFrom<String> for BaseUrl {
    type Error = String;

    fn try_from(url: String) -> Result<Self, String> {
        match url.trim() {
            url if url.starts_with("http://") || url.starts_with("https://") => Ok(Self(url.to_owned())),
            url => Err(format!("`{url}` must start with http:// or https://")),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ModelSettings {
    context_window: Option<u64>,
    price: Option<Price>,
}

/// US dollars per million tokens.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Price {
    input: f64,
    output: f64,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Permissions {
    pub allow: Vec<Rule>,
    pub(crate) ask: Vec<Rule>,
    pub(crate) deny: Vec<Rule>,
    pub(crate) secrets: Secrets,
    pub(crate) read_roots: Vec<PathBuf>,
}

/// How the model learns what its edits broke.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Check {
    pub command: Option<String>,
    pub timeout_ms: u64,
    /// For the editor's diagnostics.
    pub wait_ms: u64,
}

impl Default for Check {
    fn default() -> Self {
        Self { command: None, timeout_ms: 60_000, wait_ms: 1500 }
    }
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Rewind {
    pub max_mb: NonZeroU32,
}

impl Default for Rewind {
    fn default() -> Self {
        Self { max_mb: NonZeroU32::new(256).expect("not zero") }
    }
}

/// A model that can be called.
pub struct Model {
    /// `PROVIDER/NAME`.
    pub id: String,
    pub(crate) name: String,
    pub(crate) endpoint: Endpoint,
    pub(crate) context_window: Option<u64>,
    price: Option<Price>,
}

impl Model {
    pub(crate) fn cost(&self, usage: Usage) -> Option<f64> {
        let priced =
            |price: Price| (usage.input as f64 * price.input + usage.output as f64 * price.output) / 1e6;
        self.price.map(priced).or(usage.cost_usd)
    }
}

impl Settings {
    /// `id` falls back to the `model` setting. `file` is only named in errors.
    pub fn resolve(&self, id: Option<&str>, file: &Path) -> Result<Model, String> {
        let file = file.display();
        let id = id.or(self.model.as_deref()).map(str::trim).ok_or_else(|| {
            format!(
                "No model is set. Put `model = \"PROVIDER/NAME\"` in {file} or set PILLION_MODEL, for example to \
                 ollama/qwen3-coder. The built-in providers are {}.",
                BUILT_IN.map(|(name, ..)| name).join(", ")
            )
        })?;
        let Some((provider_name, name)) = id.split_once('/').filter(|(_, name)| !name.is_empty()) else {
            return Err(format!(
                "The model `{id}` must be written PROVIDER/NAME, such as ollama/qwen3-coder."
            ));
        };
        let built_in = BUILT_IN.iter().find(|(name, ..)| *name == provider_name);
        let provider = self.providers.get(provider_name).cloned().unwrap_or_default();
        let Some(base_url) =
            provider.base_url.map(|url| url.0).or(built_in.map(|(_, url, _)| url.to_string()))
        else {
            let others = self.providers.keys().map(String::as_str).filter(|name| *name != provider_name);
            let hint = suggestion(provider_name, others.chain(BUILT_IN.map(|(name, ..)| name)));
            return Err(format!(
                "The provider `{provider_name}` has no address. Give it a `base_url` under \
                 [providers.{provider_name}] in {file}.{hint}"
            ));
        };
        if provider.api != Api::Chat {
            return Err(format!(
                "This version speaks only `api = \"chat\"`. Change [providers.{provider_name}] in {file}."
            ));
        }
        let key_variable = provider.api_key_env.as_deref().or(built_in.and_then(|(.., variable)| *variable));
        let api_key = key_variable.map(|variable| read_key(variable.trim(), provider_name)).transpose()?;
        let ModelSettings { context_window, price } = self.models.get(id).copied().unwrap_or_default();
        let endpoint = Endpoint { base_url, api_key, retries: provider.retries.unwrap_or(4) };
        Ok(Model { id: id.to_owned(), name: name.to_owned(), endpoint, context_window, price })
    }

    /// The models that the settings name.
    pub fn model_ids(&self) -> impl Iterator<Item = &str> {
        self.model.iter().chain(self.models.keys()).map(String::as_str)
    }

    /// Whether a file must be kept from the model where nobody is asked about it.
    pub fn hides(&self, root: &Path, path: &Path) -> bool {
        crate::policy::hides(&self.permissions, root, path, None)
    }

    /// Commands must not inherit these.
    pub(crate) fn key_variables(&self) -> Vec<String> {
        let named = self.providers.values().filter_map(|provider| provider.api_key_env.as_deref());
        named
            .chain(BUILT_IN.iter().filter_map(|(.., variable)| *variable))
            .map(|name| name.trim().to_owned())
            .collect()
    }

    /// Settings that this version cannot honour, which must never pass in silence.
    pub(crate) fn warnings(&self) -> impl Iterator<Item = &'static str> {
        let wants_sandbox =
            self.sandbox.as_ref().is_some_and(|table| table.get("level").is_none_or(|level| level != "off"));
        let sandbox = wants_sandbox.then_some("This version has no sandbox: [sandbox] has no effect.");
        sandbox.into_iter().chain(
            (!self.mcp.is_empty()).then_some("This version starts no MCP servers: [mcp] has no effect."),
        )
    }
}

fn read_key(variable: &str, provider: &str) -> Result<String, String> {
    // People paste the key itself here, and it must not be echoed into logs or history.
    let is_usual_name = variable.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    match std::env::var(variable) {
        Ok(key) if !key.trim().is_empty() => Ok(key.trim().to_owned()),
        _ if !is_usual_name => Err(format!(
            "`api_key_env` of the provider `{provider}` names no variable that is set. It must be a name, not the key."
        )),
        _ => Err(format!(
            "The provider `{provider}` needs a key. Set {variable} where Pillion or the editor starts."
        )),
    }
}
