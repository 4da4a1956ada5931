//! The `Session` that a door holds. Its methods ask how the session stands, and `send` changes it.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use pillion_config::{Config, ConfigError};
use pillion_model::Effort;
use pillion_policy::PathRules;
use pillion_process::{Published, Task};
use pillion_protocol::{Annotation, Approval, Event, Meter, Mode, Origin, Prompt, Queued};
use pillion_workspace::{Buffers, Workspace};
use tokio_util::sync::CancellationToken;

use super::attendance::Attendance;
use super::custom_prompts::Expansion;
use super::error::SessionError;
use super::idle::{self, ReadySessions};
use super::rewind::{self, PastTurn, RewindPreview, Rewinds};
use super::standing::StandingRecorder;
use super::{custom_prompts, replay};
use crate::client::Client;
use crate::commands::spec::protection;
use crate::review::changes::{PastChanges, changes_since};
use crate::review::command_changes;
use crate::services::library::commands::Command as CustomCommand;
use crate::services::library::roles::Role;
use crate::services::library::skills::Skill;
use crate::services::mcp::{Connected, McpError};
use crate::services::models::Unusable;
use crate::services::{Error, Services};
use crate::shared::Shared;
use crate::shared::sandbox::Protection;
use crate::subagents::{self, Subagent};
use crate::thread::Thread;
use crate::{briefing, turn};

pub struct Session {
    pub(super) shared: Arc<Shared>,
    pub(super) main: Arc<Thread>,
    pub(super) rewinds: Rewinds,
    pub(super) attendance: Attendance,
    pub(super) standing: Arc<StandingRecorder>,
    pub(super) ready_sessions: Arc<ReadySessions>,
    /// Stops the user's own commands that run at the moment. A cancel puts a new token in its place.
    pub(super) users_commands: Mutex<CancellationToken>,
}

/// How the session stands.
impl Session {
    /// The events that show the conversation as it stands when this returns, with all of a turn that is running.
    /// A subscriber that shows them before it next waits has missed nothing, and is told nothing twice.
    pub async fn conversation(&self) -> Result<Vec<Event>, Error> {
        let subscribers = &self.shared.subscribers;
        loop {
            let boundary = subscribers.boundary();
            let mut log = self.services().history.tree_log(self.id()).await?;
            if subscribers.boundary() != boundary {
                continue;
            }
            if subscribers.is_in_turn() {
                log.draft.clear();
            }
            let stored = replay::events(log, boundary.last_stored_turn, self.workspace());
            return Ok(replay::with_backlog(stored, subscribers.backlog()));
        }
    }

    /// The events of the running turn so far, starting with its prompt.
    pub fn running_turn(&self) -> Vec<Event> {
        self.shared.subscribers.backlog()
    }

    /// Whether the last turn lost its editor or its process, and nothing has been sent since.
    pub fn was_interrupted(&self) -> bool {
        !self.is_busy() && self.main.log.conversation().was_interrupted
    }

    /// Whether a turn or a task is running.
    pub fn has_work(&self) -> bool {
        !idle::is_idle(&self.main)
    }

    /// Whether the running turn, or else the last use of the session, is this client's.
    pub fn works_for(&self, client: &Client) -> bool {
        self.shared.project.client().id == client.id
    }

    /// The clients whose users have the session before them.
    pub fn shown_in(&self) -> Vec<Arc<Client>> {
        self.attendance.showing()
    }

    pub fn id(&self) -> &str {
        &self.shared.id
    }

    pub fn services(&self) -> &Services {
        &self.shared.services
    }

    pub fn workspace(&self) -> &Workspace {
        self.shared.workspace()
    }

    /// The title that the user gave, or else the start of the first prompt.
    pub fn title(&self) -> String {
        self.main.title()
    }

    pub fn mode(&self) -> Mode {
        self.main.mode()
    }

    pub fn is_busy(&self) -> bool {
        self.main.queue.is_busy()
    }

    /// The prompts that are held, and then those that wait, in the order in which they will run.
    pub fn queued(&self) -> Vec<Queued> {
        self.main.queue.unsent()
    }

