//! The parts of a session that all of its threads share. Each owns its state, and none knows of a thread.

pub(crate) mod annotations;
pub(crate) mod approvals;
mod backlog;
pub(crate) mod budget;
pub(crate) mod checkout;
pub(crate) mod command_watch;
pub(crate) mod custom_commands;
pub(crate) mod guard;
pub(crate) mod mcp_servers;
pub(crate) mod port_watcher;
pub(crate) mod project;
pub(crate) mod review;
pub(crate) mod sandbox;
pub(crate) mod spill;
pub(crate) mod subscribers;
pub(crate) mod task_report;
pub(crate) mod tasks;
pub(crate) mod trials;

use std::sync::Arc;

use parking_lot::Mutex;
use pillion_config::{Config, ConfigError};
use pillion_policy::{PathRules, Rule};
use pillion_process::Sandbox;
use pillion_protocol::{Event, SessionState};
use pillion_workspace::Workspace;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use self::annotations::Annotations;
use self::approvals::Approvals;
use self::budget::Budget;
use self::checkout::Checkout;
use self::command_watch::CommandWatch;
use self::custom_commands::CustomCommands;
use self::guard::Guard;
use self::mcp_servers::McpServers;
use self::port_watcher::PortWatcher;
use self::project::Project;
use self::review::Review;
use self::sandbox::SessionSandbox;
use self::spill::Spill;
use self::subscribers::Subscribers;
use self::tasks::Tasks;
use self::trials::Trials;
use crate::client::Client;
use crate::services::Services;
use crate::services::history::OpenSession;
use crate::services::mcp::configured_servers;
use crate::services::notifier::TurnNews;
use crate::services::records::FileRecords;

pub(crate) struct Shared {
    /// The session's id.
    pub id: String,
    pub services: Arc<Services>,
    pub project: Arc<Project>,
    pub checkout: Checkout,
    pub subscribers: Arc<Subscribers>,
    pub annotations: Arc<Annotations>,
    pub approvals: Arc<Approvals>,
    pub review: Arc<Review>,
    pub tasks: Tasks,
    pub sandbox: Arc<SessionSandbox>,
    pub port_watcher: Arc<PortWatcher>,
    pub trials: Arc<Trials>,
    pub guard: Guard,
    pub command_watch: Arc<CommandWatch>,
    pub budget: Budget,
    pub mcp: Arc<McpServers>,
    pub custom_commands: Arc<CustomCommands>,
    pub spill: Spill,
    /// Changes whenever the sandbox is used or a task starts.
    pub command_use: watch::Sender<()>,
    /// Cancelled once the session begins to close.
    pub closing: CancellationToken,
    /// The title that the history has or the user gave. Without one, the first prompt is the title.
    given_title: Mutex<Option<String>>,
}

impl Shared {
    pub fn new(client: Arc<Client>, id: String, workspace: Workspace) -> Result<Arc<Self>, ConfigError> {
        let services = client.services.clone();
        let workspace = Arc::new(workspace);
        workspace.work_for(client.id);
        let project = Arc::new(Project::load(client, workspace.clone())?);
        let subscribers = Arc::new(Subscribers::default());
        let records = FileRecords::new(services.store.clone(), services.presence.clone(), id.clone());
        let mcp = Arc::new(McpServers::default());
        let shared = Arc::new(Self {
            checkout: Checkout::new(workspace.clone()),
            annotations: Arc::new(Annotations::new(workspace.clone(), subscribers.clone())),
            approvals: Arc::new(Approvals::new(subscribers.clone(), project.clone())),
            review: Arc::new(Review::new(
                id.clone(),
                workspace,
                records,
                project.clone(),
                subscribers.clone(),
            )),
            tasks: Tasks::default(),
            sandbox: Arc::new(SessionSandbox::new(id.clone(), services.clone())),
            port_watcher: Arc::default(),
            trials: Arc::default(),
            guard: Guard::default(),
            command_watch: Arc::default(),
            budget: Budget::default(),
            custom_commands: Arc::new(CustomCommands::new(project.clone(), mcp.clone(), subscribers.clone())),
            spill: Spill::new(services.history.results_folder(&id)),
            command_use: watch::Sender::default(),
            closing: CancellationToken::new(),
            given_title: Mutex::default(),
            id,
            services,
            project,
            subscribers,
            mcp,
        });
        shared.services.history.mark_open(Arc::downgrade(&shared) as _);
        Ok(shared)
    }

    pub fn workspace(&self) -> &Workspace {
        self.checkout.workspace()
    }

    /// The sandbox that trials run in, or else that of the other commands, if it is running.
    pub fn running_sandbox(&self, for_trials: bool) -> Option<Arc<dyn Sandbox>> {
        if for_trials { self.trials.sandbox().map(|layered| layered.sandbox) } else { self.sandbox.running() }
    }

    pub fn given_title(&self) -> Option<String> {
        self.given_title.lock().clone()
    }

    pub fn set_title(&self, title: &str) {
        // A title that starts with `!` is that of a user's command, and the first prompt replaces it.
        let is_lasting = !title.is_empty() && !title.starts_with('!');
        *self.given_title.lock() = is_lasting.then(|| title.to_owned());
    }

    /// Says which paths the model may see, in all of the session's folders.
    pub fn paths(&self, config: &Arc<Config>) -> PathRules {
        let data_folder = self.services.settings_files.data_folder();
        config.path_rules(self.checkout.roots(), data_folder).with_granted(self.guard.granted())
    }

    /// Saves allow rules for this project.
    pub async fn allow(&self, rules: &[Rule]) -> Result<(), ConfigError> {
        self.project.allow(rules.to_vec()).await?;
        self.guard.forget_declined(rules);
        Ok(())
    }

    /// Brings the MCP servers in line with the settings, and returns the warnings on those settings.
    pub fn start_mcp_servers(&self, config: &Config) -> Vec<String> {
        let found = configured_servers(config, self.services.settings_files.path());
        for new in self.mcp.connect(&self.services.mcp, self.project.client().id, found.items) {
            self.custom_commands.follow(new.server.watch());
        }
        found.warnings
    }

    /// Tells the file and the webhook of `[notify]` that a turn has started or ended.
    pub fn announce(&self, news: TurnNews) {
        self.services.notifier.announce(&self.project.config(), &self.id, news, self.subscribers.warner());
    }
}

impl OpenSession for Shared {
    fn id(&self) -> &str {
        &self.id
    }

    fn renamed(&self, title: &str) {
        self.set_title(title);
        self.subscribers.emit(Event::Titled);
    }

    fn state_of_turn(&self) -> Option<SessionState> {
        let is_waiting = !self.approvals.list().is_empty();
        self.subscribers.is_in_turn().then_some(if is_waiting {
            SessionState::Waiting
        } else {
            SessionState::Running
        })
    }
}
