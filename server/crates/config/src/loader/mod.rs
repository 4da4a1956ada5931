//! Loads a `Config` from the files, and changes those files when the user says so.

mod edits;
mod merge;
mod overrides;
mod parse;
mod saved;
mod trust;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use pillion_policy::{LoginFiles, Rule};
use pillion_process::Environment;
use pillion_text::{to_lf, with_endings_of};
use pillion_workspace::{expand_home, reach_share_of, read_text, resolve, write_text};
use toml_edit::DocumentMut;

pub use self::edits::ProviderTable;
pub use self::overrides::Overrides;
use self::parse::parse_config;
use self::saved::{Saved, SavedRules};
use self::trust::TrustList;
use crate::config::Config;
use crate::error::{ConfigError, FileError};
use crate::folders::Folders;
use crate::lent_keys::LentKeys;
use crate::tool_names::ToolNames;
use pillion_protocol::Project;

const MOST_CACHED: usize = 8;

/// Loads configurations for one client, with that client's flags and environment.
pub struct ConfigLoader {
    /// The user's settings file.
    path: PathBuf,
    data_folder: PathBuf,
    trusted: TrustList,
    saved: SavedRules,
    overrides: Overrides,
    environment: Environment,
    lent_keys: LentKeys,
    tools: ToolNames,
    login_files: LoginFiles,
    /// The latest results, newest first. While the files stay the same, `load` returns the same `Arc`.
    cache: Mutex<Vec<Cached>>,
}

/// A `Config`, with the inputs that it does not hold itself.
struct Cached {
    users_text: String,
    saved: Saved,
    config: Arc<Config>,
}

impl ConfigLoader {
    pub fn new(folders: &Folders, overrides: Overrides, environment: Environment, tools: ToolNames) -> Self {
        Self {
            path: folders.settings_file(),
            data_folder: folders.data_folder().to_owned(),
            trusted: TrustList(folders.trust_file()),
            saved: SavedRules(folders.saved_rules_file()),
            overrides,
            environment,
            lent_keys: LentKeys::default(),
            tools,
            login_files: LoginFiles::default(),
            cache: Mutex::default(),
        }
    }

    /// A loader of the same files for another client.
    pub fn for_client(&self, overrides: Overrides, environment: Environment) -> Self {
        Self {
            path: self.path.clone(),
            data_folder: self.data_folder.clone(),
            trusted: TrustList(self.trusted.0.clone()),
            saved: SavedRules(self.saved.0.clone()),
            overrides,
            environment,
            lent_keys: LentKeys::default(),
            tools: self.tools.clone(),
            login_files: self.login_files.clone(),
            cache: Mutex::default(),
        }
    }

    /// Lends a provider's key for this client's prompts, or with `None` takes it back.
    pub fn lend_key(&self, provider: String, key: Option<String>) {
        self.lent_keys.set(provider, key);
    }

    /// The user's settings file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The folder that holds the history, the keys and the list of trusted projects.
    pub fn data_folder(&self) -> &Path {
        &self.data_folder
    }

    pub fn tool_names(&self) -> &ToolNames {
        &self.tools
    }

    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    /// Reads the files anew each time, so that a corrected file takes effect without a restart.
    pub fn load(&self, workspace: &Path) -> Result<Arc<Config>, ConfigError> {
        let users_text = self.read()?;
        let project = self.project(workspace)?;
        let saved = self.saved.of(workspace)?;
        let mut cache = self.cache.lock();
        let is_current = |cached: &&Cached| {
            cached.users_text == users_text
                && cached.saved == saved
                && cached.config.workspace == workspace
                && cached.config.project == project
        };
        if let Some(cached) = cache.iter().find(is_current) {
            return Ok(cached.config.clone());
        }
        let config = Arc::new(self.build(workspace, &users_text, project, &saved)?);
        config.permissions.read_roots.iter().for_each(|folder| reach_share_of(folder));
        let writable = config.sandbox.writable.iter().map(|folder| resolve(&expand_home(folder)));
        pillion_process::LoginShell::note_writable(writable.chain([workspace.to_owned()]));
        cache.truncate(MOST_CACHED);
        cache.insert(0, Cached { users_text, saved, config: config.clone() });
        Ok(config)
    }

    /// The configuration as it would be with this table in the user's file. Nothing is written.
    pub fn with_provider(&self, workspace: &Path, table: &ProviderTable) -> Result<Config, ConfigError> {
        let mut document: DocumentMut =
            to_lf(&self.read()?).parse().map_err(|error| ConfigError::read(&self.path, error))?;
        table.put_into(&mut document).map_err(|error| ConfigError::read(&self.path, error))?;
        self.build(workspace, &document.to_string(), self.project(workspace)?, &Saved::default())
    }

