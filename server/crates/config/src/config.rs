//! `Config`: all that one client has configured for one workspace. `ConfigLoader` makes it, and it never changes.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pillion_model::{Effort, PRESETS, Preset};
use pillion_policy::{LoginFiles, PathRules, Permissions, PolicyConfig, Rule, Sandbox};
use pillion_process::Environment;
use pillion_protocol::{Mode, ShellKind};
use pillion_secrets::{Suspicion, secrets_in_value};
use pillion_text::suggestion;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::lent_keys::LentKeys;
use crate::models::Dollars;
use crate::provider::{MissingAddress, Provider, ProviderContext, ProviderError, ProviderSettings};
use crate::run::Run;
use crate::tables::{Agents, Check, Host, Notify, Rewind, Trials, Web};
use crate::{commands, files, models};
use pillion_protocol::Project;

/// Variables that often hold a provider's key, though no preset reads them. No command inherits them.
const OTHER_KEY_VARIABLES: [&str; 1] = ["ANTHROPIC_AUTH_TOKEN"];

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Settings")]
pub struct Config {
    /// The model, as PROVIDER/NAME.
    pub model: Option<String>,
    /// A flag or a variable named the model, which then outranks a resumed session's own.
    #[serde(skip)]
    pub model_is_forced: bool,
    /// The model that takes over a turn when the usual one stays unavailable or has no credit left, as PROVIDER/NAME.
    pub fallback_model: Option<String>,
    /// The mode of new and resumed sessions.
    pub mode: Option<Mode>,
    /// The most requests to the model in one turn; 200 by default.
    pub max_steps: Option<NonZeroU32>,
    /// How hard the model reasons.
    pub effort: Option<Effort>,
    /// A flag named the effort, which then outranks a model's own setting.
    #[serde(skip)]
    pub effort_is_forced: bool,
    /// The spending cap.
    pub max_cost: Option<Dollars>,
    /// A flag set the spending cap, so a run that cannot be held to it stops.
    #[serde(skip)]
    pub max_cost_is_forced: bool,
    /// The shell for commands, hooks and the check. By default it is bash, and on Windows the first that is installed of
    /// Git Bash, PowerShell and cmd.
    pub(crate) shell: Option<ShellKind>,
    /// The system's default shell for this client. It is looked for once, so that a line runs in the shell that it was judged for.
    #[serde(skip)]
    pub(crate) default_shell: ShellKind,
    /// Where models are served, by a name of your choice.
    pub(crate) providers: BTreeMap<String, ProviderSettings>,
    /// Facts and choices for one model, by PROVIDER/NAME.
    pub models: BTreeMap<String, models::ModelSettings>,
    pub context: models::Context,
    pub catalog: models::CatalogSettings,
    pub permissions: Arc<Permissions>,
    pub check: Check,
    pub rewind: Rewind,
    pub trials: Trials,
    pub files: files::Files,
    pub sandbox: Sandbox,
    pub tasks: commands::Tasks,
    pub hooks: commands::Hooks,
    pub reviewer: commands::Reviewer,
    pub agents: Agents,
    pub web: Web,
    pub notify: Notify,
    pub host: Host,
    #[serde(skip)]
    pub run: Run,
    /// The environment variables of the client that this was loaded for.
    #[serde(skip)]
    pub environment: Environment,
    #[serde(skip)]
    pub(crate) lent_keys: LentKeys,
    /// The loader's record of the files with logins, which outlasts any one `Config`.
    #[serde(skip)]
    pub(crate) login_files: LoginFiles,
    /// The folder that this was loaded for.
    #[serde(skip)]
    pub workspace: PathBuf,
    #[serde(skip)]
    pub project: Option<Project>,
    /// The allow rules that were saved for this project.
    #[serde(skip)]
    pub saved: Vec<Rule>,
    /// The `secrets` rules that the user has said no to for this project.
    #[serde(skip)]
    pub declined: Vec<Rule>,
    /// MCP servers, by name. A faulty one costs only itself.
    #[schemars(with = "BTreeMap<String, crate::McpEntry>")]
    pub mcp: BTreeMap<String, serde_json::Value>,
    /// The names of the MCP servers that are from the project's file.
    #[serde(skip)]
    pub projects_mcp: Vec<String>,
    /// The providers whose `base_url` is from the project's file.
    #[serde(skip)]
    pub projects_addresses: Vec<String>,
}

impl Config {
    /// Says which paths the model may see. `roots` is the workspace, and then the further folders that count as it.
    pub fn path_rules(&self, roots: Vec<PathBuf>, data_folder: &Path) -> PathRules {
        let config = PolicyConfig {
            permissions: self.permissions.clone(),
            sandbox: self.sandbox.clone(),
            declined: self.declined.clone(),
            environment: self.login_shell().environment(),
            login_files: self.login_files.clone(),
        };
        PathRules::new(Arc::new(config), roots, data_folder)
    }

    /// Puts `files.encodings` into effect for a folder.
    pub fn declare_encodings(&self, folder: &Path, buffers: &pillion_workspace::Buffers) {
        buffers.encodings.declare(folder, &self.files.encodings.0);
    }

    pub fn effort_for(&self, id: &str) -> Option<Effort> {
        self.models.get(id).and_then(|model| model.effort).filter(|_| !self.effort_is_forced).or(self.effort)
    }

    /// The facts that the settings give for a model.
    pub fn facts(&self, id: &str) -> pillion_model::Facts {
        self.models.get(id).map(models::ModelSettings::facts).unwrap_or_default()
    }

