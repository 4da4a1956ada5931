//! What all the sessions of one process share. Nothing here knows of a session's state.

mod error;
pub mod history;
pub mod images;
mod kept_folders;
pub mod library;
pub mod mcp;
pub(crate) mod models;
pub(crate) mod notifier;
pub(crate) mod records;
pub(crate) mod web;

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use pillion_config::{Config, ConfigError, ConfigLoader};
use pillion_policy::{PathRules, Survey};
use pillion_protocol::Mode;
use pillion_store::Store;

pub use self::error::Error;
use self::history::History;
use self::kept_folders::KeptFolders;
use self::notifier::Notifier;
use self::records::{Presence, Recovery};
use crate::services::library::Library;
use crate::services::mcp::McpPool;
use crate::services::models::Models;

pub struct Services {
    pub config: Arc<ConfigLoader>,
    pub models: Models,
    pub history: History,
    pub mcp: McpPool,
    pub recovery: Recovery,
    pub(crate) store: Store,
    /// The mode of a new session when neither a flag nor the settings name one.
    pub(crate) default_mode: Mode,
    /// The digests of the project settings that the user has refused to trust. They are not asked about again.
    distrusted: Mutex<Vec<String>>,
    pub(crate) notifier: Notifier,
    pub(crate) kept_folders: KeptFolders,
    pub(crate) presence: Arc<Presence>,
}

impl Services {
    pub(crate) fn new(config: ConfigLoader, store: Store, default_mode: Mode) -> Self {
        let presence = Arc::new(Presence::default());
        Self {
            models: Models::new(&config),
            history: History::new(store.clone(), config.data_folder().join("results")),
            mcp: McpPool::new(config.data_folder()),
            recovery: Recovery::new(store.clone(), presence.clone()),
            distrusted: Mutex::default(),
            notifier: Notifier::default(),
            kept_folders: KeptFolders::default(),
            config: Arc::new(config),
            store,
            default_mode,
            presence,
        }
    }

    /// Reads a workspace's settings, off the thread that serves the editor.
    pub async fn load_config(&self, workspace: &Path) -> Result<Arc<Config>, ConfigError> {
        let workspace = workspace.to_owned();
        self.with_loader(move |loader| loader.load(&workspace)).await
    }

    /// Reads or changes instructions, skills, commands or memory, off the thread that serves the editor.
    pub async fn with_library<T: Send + 'static>(
        &self,
        config: &Arc<Config>,
        work: impl FnOnce(&Library<'_>) -> T + Send + 'static,
    ) -> T {
        let config = config.clone();
        self.with_loader(move |loader| work(&Library::new(&config, loader))).await
    }

    /// Reads or changes the files of settings, trust and rules, off the thread that serves the editor.
    pub(crate) async fn with_loader<T: Send + 'static>(
        &self,
        work: impl FnOnce(&ConfigLoader) -> T + Send + 'static,
    ) -> T {
        let loader = self.config.clone();
        pillion_workspace::off_thread(move || work(&loader)).await
    }

    /// Whether the user has refused, in this process, to trust the project settings with this digest.
    pub(crate) fn is_distrusted(&self, digest: &str) -> bool {
        self.distrusted.lock().iter().any(|refused| refused == digest)
    }

    pub(crate) fn distrust(&self, digest: String) {
        self.distrusted.lock().push(digest);
    }

    /// Says which paths the model may see in the workspace that `config` was loaded for.
    pub fn paths(&self, config: &Arc<Config>) -> PathRules {
        config.path_rules(vec![config.workspace.clone()], self.config.data_folder())
    }

    /// The instructions, skills, commands and memory of the workspace that `config` was loaded for.
    pub fn library<'a>(&'a self, config: &'a Config) -> Library<'a> {
        Library::new(config, &self.config)
    }

    /// Has the masker learn a workspace's secrets, for text that leaves without a session.
    pub async fn learn_secrets(&self, workspace: &Path) -> Result<(), Error> {
        let config = self.load_config(workspace).await?;
        config.learn_keys();
        let paths = self.paths(&config);
        Ok(pillion_workspace::off_thread(move || Survey::default().take(&paths).map(drop)).await?)
    }
}
