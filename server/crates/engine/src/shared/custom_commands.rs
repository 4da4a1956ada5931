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
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The commands of the files and the skills, as they were last read.
    in_files: Option<Vec<Command>>,
    /// The commands as a door last listed them for its client.
    listed: Option<Vec<Command>>,
}

impl CustomCommands {
    pub fn new(project: Arc<Project>, mcp: Arc<McpServers>, subscribers: Arc<Subscribers>) -> Self {
        Self { project, mcp, subscribers, state: Mutex::default() }
    }

    /// The commands as they were last read.
    pub fn known(&self) -> Vec<Command> {
        [self.state.lock().in_files.clone().unwrap_or_default(), self.mcp.commands()].concat()
    }

    /// The known commands, for a door to list. `CommandsChanged` follows any later change to them.
    pub fn list(self: &Arc<Self>) -> Vec<Command> {
        let known = self.known();
        let mut state = self.state.lock();
        if state.in_files.is_none() {
            let commands = self.clone();
            tokio::spawn(async move { commands.read().await });
        }
        state.listed.insert(known).clone()
    }

    /// Reads the files anew, and says if the listed commands are out of date. Returns the warnings on those files.
    pub async fn read(&self) -> Vec<String> {
        let found =
            self.project.services.with_library(&self.project.config(), |library| library.commands()).await;
        self.state.lock().in_files = Some(found.items);
        self.announce_if_changed();
        found.warnings
    }

    /// Reads the files anew, and warns of those that are of no use.
    pub async fn refresh(&self) {
        for warning in self.read().await {
            self.subscribers.warn_once(warning);
        }
    }

    /// Says whenever an MCP server's prompts change.
    pub fn follow(self: &Arc<Self>, mut server_changes: watch::Receiver<()>) {
        let commands = Arc::downgrade(self);
        tokio::spawn(async move {
            while server_changes.changed().await.is_ok()
                && let Some(commands) = commands.upgrade()
            {
                commands.announce_if_changed();
            }
        });
    }

    fn announce_if_changed(&self) {
        let known = self.known();
        let has_changed = self.state.lock().listed.as_ref().is_some_and(|listed| *listed != known);
        if has_changed {
            self.subscribers.emit(Event::CommandsChanged);
        }
    }
}
