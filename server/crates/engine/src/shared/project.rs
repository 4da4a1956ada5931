//! A session's project: its latest `Config`, the user's trust in its own settings, and its saved rules.

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use pillion_config::{Config, ConfigError, ConfigLoader};
use pillion_policy::Rule;
use pillion_protocol::Project as ProjectSettings;
use pillion_workspace::Workspace;

use crate::client::Client;
use crate::services::Services;

pub(crate) struct Project {
    pub services: Arc<Services>,
    /// The client whose flags and environment the settings are loaded with.
    client: Mutex<Arc<Client>>,
    workspace: Arc<Workspace>,
    /// What was last loaded without an error. A running turn has its own, which may be older.
    latest: Mutex<Arc<Config>>,
    /// Held while the files are read or changed, so that an older `Config` never replaces a newer one.
    files: tokio::sync::Mutex<()>,
}

impl Project {
    pub fn load(client: Arc<Client>, workspace: Arc<Workspace>) -> Result<Self, ConfigError> {
        let config = client.config.load(workspace.root())?;
        config.declare_encodings(workspace.root(), workspace.buffers());
        config.learn_keys();
        Ok(Self {
            services: client.services.clone(),
            client: Mutex::new(client),
            workspace,
            latest: Mutex::new(config),
            files: Default::default(),
        })
    }

    pub fn client(&self) -> Arc<Client> {
        self.client.lock().clone()
    }

    /// From here on, the session works with this client's settings and files.
    pub async fn work_for(&self, client: &Arc<Client>) {
        self.workspace.work_for(client.id);
        let earlier = std::mem::replace(&mut *self.client.lock(), client.clone());
        if earlier.id != client.id {
            // Settings that cannot be read are reported by the next turn, which then does nothing.
            let _ = self.reload().await;
        }
    }

    pub fn config(&self) -> Arc<Config> {
        self.latest.lock().clone()
    }

    /// Reads the files anew. After an error the last good `Config` stays.
    pub async fn reload(&self) -> Result<Arc<Config>, ConfigError> {
        let _files = self.files.lock().await;
        let config = self.client().load_config(self.workspace.root()).await?;
        config.declare_encodings(self.workspace.root(), self.workspace.buffers());
        let earlier = std::mem::replace(&mut *self.latest.lock(), config.clone());
        if !Arc::ptr_eq(&earlier, &config) {
            config.learn_keys();
        }
        Ok(config)
    }

    /// Lets the project's own settings take effect, for as long as they stay as they are.
    pub async fn trust(&self, settings: ProjectSettings) -> Result<Arc<Config>, ConfigError> {
        self.save(move |loader, root| loader.trust(root, &settings)).await?;
        self.reload().await
    }

    pub async fn allow(&self, rules: Vec<Rule>) -> Result<(), ConfigError> {
        self.save(move |loader, root| loader.allow(root, &rules)).await?;
        self.reload().await.map(drop)
    }

    /// Remembers that the user has said no to these rules.
    pub async fn decline(&self, rules: Vec<Rule>) -> Result<(), ConfigError> {
        self.save(move |loader, root| loader.decline(root, &rules)).await
    }

    /// Takes an allow rule back, wherever it was saved. Returns whether it was there.
    pub async fn revoke(&self, rule: Rule) -> Result<bool, ConfigError> {
        let was_there = self.save(move |loader, root| loader.revoke(root, &rule)).await?;
        self.reload().await.map(|_| was_there)
    }

    /// Makes one change to the files at a time, since each reads a file and writes it back.
    async fn save<T: Send + 'static>(
        &self,
        change: impl FnOnce(&ConfigLoader, &Path) -> T + Send + 'static,
    ) -> T {
        let _files = self.files.lock().await;
        let root = self.workspace.root().to_owned();
        self.services.with_loader(move |loader| change(loader, &root)).await
    }
}
