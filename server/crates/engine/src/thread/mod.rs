//! A thread: one log and its context. A session has a main thread, and one for each subagent.
//!
//! Subagents share their session's workspace, review, tasks, sandbox, bill and user, and can only lose authority.

pub(crate) mod context;
pub(crate) mod conversation;
pub(crate) mod diagnostics;
pub(crate) mod glimpses;
pub(crate) mod goal;
pub(crate) mod known_files;
pub(crate) mod log;
pub(crate) mod masking;
pub(crate) mod model_choice;
pub(crate) mod notes;
pub(crate) mod queue;
pub(crate) mod repl;
pub(crate) mod reporter;
pub(crate) mod subagent;

use std::path::PathBuf;
use std::sync::{Arc, Weak};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use pillion_config::Config;
use pillion_policy::{Places, Policy};
use pillion_protocol::{Ending, Event, InlineEdit, Mode, Prompt, TurnStatus};
use pillion_store::record::{Agent, Entry};
use pillion_workspace::Workspace;

use self::diagnostics::Diagnostics;
use self::goal::GoalState;
use self::log::Log;
use self::masking::mask_entry;
use self::model_choice::ModelChoice;
use self::notes::Notes;
use self::queue::{Queue, Ticket};
use self::repl::Repl;
use self::reporter::Reporter;
use self::subagent::{Report, SubagentState};
use crate::client::Client;
use crate::shared::Shared;

/// Runs one turn of a thread. A turn can start a subagent's turn, so the thread is handed this and does not name it.
pub(crate) type TurnRunner = for<'a> fn(&'a Arc<Thread>, Prompt, &'a Ticket) -> BoxFuture<'a, Ending>;

pub(crate) struct Thread {
    /// The main thread has the session's id. A subagent has its parent's, a dot, and its own key.
    pub id: String,
    pub shared: Arc<Shared>,
    pub events: Reporter,
    pub log: Arc<Log>,
    pub notes: Notes,
    pub queue: Queue,
    pub model: ModelChoice,
    pub diagnostics: Diagnostics,
    pub goal: GoalState,
    pub repl: Repl,
    /// The last inline edit as it left its file, for a further instruction.
    last_inline_edit: Mutex<Option<InlineEdit>>,
    /// The variables that hooks gave at the start of the running turn, for its commands.
    turn_variables: Mutex<Vec<(String, String)>>,
    /// What makes this thread a subagent. `None` for the main thread.
    pub subagent: Option<SubagentState>,
    mode: Mutex<Mode>,
    parent: Weak<Thread>,
    /// The subagents that run, or whose reports the model has yet to get.
    children: Mutex<Vec<Arc<Thread>>>,
    /// Held by a call of `agent` until it has started, stopped or found its subagent.
    agent_calls: tokio::sync::Mutex<()>,
    run_turn: TurnRunner,
}

impl Thread {
    pub fn new_main(shared: Arc<Shared>, run_turn: TurnRunner) -> Arc<Self> {
        let events = Reporter::for_main(&shared);
        let log = Log::new(shared.id.clone(), &shared, events.clone(), None);
        let mode = shared.project.client().usual_mode(&shared.project.config());
        Arc::new(Self::new(shared, events, log, mode, run_turn))
    }

    /// Makes the thread of a subagent. It counts as a child only after `add_child`.
    pub fn new_child(self: &Arc<Self>, agent: Agent, mode: Mode) -> Arc<Self> {
        let id = self.child_id(&agent.key);
        let events = self.events.for_child(&id, &agent);
        let log = Log::new(id, &self.shared, events.clone(), Some(self.log.clone()));
        Arc::new(Self {
            subagent: Some(SubagentState::new(agent)),
            parent: Arc::downgrade(self),
            turn_variables: Mutex::new(self.turn_variables.lock().clone()),
            ..Self::new(self.shared.clone(), events, log, mode, self.run_turn)
        })
    }

    fn new(shared: Arc<Shared>, events: Reporter, log: Log, mode: Mode, run_turn: TurnRunner) -> Self {
        let log = Arc::new(log);
        Self {
            id: log.id().to_owned(),
            notes: Notes::default(),
            queue: Queue::new(events.clone()),
            model: ModelChoice::new(shared.project.clone(), events.clone(), log.clone()),
            diagnostics: Diagnostics::new(shared.checkout.workspace().clone()),
            goal: GoalState::default(),
            repl: Repl::default(),
            last_inline_edit: Mutex::default(),
            turn_variables: Mutex::default(),
            subagent: None,
            mode: Mutex::new(mode),
            parent: Weak::new(),
            children: Mutex::default(),
            agent_calls: Default::default(),
            shared,
            events,
            log,
            run_turn,
        }
    }

