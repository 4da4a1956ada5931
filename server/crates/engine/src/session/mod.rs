//! One conversation: its state, and the commands that a door can give it.

mod agents;
mod approvals;
mod briefing;
mod changes;
mod choice;
mod command_watch;
mod commands;
mod compaction;
mod context;
mod epoch;
mod feedback;
mod git;
mod goal;
mod guarding;
mod handover;
mod history;
mod idle;
mod inline;
mod known;
mod masking;
mod mending;
mod mentions;
mod outside;
mod own_command;
mod ports;
mod purse;
mod queue;
mod refused_tools;
mod repeats;
mod repl;
mod replay;
mod request;
mod review;
mod rewind;
mod sandbox;
mod sandbox_start;
mod saving;
mod spending;
mod spill;
mod step;
mod tasks;
mod timeline;
mod trust;
mod turn;
mod written_calls;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use pillion_config::Config;
use pillion_policy::{Access, Places, Policy, Rule, Verdict};
use pillion_store::record::{Entry, Image};
use pillion_workspace::Workspace;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub(crate) use agents::Assignment;
pub use agents::Subagent;
pub use approvals::{Answer, Approval, Question};
pub use changes::PastChanges;
use command_watch::Observer;
pub(crate) use command_watch::WatchedCall;
pub use goal::Goal;
pub(crate) use idle::ReadySessions;
pub use inline::InlineEdit;
pub use mentions::{Mention, Place, SPECIAL_MENTIONS, mention_of};
pub(crate) use purse::Reservation;
pub use queue::Queued;
pub use replay::replay;
pub use rewind::{PastTurn, RewindPreview, RewindScope, RewindTo};
pub(crate) use sandbox::KeptFolders;
pub use sandbox::Protection;
pub use tasks::Origin;
pub(crate) use timeline::starts_turn;

use crate::records::FileRecords;
use crate::{Engine, Error, Event, Frontend, Meter, Mode, Totals};

#[derive(Clone, Debug, Default)]
pub struct Prompt {
    /// By which it can be withdrawn. One is made up if need be.
    pub id: Option<String>,
    pub text: String,
    /// What the editor adds for the model. The user is not shown it.
    pub context: String,
    /// What a slash command stands for. The model gets it as it does `context`, with its mentions.
    pub expansion: String,
    pub goal: Option<Goal>,
    /// Besides those that the text names after an `@`.
    pub mentions: Vec<Mention>,
    pub images: Vec<Image>,
    /// In place of a turn with tools.
    pub inline: Option<InlineEdit>,
    /// In place of any turn: a compaction, with what its summary should dwell on.
    pub compaction: Option<String>,
    /// It waits for the running turn to end, and does not steer it.
    pub is_for_later: bool,
}

pub struct Session {
    id: String,
    pub(crate) engine: Arc<Engine>,
    /// Only a subagent has one.
    parent: Option<agents::Parent>,
    /// Those that run, or whose reports the model has yet to get.
    children: Mutex<Vec<Arc<Session>>>,
    workspace: Arc<Workspace>,
    spill_folder: PathBuf,
    frontend: Arc<dyn Frontend>,
    state: Mutex<State>,
    history: Mutex<history::History>,
    approvals: Mutex<Vec<approvals::Waiting>>,
    tasks: Arc<Mutex<Vec<tasks::Kept>>>,
    sandboxing: Arc<sandbox::Sandboxing>,
    pub(crate) guarding: Arc<guarding::Guarding>,
    repl: Mutex<repl::Repl>,
    pub(crate) mcp: Mutex<crate::mcp::Servers>,
    review_changes: watch::Sender<()>,
    queue: watch::Sender<queue::Queue>,
    pub(crate) records: Arc<FileRecords>,
    command_watch: Arc<command_watch::CommandWatch>,
    feedback: Mutex<feedback::Feedback>,
    /// Held by the running turn, or by a rewind.
    floor: tokio::sync::Mutex<()>,
    /// Held while the log is written or read, since subagents add what they spend at any time.
    pen: tokio::sync::Mutex<()>,
    purse: purse::Purse,
    /// A sample for the first prompt, and when it was taken.
    git_ahead: tokio::sync::Mutex<Option<(std::time::Instant, String)>>,
}

struct State {
    settings: Arc<Config>,
    mode: Mode,
    choice: choice::Choice,
    /// For the model, at the running turn's next step.
    notes: Vec<Entry>,
    /// From the hooks at the running turn's start.
    turn_variables: Vec<(String, String)>,
    /// Only its window and its turn are kept up. The rest follows from the history.
    meter: Meter,
    /// What the session had cost when it was opened, or its cap last extended.
    cost_at_allowance: f64,
    /// The user has said so in this turn, which answers for every subagent.
    is_stopped_at_cap: bool,
    /// Stops the user's own commands.
    own_commands: CancellationToken,
    is_closing: bool,
    warned: HashSet<String>,
    /// As it left its file, for a further instruction.
    last_inline: Option<InlineEdit>,
    rewind: Option<Arc<RewindPreview>>,
    goal: Option<goal::Pursuit>,
    other_folders: Vec<PathBuf>,
    skill_folders: Vec<PathBuf>,
    /// As the door last listed them.
    commands: Option<Vec<crate::library::commands::Command>>,
    git: Option<String>,
    title: Option<String>,
    /// Since the session was opened, with those of its subagents.
    calls: u32,
}

