//! The settings as the engine uses them. Finding and reading the file is the binary's job.

mod commands;

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pillion_model::{Endpoint, Usage};
use pillion_store::record;
use serde::Deserialize;
use serde::de::IgnoredAny;

pub(crate) use self::commands::{Backend, Hook};
pub use self::commands::{Level, Sandbox};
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

/// No command inherits these, whether or not a provider in the settings uses them.
const USUAL_KEYS: &str = "AI_GATEWAY_API_KEY ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN AZURE_OPENAI_API_KEY DEEPSEEK_API_KEY \
                          GEMINI_API_KEY GOOGLE_API_KEY GROQ_API_KEY MISTRAL_API_KEY OPENAI_API_KEY XAI_API_KEY";
/// A shorter value is a stand-in, such as `none`, and hiding it would garble other text.
const SHORTEST_KEY: usize = 8;

pub trait Source: Send + Sync {
    /// Called for every step, so that a corrected file takes effect without a restart.
    fn load(&self, workspace: &Path) -> Result<Arc<Settings>, String>;
    /// Adds to the user's `allow` rules for good.
    fn allow(&self, rules: &[Rule]) -> Result<(), String>;
    /// Takes one out of them. Returns whether it was there.
    fn revoke(&self, rule: &Rule) -> Result<bool, String>;
    /// Lets a project's own settings take effect for as long as they stay as they are.
    fn trust(&self, workspace: &Path, project: &Project) -> Result<(), String>;
    fn path(&self) -> &Path;
    /// Holds the history and the list of trusted projects.
    fn data_folder(&self) -> &Path;
}

/// A project's own settings, which have an effect only while they are trusted.
#[derive(Clone, Debug, PartialEq)]
pub struct Project {
    pub file: PathBuf,
    pub text: String,
    /// The other files that the digest covers.
    pub others: Vec<String>,
    /// Why they cannot be read, and so cannot be trusted.
    pub problem: Option<String>,
    pub digest: String,
    pub is_trusted: bool,
    /// As they were at some time.
    pub was_trusted: bool,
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
    pub sandbox: Sandbox,
    pub(crate) tasks: commands::Tasks,
    pub(crate) hooks: commands::Hooks,
    pub(crate) reviewer: commands::Reviewer,
    #[serde(skip)]
    pub project: Option<Project>,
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
    pub ask: Vec<Rule>,
    pub deny: Vec<Rule>,
    pub(crate) secrets: Secrets,
    pub(crate) read_roots: Vec<PathBuf>,
    /// Variables that a command gets only if it asks for them.
    pub(crate) env_keys: Vec<String>,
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
    pub(crate) fn priced(&self, usage: Option<Usage>) -> Option<record::Usage> {
        let Usage { input, cached, output, reasoning, cost_usd } = usage?;
        let cost = |price: Price| (input as f64 * price.input + output as f64 * price.output) / 1e6;
        Some(record::Usage { input, cached, output, reasoning, cost_usd: self.price.map(cost).or(cost_usd) })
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

    /// No child inherits these.
    pub(crate) fn provider_key_variables(&self) -> Vec<String> {
        let named = self.providers.values().filter_map(|provider| provider.api_key_env.as_deref());
        let usual =
            BUILT_IN.iter().filter_map(|(.., variable)| *variable).chain(USUAL_KEYS.split_whitespace());
        named.chain(usual).map(|name| name.trim().to_owned()).collect()
    }

    /// Nor does a command these, unless it asks for one that `env_keys` names.
    pub(crate) fn key_variables(&self) -> Vec<String> {
        [self.provider_key_variables(), self.permissions.env_keys.clone()].concat()
    }

    /// A command can come by a key in other ways, and what it prints is stored and sent.
    pub(crate) fn redacted(&self, mut text: String) -> String {
        for name in self.key_variables() {
            let key = std::env::var(&name).unwrap_or_default();
            if key.trim().len() >= SHORTEST_KEY && text.contains(key.trim()) {
                text = text.replace(key.trim(), &format!("[{name}]"));
            }
        }
        text
    }

    /// Settings that this version cannot honour, which must never pass in silence.
    pub(crate) fn warnings(&self) -> impl Iterator<Item = &'static str> {
        (!self.mcp.is_empty())
            .then_some("This version starts no MCP servers: [mcp] has no effect.")
            .into_iter()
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