    pub fn workspace(&self) -> &Workspace {
        self.shared.workspace()
    }

    /// The title that the user gave, or else the start of the first prompt.
    pub fn title(&self) -> String {
        self.shared.given_title().unwrap_or_else(|| self.log.conversation().title.clone())
    }

    pub fn is_main(&self) -> bool {
        self.subagent.is_none()
    }

    /// Whether anybody can answer this thread's own questions. A subagent has no user of its own.
    pub fn has_user(&self) -> bool {
        self.is_main() && !self.shared.project.client().is_script()
    }

    /// A subagent's mode is never above its parent's. A script's turn has the script's mode, whatever the session's is.
    pub fn mode(&self) -> Mode {
        let own = *self.mode.lock();
        let client = self.shared.project.client();
        match self.parent() {
            Some(parent) => parent.mode().min(own),
            None if client.is_script() => client.usual_mode(&self.shared.project.config()),
            None => own,
        }
    }

    /// Goes back to the mode that a resumed session last had.
    pub fn restore_mode(&self, mode: Mode) {
        *self.mode.lock() = mode;
    }

    /// Takes effect from the next tool call.
    pub fn set_mode(&self, mode: Mode) {
        *self.mode.lock() = mode;
        self.events.emit(Event::ModeChanged(mode));
    }

    pub fn last_inline_edit(&self) -> Option<InlineEdit> {
        self.last_inline_edit.lock().clone()
    }

    pub fn set_last_inline_edit(&self, edit: Option<InlineEdit>) {
        *self.last_inline_edit.lock() = edit;
    }

    pub fn turn_variables(&self) -> Vec<(String, String)> {
        self.turn_variables.lock().clone()
    }

    pub fn set_turn_variables(&self, variables: Vec<(String, String)>) {
        *self.turn_variables.lock() = variables;
    }

    /// Whether this thread's role, and that of each subagent above it, leaves it a tool.
    pub fn role_has_tool(&self, name: &str) -> bool {
        self.subagent.as_ref().is_none_or(|subagent| subagent.tools.has(name))
            && self.parent().is_none_or(|parent| parent.role_has_tool(name))
    }

    /// Whether neither a role nor the run's flags take a tool away.
    pub fn has_tool(&self, config: &Config, name: &str) -> bool {
        config.run.has_tool(name) && self.role_has_tool(name)
    }

    /// What this thread's calls may do.
    pub fn policy<'a>(&'a self, config: &'a Arc<Config>) -> Policy<'a> {
        let shared = &self.shared;
        Policy {
            places: Places {
                skills: shared.guard.skill_folders(),
                scope: self.scope(),
                held: self.held_by_others(),
            },
            permissions: &config.permissions,
            mode: self.mode(),
            root: self.workspace().root(),
            settings_file: shared.services.settings_files.path(),
            paths: shared.paths(config),
            git: shared.guard.git_settings(),
            spill_folder: shared.spill.folder(),
            lacks_sandbox: false,
        }
    }
}

/// Turns.
impl Thread {
    /// Starts a turn, after the one that is running. It goes on if the future is dropped. `sender` is the client
    /// that the session works for from then on. A subagent's prompt has none.
    pub fn submit(
        self: &Arc<Self>,
        mut prompt: Prompt,
        sender: Option<Arc<Client>>,
    ) -> impl Future<Output = Ending> + Send + use<> {
        let ticket = self.queue.push(&mut prompt, sender.as_ref().is_some_and(|sender| sender.is_script()));
        let thread = self.clone();
        let turn = tokio::spawn(async move {
            let Some(_exclusive) = thread.queue.wait_for_turn(&ticket).await else {
                return Ending::early(TurnStatus::Cancelled, "The message was withdrawn.".to_owned());
            };
            if let Some(sender) = sender {
                thread.shared.project.work_for(&sender).await;
            }
            let ending = (thread.run_turn)(&thread, prompt, &ticket).await;
            if let Some(subagent) = &thread.subagent {
                subagent.add_ending(&ending, &thread.shared.spill).await;
            }
            thread.queue.finish_turn();
            if !thread.queue.is_busy() {
                thread.stand_down();
            }
            thread.store_notes_if_idle();
            thread.events.emit(Event::TurnEnded(ending.clone()));
            ending
        });
        async move { turn.await.unwrap_or_else(|_| Ending::crashed()) }
    }

    /// Ends what must not outlast the thread's last turn. A subagent's scope is free from then on, so nothing of
    /// its own may write there.
    fn stand_down(&self) {
        self.stop_children();
        self.goal.clear();
        if self.scope().is_some() {
            self.repl.stop();
            self.shared.tasks.owned_by(&self.id).iter().for_each(|task| task.stop());
        }
    }
}

