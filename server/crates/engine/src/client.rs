//! One editor or script, with the flags, the environment and the keys that its prompts run with.

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use pillion_config::{Config, ConfigError, ConfigLoader};
use pillion_protocol::Mode;
use pillion_workspace::{ClientId, off_thread};

use crate::services::Services;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClientKind {
    /// An editor that shows hunks, so that edits can be proposed to it.
    Lsp,
    /// An editor that is asked about each edit.
    Acp,
    /// The command line. Nobody is there to answer a question.
    Script,
}

pub struct Client {
    pub id: ClientId,
    pub kind: ClientKind,
    pub config: Arc<ConfigLoader>,
    pub(crate) services: Arc<Services>,
    /// The digests of the project settings that this client has refused to trust. It is not asked about them again.
    distrusted: Mutex<Vec<String>>,
}

impl std::ops::Deref for Client {
    type Target = Services;

    fn deref(&self) -> &Services {
        &self.services
    }
}

impl Client {
    pub(crate) fn new(services: Arc<Services>, config: Arc<ConfigLoader>, kind: ClientKind) -> Arc<Self> {
        Arc::new(Self { id: ClientId::next(), kind, config, services, distrusted: Mutex::default() })
    }

    /// Reads a workspace's settings, off the thread that serves the editor.
    pub async fn load_config(&self, workspace: &Path) -> Result<Arc<Config>, ConfigError> {
        let loader = self.config.clone();
        let workspace = workspace.to_owned();
        off_thread(move || loader.load(&workspace)).await
    }

    pub(crate) fn distrusts(&self, digest: &str) -> bool {
        self.distrusted.lock().iter().any(|refused| refused == digest)
    }

    pub(crate) fn distrust(&self, digest: String) {
        self.distrusted.lock().push(digest);
    }

    pub(crate) fn is_script(&self) -> bool {
        self.kind == ClientKind::Script
    }

    /// The mode that this client starts a session in.
    pub(crate) fn usual_mode(&self, config: &Config) -> Mode {
        config.mode.unwrap_or(if self.is_script() { Mode::AutoEdit } else { Mode::Suggest })
    }
}
