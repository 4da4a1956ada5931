//! A session's project: its latest `Config`, the user's trust in its own settings, and its saved rules.

use std::sync::Arc;

use parking_lot::Mutex;
use pillion_config::{self as config, Config, ConfigError};
use pillion_policy::Rule;
use pillion_workspace::Workspace;

use crate::off_thread;
use crate::services::Services;
use crate::services::library::Library;

pub(crate) struct Project {
    pub services: Arc<Services>,
    workspace: Arc<Workspace>,
    /// What was last loaded without an error. A running turn has its own, which may be older.
    latest: Mutex<Arc<Config>>,
}

impl Project {
    pub fn load(services: Arc<Services>, workspace: Arc<Workspace>) -> Result<Self, ConfigError> {
        let config = services.config.load(workspace.root())?;
        config.declare_encodings(workspace.root(), workspace.buffers());
        config.learn_keys();
        Ok(Self { services, workspace, latest: Mutex::new(config) })
    }

    pub fn config(&self) -> Arc<Config> {
        self.latest.lock().clone()
    }

    /// Reads the files anew. After an error the last good `Config` stays.
    pub fn reload(&self) -> Result<Arc<Config>, ConfigError> {
        let config = self.services.config.load(self.workspace.root())?;
        config.declare_encodings(self.workspace.root(), self.workspace.buffers());
        let earlier = std::mem::replace(&mut *self.latest.lock(), config.clone());
        if !Arc::ptr_eq(&earlier, &config) {
            config.learn_keys();
        }
        Ok(config)
    }

    /// `reload`, off the thread that serves the editor.
    pub async fn reload_off_thread(self: &Arc<Self>) -> Result<Arc<Config>, ConfigError> {
        let project = self.clone();
        off_thread(move || project.reload()).await
    }

    /// Reads instructions, skills, commands or memory, off the thread that serves the editor.
    pub async fn read_library<T: Send + 'static>(
        &self,
        config: &Arc<Config>,
        read: impl FnOnce(&Library<'_>) -> T + Send + 'static,
    ) -> T {
        let services = self.services.clone();
        let config = config.clone();
        off_thread(move || read(&services.library(&config))).await
    }

    /// Lets the project's own settings take effect, for as long as they stay as they are.
    pub fn trust(&self, settings: &config::Project) -> Result<Arc<Config>, ConfigError> {
        self.services.config.trust(self.workspace.root(), settings)?;
        self.reload()
    }

    pub fn allow(&self, rules: &[Rule]) -> Result<(), ConfigError> {
        self.services.config.allow(self.workspace.root(), rules)?;
        self.reload().map(drop)
    }

    /// Remembers that the user has said no to these rules.
    pub fn decline(&self, rules: &[Rule]) -> Result<(), ConfigError> {
        self.services.config.decline(self.workspace.root(), rules)
    }

    /// Takes an allow rule back, wherever it was saved. Returns whether it was there.
    pub fn revoke(&self, rule: &Rule) -> Result<bool, ConfigError> {
        let was_there = self.services.config.revoke(self.workspace.root(), rule)?;
        self.reload().map(|_| was_there)
    }
}