impl Session {
    pub(crate) fn new(
        engine: Arc<Engine>,
        id: String,
        workspace: Workspace,
        frontend: Arc<dyn Frontend>,
    ) -> Result<Arc<Self>, Error> {
        let settings = engine.settings.load(workspace.root()).map_err(Error::Settings)?;
        settings.declare_encodings(workspace.root(), workspace.buffers());
        settings.learn_keys();
        let session = Arc::new(Self::blank(engine, id, workspace.into(), frontend, settings));
        if session.workspace.is_reviewed() {
            tokio::spawn(outside::follow_disk(Arc::downgrade(&session)));
        }
        Ok(session)
    }

    fn blank(
        engine: Arc<Engine>,
        id: String,
        workspace: Arc<Workspace>,
        frontend: Arc<dyn Frontend>,
        settings: Arc<Config>,
    ) -> Self {
        let mode = settings.mode.unwrap_or(engine.default_mode);
        Self {
            parent: None,
            children: Mutex::default(),
            spill_folder: engine.results_folder(&id),
            records: FileRecords::new(engine.store.clone(), engine.presence.clone(), id.clone()).into(),
            id,
            engine,
            workspace,
            frontend,
            state: Mutex::new(State {
                settings,
                mode,
                choice: Default::default(),
                notes: Vec::new(),
                turn_variables: Vec::new(),
                meter: Meter::default(),
                cost_at_allowance: 0.0,
                is_stopped_at_cap: false,
                own_commands: CancellationToken::new(),
                is_closing: false,
                warned: HashSet::new(),
                last_inline: None,
                rewind: None,
                goal: None,
                other_folders: Vec::new(),
                skill_folders: Vec::new(),
                commands: None,
                git: None,
                title: None,
                calls: 0,
            }),
            history: Mutex::default(),
            approvals: Mutex::default(),
            tasks: Arc::default(),
            repl: Mutex::default(),
            mcp: Mutex::default(),
            sandboxing: Default::default(),
            guarding: Arc::default(),
            review_changes: watch::Sender::default(),
            queue: watch::Sender::default(),
            command_watch: Arc::default(),
            feedback: Mutex::default(),
            floor: tokio::sync::Mutex::default(),
            pen: tokio::sync::Mutex::default(),
            purse: Default::default(),
            git_ahead: tokio::sync::Mutex::default(),
        }
    }

    pub(crate) async fn restore(self: &Arc<Self>) -> Result<(), Error> {
        self.engine.recover_files_quietly(&self.workspace).await;
        // Without the lease, a turn that has no end is running in another process.
        match self.engine.store.lease(&self.id)? {
            Some(_lease) => self.recover().await?,
            None => drop(self.catch_up().await?),
        }
        self.restore_model();
        self.renew_allowance();
        self.restore_review().await
    }