    /// The variables that hold providers' keys. No child process inherits them.
    pub fn provider_key_variables(&self) -> Vec<String> {
        let named =
            self.providers.values().flat_map(|own| own.api_key_env.iter().chain(own.headers_env.values()));
        let usual =
            PRESETS.iter().flat_map(|preset| preset.key_variables).copied().chain(OTHER_KEY_VARIABLES);
        named.map(String::as_str).chain(usual).map(|name| name.trim().to_owned()).collect()
    }

    /// The variables that a command does not inherit: providers' keys, and those of `env_keys` unless it asks.
    pub fn key_variables(&self) -> Vec<String> {
        [self.provider_key_variables(), self.permissions.env_keys.clone()].concat()
    }

    /// The shell for the lines that run on this system whatever the sandbox is: hooks, and the user's own commands.
    pub fn users_shell(&self) -> ShellKind {
        self.shell.unwrap_or(self.default_shell)
    }

    /// The shell for the agent's commands and the check. A wrapper leads to a Unix system.
    pub fn agents_shell(&self) -> ShellKind {
        self.shell.unwrap_or(if self.sandbox.wrapper.is_empty() {
            self.default_shell
        } else {
            ShellKind::Bash
        })
    }

    /// The client's login shell, which may have more programs on its PATH than the client has.
    pub fn login_shell(&self) -> pillion_process::LoginShell {
        pillion_process::LoginShell::new(&self.environment, &self.workspace)
    }

    /// The client's PATH without the folders in the workspace, whose programs must not run unasked.
    pub fn search_path_outside_project(&self) -> std::ffi::OsString {
        pillion_workspace::search_path_outside(
            self.login_shell().environment().get("PATH").unwrap_or_default(),
            &self.workspace,
        )
    }

    /// The variables that a child process starts from.
    pub fn environment_without_keys(&self) -> Environment {
        self.environment.without(&self.key_variables())
    }

    /// Has the masker learn the secrets in the environment: the variables that look like keys by their names, and
    /// those that these settings name as keys.
    pub fn learn_keys(&self) {
        for (name, value) in self.environment.iter() {
            let name = name.to_string_lossy();
            pillion_secrets::learn(secrets_in_value(&name, &value.to_string_lossy(), Suspicion::ByName));
        }
        for name in self.key_variables() {
            pillion_secrets::learn_key(&name, &self.environment.text(&name).unwrap_or_default());
        }
    }

    /// Whether PILLION_OFFLINE is set, so that only what the user has named is contacted.
    pub fn is_offline(&self) -> bool {
        is_offline(&self.environment)
    }

    /// The names of the presets, and then of the user's own providers.
    pub fn provider_names(&self) -> impl Iterator<Item = &str> {
        let own = self.providers.keys().map(String::as_str).filter(|name| Preset::named(name).is_none());
        PRESETS.iter().map(|preset| preset.name).chain(own)
    }

    pub fn has_provider(&self, name: &str) -> bool {
        self.provider_names().any(|known| known == name)
    }

    /// The provider of this name. `file` is the user's settings file, which is only named in errors.
    pub fn provider(&self, name: &str, file: &Path) -> Result<Provider, ProviderError> {
        let has_model = self.model_ids().any(|id| id.split('/').next() == Some(name));
        let context = ProviderContext {
            is_mentioned: has_model || self.providers.contains_key(name),
            is_address_from_project: self.projects_addresses.iter().any(|moved| moved == name),
            workspace: self.workspace.clone(),
            environment: &self.environment,
            lent_keys: &self.lent_keys,
        };
        let own = self.providers.get(name).cloned().unwrap_or_default();
        Provider::new(name, own, context).map_err(|MissingAddress { preset }| match preset {
            Some(preset) => {
                ProviderError::NeedsOwnAddress { name: name.to_owned(), preset, file: file.to_owned() }
            }
            None => ProviderError::NoAddress {
                name: name.to_owned(),
                file: file.to_owned(),
                suggestion: suggestion(name, self.provider_names().filter(|other| *other != name)),
            },
        })
    }

    /// Splits a model's id into its provider and the model's own name.
    pub fn split<'a>(&self, id: &'a str, file: &Path) -> Result<(Provider, &'a str), ProviderError> {
        let parts = id.trim().split_once('/').filter(|(_, name)| !name.is_empty());
        let (provider, name) = parts.ok_or_else(|| ProviderError::MalformedModelId { id: id.to_owned() })?;
        Ok((self.provider(provider, file)?.for_model(name), name))
    }

    /// The models that the settings name.
    pub fn model_ids(&self) -> impl Iterator<Item = &str> {
        let others = self.models.keys().chain(&self.reviewer.model).chain(&self.fallback_model);
        self.model.iter().chain(others).map(|id| id.trim())
    }

    /// A message for each setting that has no effect.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let has_provider =
            |id: &str| id.trim().split_once('/').is_some_and(|(name, _)| self.has_provider(name));
        let without_provider = self.models.keys().filter(move |id| !has_provider(id));
        without_provider.map(|id| {
            format!("[models.\"{id}\"] has no effect: its name must be PROVIDER/NAME, with a provider that exists.")
        })
    }
}

/// Whether PILLION_OFFLINE is set in this environment.
pub fn is_offline(environment: &Environment) -> bool {
    environment.text("PILLION_OFFLINE").is_some_and(|value| value != "0" && value != "false")
}
