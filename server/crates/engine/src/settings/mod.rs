//! The settings as the engine uses them. Finding and reading the file is the binary's job.

mod commands;
mod files;
mod models;
mod run;
#[cfg(test)]
mod schema;

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pillion_model::{Effort, PRESETS};
use schemars::JsonSchema;
use serde::Deserialize;

pub(crate) use self::commands::{Backend, Hook};
pub use self::commands::{Level, Sandbox};
pub(crate) use self::models::EditTool;
pub use self::models::{Dollars, Provider};
pub use self::run::{Run, ToolPattern};
use crate::policy::Secrets;
use crate::{Mode, Rule};

/// No command inherits these or the presets' own, whether or not a provider in the settings uses them.
const USUAL_KEYS: &str = "ANTHROPIC_AUTH_TOKEN";

pub trait Source: Send + Sync {
    /// Called for every step, so that a corrected file takes effect without a restart.
    fn load(&self, workspace: &Path) -> Result<Arc<Settings>, String>;
    /// Saves allow rules for one project.
    fn allow(&self, workspace: &Path, rules: &[Rule]) -> Result<(), String>;
    /// Remembers that the user has said no to these rules for one project.
    fn decline(&self, workspace: &Path, rules: &[Rule]) -> Result<(), String>;
    /// Takes an allow rule out of the project's saved ones and the user's settings. Returns whether it was there.
    fn revoke(&self, workspace: &Path, rule: &Rule) -> Result<bool, String>;
    /// Lets a project's own settings take effect for as long as they stay as they are.
    fn trust(&self, workspace: &Path, project: &Project) -> Result<(), String>;
    fn path(&self) -> &Path;
    /// Holds the history and the list of trusted projects.
    fn data_folder(&self) -> &Path;
}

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
pub struct Settings {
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
    providers: BTreeMap<String, models::ProviderSettings>,
    /// Facts and choices for one model, by PROVIDER/NAME.
    pub(crate) models: BTreeMap<String, models::ModelSettings>,
    pub(crate) context: models::Context,
    pub(crate) catalog: models::CatalogSettings,
    pub permissions: Permissions,
    pub(crate) check: Check,
    pub(crate) rewind: Rewind,
    pub(crate) files: files::Files,
    pub sandbox: Sandbox,
    pub(crate) tasks: commands::Tasks,
    pub(crate) hooks: commands::Hooks,
    pub(crate) reviewer: commands::Reviewer,
    pub(crate) agents: Agents,
    pub(crate) web: Web,
    pub(crate) notify: crate::announcer::Notify,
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
    #[schemars(with = "BTreeMap<String, crate::mcp::Entry>")]
    pub(crate) mcp: BTreeMap<String, serde_json::Value>,
    /// Those of them that are from the project's file.
    #[serde(skip)]
    pub projects_mcp: Vec<String>,
    /// The providers whose `base_url` is from the project's file.
    #[serde(skip)]
    pub projects_addresses: Vec<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Permissions {
    /// Calls that need no approval, such as `shell(cargo test *)`.
    pub allow: Vec<Rule>,
    /// Calls that ask in every mode.
    pub ask: Vec<Rule>,
    /// Calls that are forbidden.
    pub deny: Vec<Rule>,
    /// Files to keep from the model, besides the usual ones.
    pub(crate) secrets: Secrets,
    /// Folders outside the workspace that can be read without asking.
    pub(crate) read_roots: Vec<PathBuf>,
    /// Variables that a command gets only if it asks for them.
    pub(crate) env_keys: Vec<String>,
}

/// How the model learns what its edits broke.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Check {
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
pub(crate) struct Rewind {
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
pub(crate) struct Agents {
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
pub(crate) struct Web {
    /// The address of a SearXNG server, for `web_search`.
    pub searxng: Option<String>,
}

impl Settings {
    pub(crate) fn effort_for(&self, id: &str) -> Option<Effort> {
        self.models.get(id).and_then(|model| model.effort).filter(|_| !self.effort_is_forced).or(self.effort)
    }

    /// What the settings say of a model.
    pub fn facts(&self, id: &str) -> pillion_model::Facts {
        self.models.get(id).map(models::ModelSettings::facts).unwrap_or_default()
    }

    /// No child inherits these.
    pub(crate) fn provider_key_variables(&self) -> Vec<String> {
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
    pub(crate) fn learn_keys(&self) {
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