    /// A workspace's own settings. `None` if it has none, or if they are the user's own file.
    pub fn project(&self, workspace: &Path) -> Result<Option<Project>, ConfigError> {
        Ok(self.trusted.project(workspace)?.filter(|project| resolve(&project.file) != resolve(&self.path)))
    }

    /// Lets a project's own settings take effect for as long as they stay as they are.
    pub fn trust(&self, workspace: &Path, project: &Project) -> Result<(), ConfigError> {
        if let Some(problem) = &project.problem {
            return Err(ConfigError::Untrustable { file: project.file.clone(), problem: problem.clone() });
        }
        parse_config(&project.file, &project.text, &self.tools)?;
        self.trusted.set(workspace, Some(&project.digest)).map(drop)
    }

    /// Takes the trust in a project back. Returns whether it was trusted.
    pub fn distrust(&self, workspace: &Path) -> Result<bool, ConfigError> {
        self.trusted.set(workspace, None)
    }

    /// Saves allow rules for one project.
    pub fn allow(&self, workspace: &Path, rules: &[Rule]) -> Result<(), ConfigError> {
        let rules: Vec<_> = rules.iter().map(Rule::to_string).collect();
        let add = |saved: &mut Saved| {
            saved.declined.retain(|rule| !rules.contains(rule));
            saved.allow.retain(|rule| !rules.contains(rule));
            saved.allow.extend(rules);
        };
        self.saved.change(workspace, add).map(drop)
    }

    /// Remembers that the user has said no to these rules for one project.
    pub fn decline(&self, workspace: &Path, rules: &[Rule]) -> Result<(), ConfigError> {
        let add = |saved: &mut Saved| saved.declined.extend(rules.iter().map(Rule::to_string));
        self.saved.change(workspace, add).map(drop)
    }

    /// Takes an allow rule out of the project's saved rules and the user's settings. Returns whether it was there.
    pub fn revoke(&self, workspace: &Path, rule: &Rule) -> Result<bool, ConfigError> {
        let rule = rule.to_string();
        let was_saved = self.saved.change(workspace, |saved| saved.allow.retain(|listed| *listed != rule))?;
        let was_in_settings = self.edit(|document| Ok(edits::remove_allow_rule(document, &rule)))?;
        Ok(was_saved || was_in_settings)
    }

    pub fn set_model(&self, id: &str) -> Result<(), ConfigError> {
        let set = |document: &mut DocumentMut| {
            edits::set_model(document, id);
            Ok(true)
        };
        self.edit(set).map(drop)
    }

    pub fn set_provider(&self, table: &ProviderTable) -> Result<(), ConfigError> {
        self.edit(|document| table.put_into(document).map(|()| true)).map(drop)
    }

    /// The text of the user's settings file, which is empty if there is no file.
    fn read(&self) -> Result<String, ConfigError> {
        let text = read_text(&self.path).map_err(|error| ConfigError::read(&self.path, error))?;
        Ok(text.unwrap_or_default())
    }

    /// Each of these outranks the one before it: the user's file, the project's, and the flags.
    fn build(
        &self,
        workspace: &Path,
        users_text: &str,
        project: Option<Project>,
        saved: &Saved,
    ) -> Result<Config, ConfigError> {
        // The user's file is parsed alone first, so that a fault in it is reported with its line.
        let mut config = parse_config(&self.path, users_text, &self.tools)?;
        if let Some(project) = project.as_ref().filter(|project| !project.text.is_empty()) {
            let runs_hooks = self.overrides.runs_projects_hooks;
            config = merge::with_project(&self.path, users_text, project, runs_hooks, &self.tools)?;
        }
        config.workspace = workspace.to_owned();
        config.project = project;
        config.environment = self.environment.clone();
        config.default_shell = pillion_process::system::default_shell(&self.environment);
        config.lent_keys = self.lent_keys.clone();
        config.login_files = self.login_files.clone();
        config.saved = self.saved.parse(&saved.allow)?;
        config.declined = self.saved.parse(&saved.declined)?;
        self.overrides.apply(&mut config);
        let permissions = Arc::get_mut(&mut config.permissions).expect("a new config is not shared yet");
        permissions.allow.extend(self.overrides.allow.iter().chain(&config.saved).cloned());
        Ok(config)
    }

    /// Changes the user's settings file, unless it is faulty. Returns what `edit` does: whether anything changed.
    fn edit(
        &self,
        edit: impl FnOnce(&mut DocumentMut) -> Result<bool, FileError>,
    ) -> Result<bool, ConfigError> {
        let text = self.read()?;
        parse_config(&self.path, &text, &self.tools)?;
        let edit_and_write = || -> Result<bool, FileError> {
            let mut document: DocumentMut = to_lf(&text).parse()?;
            let has_changed = edit(&mut document)?;
            if has_changed {
                write_text(&self.path, &with_endings_of(&text, &document.to_string()))?;
            }
            Ok(has_changed)
        };
        edit_and_write().map_err(|error| ConfigError::change(&self.path, error))
    }
}
