//! The settings as the engine uses them.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pillion_model::{Effort, PRESETS};
use pillion_policy::{PathRules, Permissions, PolicyConfig, Rule, Sandbox};
use pillion_protocol::Mode;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::models::Dollars;
use crate::run::Run;
use crate::{commands, files, models};

/// No command inherits these or the presets' own, whether or not a provider in the settings uses them.
const USUAL_KEYS: &str = "ANTHROPIC_AUTH_TOKEN";

/// A project's own settings, which have an effect only while they are trusted. Its restrictions always hold.
#[derive(Clone, Debug, PartialEq)]
pub struct Project {
    pub file: PathBuf,
    pub text: String,
    /// The other files that the digest covers.
    pub others: Vec<String>,
    /// The text of `.mcp.json`.
    pub mcp: Option<String>,
    /// Its folders of skills, which may change without a new question.
    pub skills: Vec<String>,
    /// Why they cannot be read, and so cannot be trusted.
    pub problem: Option<String>,
    pub digest: String,
    pub is_trusted: bool,
    /// As they were at some time.
    pub was_trusted: bool,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// As PROVIDER/NAME.
    pub model: Option<String>,
    /// A flag or a variable named the model, which then outranks a resumed session's own.
    #[serde(skip)]
    pub model_is_forced: bool,
    /// Takes over a turn when the model stays unavailable or has no credit left, as PROVIDER/NAME.
    pub fallback_model: Option<String>,
    /// For new and resumed sessions.
    pub mode: Option<Mode>,
    /// Requests to the model in one turn; 200 by default.
    pub max_steps: Option<NonZeroU32>,
    /// How hard the model reasons.
    pub effort: Option<Effort>,
    /// A flag named it, which then outranks a model's own setting.
    #[serde(skip)]
    pub effort_is_forced: bool,
    /// The spending cap.
    pub max_cost: Option<Dollars>,
    /// A flag set it, so a run that cannot be held to it stops.
    #[serde(skip)]
    pub max_cost_is_forced: bool,
    /// Where models are served, by a name of your choice.
    pub(crate) providers: BTreeMap<String, models::ProviderSettings>,
    /// Facts and choices for one model, by PROVIDER/NAME.
    pub models: BTreeMap<String, models::ModelSettings>,
    pub context: models::Context,
    pub catalog: models::CatalogSettings,
    pub permissions: Arc<Permissions>,
    pub check: Check,
    pub rewind: Rewind,
    pub files: files::Files,
    pub sandbox: Sandbox,
    pub tasks: commands::Tasks,
    pub hooks: commands::Hooks,
    pub reviewer: commands::Reviewer,
    pub agents: Agents,
    pub web: Web,
    pub notify: Notify,
    #[serde(skip)]
    pub run: Run,
    /// The folder that they were loaded for.
    #[serde(skip)]
    pub workspace: PathBuf,
    #[serde(skip)]
    pub project: Option<Project>,
    /// Those of the allow rules that were saved for this project.
    #[serde(skip)]
    pub saved: Vec<Rule>,
    /// The `secrets` rules that the user has said no to for this project.
    #[serde(skip)]
    pub declined: Vec<Rule>,
    /// MCP servers, by name. A faulty one costs only itself.
    #[schemars(with = "BTreeMap<String, crate::McpEntry>")]
    pub mcp: BTreeMap<String, serde_json::Value>,
    /// Those of them that are from the project's file.
    #[serde(skip)]
    pub projects_mcp: Vec<String>,
    /// The providers whose `base_url` is from the project's file.
    #[serde(skip)]
    pub projects_addresses: Vec<String>,
}

/// How the model learns what its edits broke.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Check {
    /// Runs after edits; its output is read as diagnostics.
    pub command: Option<String>,
    /// For that command.
    pub timeout_ms: u64,
    /// For the diagnostics that a plugin forwards.
    pub wait_ms: u64,
}

impl Default for Check {
    fn default() -> Self {
        Self { command: None, timeout_ms: 60_000, wait_ms: 1500 }
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Rewind {
    /// Of the records that rewinds need, over all sessions, and again of the bytes of files that git lacks.
    pub max_mb: NonZeroU32,
}

impl Default for Rewind {
    fn default() -> Self {
        Self { max_mb: NonZeroU32::new(256).expect("not zero") }
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Agents {
    /// Levels of subagents below the session; 0 turns them off.
    pub max_depth: usize,
    /// Under one session, at all depths.
    pub max_running: usize,
}

impl Default for Agents {
    fn default() -> Self {
        Self { max_depth: 2, max_running: 8 }
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Web {
    /// The address of a SearXNG server, for `web_search`.
    pub searxng: Option<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Notify {
    /// Gets a line of JSON at each turn's start and end.
    pub file: Option<PathBuf>,
    /// Is posted the same.
    pub webhook: Option<String>,
    /// Shows a notice when a turn ends or waits for you.
    pub desktop: bool,
}

impl Config {
    /// Says which paths the model may see. `roots` is the workspace, and then the further folders that count as it.
    pub fn path_rules(&self, roots: Vec<PathBuf>, data_folder: &Path) -> PathRules {
        let config = PolicyConfig {
            permissions: self.permissions.clone(),
            sandbox: self.sandbox.clone(),
            declined: self.declined.clone(),
        };
        PathRules::new(Arc::new(config), roots, data_folder)
    }

    /// Puts `files.encodings` into effect for a folder.
    pub fn declare_encodings(&self, folder: &std::path::Path, buffers: &pillion_workspace::Buffers) {
        buffers.encodings.declare(folder, &self.files.encodings.0);
    }

    pub fn effort_for(&self, id: &str) -> Option<Effort> {
        self.models.get(id).and_then(|model| model.effort).filter(|_| !self.effort_is_forced).or(self.effort)
    }

    /// What the settings say of a model.
    pub fn facts(&self, id: &str) -> pillion_model::Facts {
        self.models.get(id).map(models::ModelSettings::facts).unwrap_or_default()
    }

    /// No child inherits these.
    pub fn provider_key_variables(&self) -> Vec<String> {
        let named =
            self.providers.values().flat_map(|own| own.api_key_env.iter().chain(own.headers_env.values()));
        let usual =
            PRESETS.iter().flat_map(|preset| preset.key_variables).copied().chain(USUAL_KEYS.split(' '));
        named.map(String::as_str).chain(usual).map(|name| name.trim().to_owned()).collect()
    }

    /// Nor does a command these, unless it asks for one that `env_keys` names.
    pub fn key_variables(&self) -> Vec<String> {
        [self.provider_key_variables(), self.permissions.env_keys.clone()].concat()
    }

    /// Has the masker learn the keys that these settings name or hold, whatever their variables are called.
    pub fn learn_keys(&self) {
        for name in self.key_variables() {
            pillion_secrets::learn_key(&name, &std::env::var(&name).unwrap_or_default());
        }
    }

    /// Settings that this version cannot honour, which must never pass in silence.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let has_provider =
            |id: &str| id.trim().split_once('/').is_some_and(|(name, _)| self.has_provider(name));
        let astray = self.models.keys().filter(move |id| !has_provider(id));
        astray.map(|id| {
            format!("[models.\"{id}\"] has no effect: its name must be PROVIDER/NAME, with a provider that exists.")
        })
    }
}