    /// Asks git and a local model's server what the first request needs, while the user types the prompt.
    pub async fn look_ahead(&self) {
        let (settings, model) = (self.settings(), self.model().unwrap_or_default());
        let _ = tokio::join!(
            self.learn_secrets(),
            self.sample_git_ahead(),
            self.engine.models.list_ahead(&settings, &model)
        );
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    /// The start of the first prompt, unless it has been renamed.
    pub fn title(&self) -> String {
        let given = self.state.lock().title.clone();
        given.unwrap_or_else(|| self.history.lock().title.clone())
    }

    pub(crate) fn take_title(&self, title: &str) {
        self.state.lock().title =
            Some(title.to_owned()).filter(|title| !title.is_empty() && !title.starts_with('!'));
    }

    /// What every request now starts with: the system prompt, and the tools as JSON.
    pub fn system_and_tools(&self) -> Option<(String, String)> {
        let epoch = self.history.lock().context.epoch.clone()?;
        let tools =
            epoch.tools.iter().map(|tool| serde_json::json!([tool.name, tool.description, tool.parameters]));
        Some((epoch.system.clone(), serde_json::Value::from_iter(tools).to_string()))
    }

    /// Counts a call of the model's. Returns false once that is more than the run may make.
    pub(crate) fn count_call(self: &Arc<Self>) -> bool {
        let top = self.top();
        top.state.lock().calls += 1;
        !top.is_over_call_limit()
    }

    fn is_over_call_limit(&self) -> bool {
        let state = self.state.lock();
        state.settings.run.max_tool_calls.is_some_and(|most| state.calls > most.get())
    }

    pub fn settings(&self) -> Arc<Config> {
        self.state.lock().settings.clone()
    }

    /// A subagent's is never above its parent's.
    pub fn mode(&self) -> Mode {
        let own = self.state.lock().mode;
        self.parent().map_or(own, |parent| parent.mode().min(own))
    }

    /// Resolved folders that count as the workspace too.
    pub fn other_folders(&self) -> Vec<PathBuf> {
        self.parent().map_or_else(|| self.state.lock().other_folders.clone(), |parent| parent.other_folders())
    }

    pub(crate) fn is_inside(&self, path: &Path) -> bool {
        path.starts_with(self.workspace.root())
            || self.other_folders().iter().any(|folder| path.starts_with(folder))
    }

    pub fn set_other_folders(&self, folders: Vec<PathBuf>) {
        self.state.lock().other_folders = folders;
    }

    /// Takes effect from the next tool call.
    pub fn set_mode(self: &Arc<Self>, mode: Mode) {
        self.state.lock().mode = mode;
        self.emit(Event::ModeChanged(mode));
    }

    fn totals_of_turn(&self) -> Totals {
        self.state.lock().meter.turn
    }

    /// Whether anybody can answer a question.
    pub(crate) fn has_user(&self) -> bool {
        self.parent.is_none() && self.frontend.has_user()
    }

    /// Ends every turn and task.
    pub async fn close(self: &Arc<Self>) {
        self.state.lock().is_closing = true;
        self.cancel_all();
        self.records.closing.cancel();
        self.tasks().iter().for_each(|task| task.stop());
        self.idle().await;
        drop(self.floor.lock().await);
        self.follow_other_editors().await;
        // Typing settles hunks and moves them, which is otherwise found out again only by a diff.
        self.workspace.mark_for_storing(self.workspace.reviewed_paths());
        self.store_files().await.unwrap_or_else(|why| self.warn_once(why));
        for task in self.tasks() {
            task.gone().await;
        }
        self.stop_repl();
        self.stop_watching_commands().await;
        self.store_notes_if_idle();
        self.end_mcp_servers();
        self.end_sandbox();
    }

    pub(crate) fn turn_variables(&self) -> Vec<(String, String)> {
        self.state.lock().turn_variables.clone()
    }

    pub(crate) fn policy<'a>(&'a self, settings: &'a Config) -> Policy<'a> {
        let skills = self.state.lock().skill_folders.clone();
        Policy {
            places: Places { skills, scope: self.scope(), held: self.held_by_others() },
            permissions: &settings.permissions,
            mode: self.mode(),
            root: self.workspace.root(),
            settings_file: self.engine.settings.path(),
            paths: self.paths(),
            git: self.guarding.git_settings(),
            spill_folder: &self.spill_folder,
            lacks_sandbox: false,
        }
    }

    pub(crate) fn judge(&self, access: &Access) -> Verdict {
        self.policy(&self.settings()).judge(access)
    }

    pub(crate) fn emit(self: &Arc<Self>, event: Event) {
        match &self.parent {
            Some(own) => self.pass_up(own, event),
            None => self.frontend.event(self, &event),
        }
    }

    pub(crate) fn warn_once(self: &Arc<Self>, warning: String) {
        let top = self.top();
        if top.state.lock().warned.insert(warning.clone()) {
            top.emit(Event::Notice(warning));
        }
    }

    pub fn reload_settings(&self) -> Result<Arc<Config>, pillion_config::ConfigError> {
        let settings = self.engine.settings.load(self.workspace.root())?;
        settings.declare_encodings(self.workspace.root(), self.workspace.buffers());
        if !Arc::ptr_eq(&std::mem::replace(&mut self.state.lock().settings, settings.clone()), &settings) {
            settings.learn_keys();
        }
        Ok(settings)
    }

    /// Tells the model something, unless it has been told that since the session was opened.
    pub(crate) fn note_once(&self, text: String) {
        if self.state.lock().warned.insert(text.clone()) {
            self.note(text);
        }
    }

    /// Takes an allow rule back, wherever it was saved. Returns whether it was there.
    pub fn revoke(&self, rule: &Rule) -> Result<bool, String> {
        let was_there =
            self.engine.settings.revoke(self.workspace.root(), rule)? | self.guarding.revoke(rule);
        self.reload_settings()?;
        Ok(was_there)
    }

    /// Saves allow rules for this project.
    pub fn allow(&self, rules: &[Rule]) -> Result<(), String> {
        self.engine.settings.allow(self.workspace.root(), rules)?;
        self.guarding.forget_declined(rules);
        self.reload_settings()?;
        Ok(())
    }

    pub(crate) fn allow_for_good(self: &Arc<Self>, rules: &[Rule]) {
        if let Err(error) = self.allow(rules) {
            self.emit(Event::Notice(format!("Allowed once only, since the rule was not saved. {error}")));
        }
    }

    pub(crate) fn decline_for_good(self: &Arc<Self>, rules: Vec<Rule>) {
        let notice = match self.engine.settings.decline(self.workspace.root(), &rules) {
            Ok(()) => format!(
                "The secret files stay closed to this project's commands, so a build may differ from yours. {} opens them.",
                Vec::from_iter(rules.iter().map(|rule| format!("/allow {rule}"))).join(" with ")
            ),
            Err(error) => format!("You will be asked again in the next session. {error}"),
        };
        self.emit(Event::Notice(notice));
        self.guarding.decline(rules);
    }
}
