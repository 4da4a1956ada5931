//! What Pillion tells a server of itself, and what it does when a server speaks first.

// Roots are deprecated from 2026-07-28 on, and the servers in use still ask for them.
#![allow(deprecated)]

use std::path::Path;
use std::sync::Arc;

use rmcp::model::{ClientConfig, Implementation, ListRootsResult, ProtocolVersion, Root};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ClientHandler, ErrorData, RoleClient};
use tokio::sync::Notify;
use url::Url;

/// What the keeper of a connection waits on.
#[derive(Default)]
pub(crate) struct Signals {
    /// The lists may have changed.
    pub changed: Notify,
    /// The server may be gone.
    pub doubt: Notify,
    /// The connection has ended.
    pub closed: Notify,
}

#[derive(Clone)]
pub(crate) struct Handler {
    pub roots: ListRootsResult,
    pub signals: Arc<Signals>,
}

impl Handler {
    pub fn new(folder: Option<&Path>) -> Self {
        let root = folder.and_then(|folder| Url::from_file_path(std::path::absolute(folder).ok()?).ok());
        Self {
            roots: ListRootsResult::new(root.map(Root::new).into_iter().collect()),
            signals: Arc::default(),
        }
    }
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        info.client_info = Implementation::new("pillion", env!("CARGO_PKG_VERSION"));
        info.capabilities.roots = (!self.roots.roots.is_empty()).then(Default::default);
        info
    }

    async fn list_roots(&self, _: RequestContext<RoleClient>) -> Result<ListRootsResult, ErrorData> {
        Ok(self.roots.clone())
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.signals.changed.notify_one();
    }

    async fn on_prompt_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.signals.changed.notify_one();
    }

    async fn on_resource_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.signals.changed.notify_one();
    }
}