/// Notes for the model.
impl Thread {
    /// Tells the model something, at its next request.
    pub fn note(&self, text: String) {
        self.tell_model(Entry::note(text));
    }

    /// Tells the model something, unless it has been told that since the session was opened.
    pub fn note_once(&self, text: String) {
        if self.notes.is_first_time(&text) {
            self.note(text);
        }
    }

    pub fn tell_model(&self, entry: Entry) {
        self.notes.push(entry);
        self.store_notes_if_idle();
    }

    /// During a turn, notes wait for the next step. One that was stored in mid-reply would come before that reply
    /// in later requests, and spoil the provider's cache.
    pub fn store_notes_if_idle(&self) {
        if self.queue.is_busy() {
            return;
        }
        let mut notes = self.take_notes();
        if notes.is_empty() {
            return;
        }
        notes.iter_mut().for_each(mask_entry);
        let runs_elsewhere = || matches!(self.log.lease(), Ok(None));
        if !self.shared.closing.is_cancelled() && runs_elsewhere() {
            self.notes.put_back(notes);
        } else {
            // The next turn reads them back as it catches up.
            self.shared.subscribers.report_failure_of(self.log.append(&notes));
        }
    }

    /// The waiting notes, the reports of subagents that nobody waits for, and the news of tasks.
    pub fn take_notes(&self) -> Vec<Entry> {
        let mut notes = self.notes.take();
        for child in self.children().iter().filter(|child| !child.queue.is_busy()) {
            notes.extend(self.dismiss(child).into_iter().flat_map(Report::into_notes));
        }
        notes.extend(
            self.shared.tasks.take_news(&self.id, self.shared.closing.is_cancelled()).map(Entry::note),
        );
        notes
    }
}

/// The tree of subagents.
impl Thread {
    pub fn parent(&self) -> Option<Arc<Thread>> {
        self.parent.upgrade()
    }

    /// The session's main thread.
    pub fn main(self: &Arc<Self>) -> Arc<Thread> {
        self.parent().map_or_else(|| self.clone(), |parent| parent.main())
    }

    /// How many levels below the main thread this one is.
    pub fn depth(&self) -> usize {
        self.parent().map_or(0, |parent| parent.depth() + 1)
    }

    pub fn child_id(&self, key: &str) -> String {
        format!("{}.{key}", self.id)
    }

    pub fn children(&self) -> Vec<Arc<Thread>> {
        self.children.lock().clone()
    }

    pub fn child(&self, name: &str) -> Option<Arc<Thread>> {
        self.children()
            .into_iter()
            .find(|child| child.subagent.as_ref().is_some_and(|subagent| subagent.agent.name == name))
    }

    /// Waits for the earlier calls of `agent`. Calls that run together must each see what those before them did.
    pub async fn wait_for_earlier_agent_calls(&self) -> tokio::sync::MutexGuard<'_, ()> {
        self.agent_calls.lock().await
    }

    pub fn add_child(&self, child: Arc<Thread>) {
        self.children.lock().push(child);
    }

    pub fn stop_children(&self) {
        self.children().iter().for_each(|child| child.queue.stop_for_good());
    }

    /// Lets go of a child that has ended, and takes over its tasks. `None` if that is done already.
    pub fn dismiss(&self, child: &Arc<Thread>) -> Option<Report> {
        self.children.lock().extract_if(.., |other| Arc::ptr_eq(other, child)).next()?;
        self.shared.tasks.hand_over(&child.id, &self.id);
        Some(child.subagent.as_ref()?.report())
    }

    /// This thread, and all that are running below it.
    pub fn family(self: &Arc<Self>) -> Vec<Arc<Thread>> {
        let children = self.children();
        let below = children.iter().filter(|child| child.queue.is_busy()).flat_map(Thread::family);
        [self.clone()].into_iter().chain(below).collect()
    }

    /// All that this thread may write, if that is limited: its own scope, or else the nearest above it.
    pub fn scope(&self) -> Option<Vec<PathBuf>> {
        self.subagent.as_ref()?.scope().or_else(|| self.parent()?.scope())
    }

    /// The paths that subagents hold which are neither above nor below this one, each with its holder's name.
    fn held_by_others(&self) -> Vec<(String, PathBuf)> {
        self.parent().map(|parent| parent.held_beside(&self.id)).unwrap_or_default()
    }

    /// `held_by_others`, for the child with this id.
    pub fn held_beside(&self, child_id: &str) -> Vec<(String, PathBuf)> {
        let mut held = self.held_by_others();
        let children = self.children();
        let siblings = children.iter().filter(|sibling| sibling.id != child_id && sibling.queue.is_busy());
        for holder in siblings.flat_map(Thread::family) {
            held.extend(holder.subagent.iter().flat_map(SubagentState::held));
        }
        held
    }
}
