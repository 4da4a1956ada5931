//! The slash commands that stand for a prompt: those in files, the skills, and the prompts of MCP servers.

use std::sync::Arc;

use parking_lot::Mutex;
use pillion_protocol::Event;
use tokio::sync::watch;

use super::project::Project;
use super::subscribers::Subscribers;
use crate::services::library::commands::Command;
use crate::shared::mcp_servers::McpServers;

pub(crate) struct CustomCommands {
    project: Arc<Project>,
    mcp: Arc<McpServers>,
    subscribers: Arc<Subscribers>,
    /// The commands as a door last listed them for its client.
    listed: Mutex<Option<Vec<Command>>>,
}

impl CustomCommands {
    pub fn new(project: Arc<Project>, mcp: Arc<McpServers>, subscribers: Arc<Subscribers>) -> Self {
        Self { project, mcp, subscribers, listed: Mutex::default() }
    }

    pub fn all(&self) -> Vec<Command> {
        let in_files = self.project.services.library(&self.project.config()).commands();
        [in_files.items, self.mcp.commands()].concat()
    }

    /// The commands for a door to list. `CommandsChanged` follows any later change to them.
    pub fn list(&self) -> Vec<Command> {
        self.listed.lock().insert(self.all()).clone()
    }

    /// Reads the files anew, warns of those that are of no use, and says if the listed commands are out of date.
    pub async fn refresh(&self) {
        let found = self.project.read_library(&self.project.config(), |library| library.commands()).await;
        for warning in found.warnings {
            self.subscribers.warn_once(warning);
        }
        self.announce_if_changed([found.items, self.mcp.commands()].concat());
    }

    /// Says whenever an MCP server's prompts change.
    pub fn follow(self: &Arc<Self>, mut server_changes: watch::Receiver<()>) {
        let commands = Arc::downgrade(self);
        tokio::spawn(async move {
            while server_changes.changed().await.is_ok()
                && let Some(commands) = commands.upgrade()
            {
                commands.announce_if_changed(commands.all());
            }
        });
    }

    fn announce_if_changed(&self, current: Vec<Command>) {
        let has_changed = self.listed.lock().as_ref().is_some_and(|listed| *listed != current);
        if has_changed {
            self.subscribers.emit(Event::CommandsChanged);
        }
    }
}