    /// The questions that wait, oldest first.
    pub fn approvals(&self) -> Vec<Approval> {
        self.shared.approvals.list()
    }

    pub fn meter(&self) -> Meter {
        self.main.log.meter()
    }

    /// What is left before the spending cap, if there is one.
    pub fn allowance(&self) -> Option<f64> {
        self.shared.budget.allowance(&self.config(), self.main.log.known_cost())
    }

    /// What every request now starts with: the system prompt, and the tools as JSON.
    pub fn system_and_tools(&self) -> Option<(String, String)> {
        let epoch = self.main.log.epoch()?;
        let tools =
            epoch.tools.iter().map(|tool| serde_json::json!([tool.name, tool.description, tool.parameters]));
        Some((epoch.system.clone(), serde_json::Value::from_iter(tools).to_string()))
    }

    pub fn agents(&self) -> Vec<Subagent> {
        subagents::list(&self.main)
    }
}

/// Settings and models.
impl Session {
    /// The settings as they were last read.
    pub fn config(&self) -> Arc<Config> {
        self.shared.project.config()
    }

    /// The settings as the files have them now.
    pub async fn reload_config(&self) -> Result<Arc<Config>, ConfigError> {
        self.shared.project.reload().await
    }

    /// Says which paths the model may see, in all of the session's folders.
    pub fn paths(&self) -> PathRules {
        self.shared.paths(&self.config())
    }

    pub fn model(&self) -> Option<String> {
        self.main.model.id()
    }

    /// The model that the last turn ended with, which may be the fallback.
    pub fn last_model(&self) -> Option<String> {
        self.main.model.last_id()
    }

    /// The model's id, if it can be used. Where nothing names one, this looks for one.
    pub async fn find_model(&self) -> Result<String, Unusable> {
        let config = self.shared.project.reload().await?;
        self.main.model.find(&config).await
    }

    /// What a picker can offer without asking any provider.
    pub fn model_choices(&self) -> BTreeSet<String> {
        self.services().models.choices(&self.config())
    }

    /// `None` leaves the effort to the provider.
    pub fn effort(&self) -> Option<Effort> {
        self.main.model.effort()
    }

    /// Whether the last request was refused for a key that a login would replace.
    pub fn key_was_refused(&self) -> bool {
        self.main.model.key_was_refused()
    }
}

/// The review and rewinds.
impl Session {
    pub fn files_with_proposals(&self) -> Vec<PathBuf> {
        self.shared.review.files_with_proposals()
    }

    /// The comments that wait and the findings that stand, oldest first.
    pub fn annotations(&self) -> Vec<Annotation> {
        self.shared.annotations.list(None)
    }

    /// `annotations`, on the lines of the text that one editor shows.
    pub fn annotations_as_seen_in(&self, editor: &Buffers) -> Vec<Annotation> {
        self.shared.annotations.list(Some(editor))
    }

    /// The prompts of the conversation as it stands, oldest first.
    pub async fn past_turns(&self) -> Result<Vec<PastTurn>, SessionError> {
        Ok(rewind::read_turns(&self.main).await?.prompts)
    }

    /// What the last `count` prompts have changed, or all of them if there are fewer.
    pub async fn past_changes(&self, count: usize) -> Result<PastChanges, SessionError> {
        let turns = self.past_turns().await?;
        let first = turns.get(turns.len().saturating_sub(count)).ok_or(SessionError::NoTurnYet)?;
        command_changes::after_command(&self.main, self.is_busy()).await;
        Ok(changes_since(&self.main, first.number).await?)
    }

    /// The preview that waits to be confirmed, unless a turn has begun since.
    pub fn pending_rewind(&self) -> Option<Arc<RewindPreview>> {
        self.rewinds.pending()
    }
}

/// Commands and their sandbox.
impl Session {
    /// Running tasks, and those that ended lately, oldest first.
    pub fn tasks(&self) -> Vec<Arc<Task>> {
        self.shared.tasks.all()
    }

    /// The tasks that have something left to stop.
    pub fn running_tasks(&self) -> Vec<Arc<Task>> {
        self.shared.tasks.running()
    }

