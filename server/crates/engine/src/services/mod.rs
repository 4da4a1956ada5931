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
use std::sync::atomic::{AtomicBool, Ordering};

use pillion_config::{Config, ConfigLoader};
use pillion_policy::{PathRules, Survey};
use pillion_store::Store;
use pillion_workspace::Editors;
use tokio::sync::watch;

pub use self::error::Error;
use self::history::History;
use self::kept_folders::KeptFolders;
use self::notifier::Notifier;
use self::records::{Presence, Recovery};
use crate::ids::new_id;
use crate::services::library::Library;
use crate::services::mcp::McpPool;
use crate::services::models::Models;

pub struct Services {
    /// Reads and changes the files of settings, trust and rules. A prompt's settings come from its `Client`.
    pub settings_files: Arc<ConfigLoader>,
    pub editors: Arc<Editors>,
    pub models: Models,
    pub history: History,
    pub mcp: McpPool,
    pub recovery: Recovery,
    pub(crate) store: Store,
    /// Tells this run of Pillion from every other.
    pub(crate) run_id: String,
    /// The process is a host, so work can go on once its editors have left.
    is_host: AtomicBool,
    /// Changes when a session's state or its title does.
    pub(crate) activity: watch::Sender<()>,
    /// Changes when a session gets hunks, or loses the last editor that showed it.
    pub(crate) calls_for_editors: watch::Sender<()>,
    pub(crate) notifier: Notifier,
    pub(crate) kept_folders: KeptFolders,
    pub(crate) presence: Arc<Presence>,
}

impl Services {
    pub(crate) fn new(config: Arc<ConfigLoader>, store: Store) -> Self {
        let presence = Arc::new(Presence::default());
        Self {
            models: Models::new(&config),
            history: History::new(store.clone(), config.data_folder().join("results")),
            mcp: McpPool::new(config.data_folder()),
            recovery: Recovery::new(store.clone(), presence.clone()),
            calls_for_editors: watch::Sender::default(),
            notifier: Notifier::default(),
            kept_folders: KeptFolders::default(),
            settings_files: config,
            editors: Arc::default(),
            store,
            run_id: new_id(),
            is_host: AtomicBool::new(false),
            activity: watch::Sender::default(),
            presence,
        }
    }

    pub fn is_host(&self) -> bool {
        self.is_host.load(Ordering::Relaxed)
    }

    pub fn become_host(&self) {
        self.is_host.store(true, Ordering::Relaxed);
    }

    /// Changes whenever there may be a session that an editor should attach to by itself.
    pub fn watch_calls_for_editors(&self) -> watch::Receiver<()> {
        self.calls_for_editors.subscribe()
    }

    /// Changes whenever a session of this process starts or ends a turn, begins or ceases to wait, or is renamed.
    pub fn watch_activity(&self) -> watch::Receiver<()> {
        self.activity.subscribe()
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
        let loader = self.settings_files.clone();
        pillion_workspace::off_thread(move || work(&loader)).await
    }

    /// Says which paths the model may see in the workspace that `config` was loaded for.
    pub fn paths(&self, config: &Arc<Config>) -> PathRules {
        config.path_rules(vec![config.workspace.clone()], self.settings_files.data_folder())
    }

    /// The instructions, skills, commands and memory of the workspace that `config` was loaded for.
    pub fn library<'a>(&'a self, config: &'a Config) -> Library<'a> {
        Library::new(config, &self.settings_files)
    }

    /// Has the masker learn a workspace's secrets, for text that leaves without a session.
    pub async fn learn_secrets(&self, workspace: &Path) -> Result<(), Error> {
        let workspace = workspace.to_owned();
        let config = self.with_loader(move |loader| loader.load(&workspace)).await?;
        config.learn_keys();
        let paths = self.paths(&config);
        Ok(pillion_workspace::off_thread(move || Survey::default().take(&paths).map(drop)).await?)
    }
}