    /// The tasks that outlived their calls and have ended lately.
    pub fn ended_tasks(&self) -> Vec<Arc<Task>> {
        self.shared.tasks.ended()
    }

    pub fn task(&self, id: &str) -> Option<Arc<Task>> {
        self.shared.tasks.get(id)
    }

    pub fn origin(&self, task_id: &str) -> Origin {
        self.shared.tasks.origin(task_id)
    }

    /// Whether a `!command` of the user's is running, and is not yet a background task.
    pub fn runs_own_command(&self) -> bool {
        self.shared.tasks.runs_users_command()
    }

    pub fn has_repl(&self) -> bool {
        self.main.repl.is_running()
    }

    /// The protection that commands have. It starts the sandbox if need be, since only trying it tells.
    pub async fn protection(&self) -> Protection {
        protection(&self.shared, &self.config()).await
    }

    /// The protection that the latest command had, if there was one.
    pub fn last_protection(&self) -> Option<Protection> {
        self.shared.sandbox.last_used()
    }

    /// The ports that listen in the sandbox, as the user can reach them.
    pub fn published_ports(&self) -> Vec<Published> {
        let sandboxes =
            [false, true].into_iter().filter_map(|for_trials| self.shared.running_sandbox(for_trials));
        sandboxes.flat_map(|sandbox| sandbox.published()).collect()
    }

    /// The trial that says most about the text under review. Asking has the files looked at again, in case that one has
    /// changed on disk, and `Event::LastRunChanged` follows if so.
    pub fn last_run(&self) -> Option<pillion_protocol::LastRun> {
        self.shared.trials.runs.doubted.notify_one();
        self.shared.trials.runs.shown()
    }
}

/// What prompts can be made from.
impl Session {
    /// The prompt for an inline edit of these lines, which count from one.
    pub async fn inline_edit(
        &self,
        path: &Path,
        lines: RangeInclusive<usize>,
        instruction: &str,
        comment: Option<String>,
    ) -> Result<Prompt, SessionError> {
        Ok(turn::inline_prompt(&self.main, path, lines, instruction, comment).await?)
    }

    /// The prompt that takes the last inline edit further.
    pub async fn refined_edit(&self, instruction: &str) -> Result<Prompt, SessionError> {
        Ok(turn::refining_prompt(&self.main, instruction).await?)
    }

    /// The slash commands that stand for a prompt.
    pub async fn commands(&self) -> Vec<CustomCommand> {
        self.shared.custom_commands.read().await;
        self.known_commands()
    }

    /// `commands`, as they were last read.
    pub fn known_commands(&self) -> Vec<CustomCommand> {
        self.shared.custom_commands.known()
    }

    /// `known_commands`, for a door to list. `CommandsChanged` follows any later change to them.
    pub fn commands_to_announce(&self) -> Vec<CustomCommand> {
        self.shared.custom_commands.list()
    }

    pub async fn find_command(&self, name: &str) -> Option<CustomCommand> {
        custom_prompts::find(&self.shared, name).await
    }

    /// Adds to a prompt what its slash command stands for.
    pub async fn expand_command(
        &self,
        command: &CustomCommand,
        argument: &str,
        prompt: Prompt,
    ) -> Result<Expansion, SessionError> {
        custom_prompts::expand(&self.main, command, argument, prompt).await
    }

    pub async fn roles(&self) -> Vec<Role> {
        briefing::roles(&self.main, &self.config()).await
    }

    pub async fn skills(&self) -> Vec<Skill> {
        briefing::skills(&self.main, &self.config()).await
    }
}

/// MCP servers.
impl Session {
    /// Brings the servers in line with the settings, and returns the warnings on those settings.
    pub fn start_mcp_servers(&self) -> Vec<String> {
        self.shared.start_mcp_servers(&self.config())
    }

    pub fn mcp_servers(&self) -> Vec<Connected> {
        self.shared.mcp.all()
    }

    pub fn mcp_server(&self, name: &str) -> Result<Connected, McpError> {
        self.shared.mcp.get(name)
    }
}
