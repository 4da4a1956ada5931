//! All that a tool can see and do. It never gets the session or its thread.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use pillion_config::Config;
use pillion_policy::{Execution, PathRules};
use pillion_process::{Spec, Task};
use pillion_text::{LineSet, Span};
use pillion_workspace::{View, Workspace};

use crate::briefing::{self, NoSuchSkill};
use crate::commands::check::{self, NoDiagnostics};
use crate::commands::repl::{self, ReplError};
use crate::commands::spec::{self, SpecError};
use crate::commands::tasks;
use crate::services::library::memory::Scope;
use crate::services::library::{Found, InstallError, MemoryError};
use crate::shared::mcp_servers::McpServers;
use crate::shared::tasks::{Reach, TaskError};
use crate::subagents::{self, Assignment, Subagent, SubagentError};
use crate::thread::Thread;
use crate::thread::glimpses::Glimpse;
use crate::thread::known_files::Knowledge;

#[derive(Clone, Copy)]
pub(crate) struct ToolContext<'a> {
    thread: &'a Arc<Thread>,
    config: &'a Arc<Config>,
}

impl<'a> ToolContext<'a> {
    pub fn new(thread: &'a Arc<Thread>, config: &'a Arc<Config>) -> Self {
        Self { thread, config }
    }

    pub fn config(&self) -> &'a Config {
        self.config
    }

    pub fn workspace(&self) -> &'a Workspace {
        self.thread.workspace()
    }

    /// Says which paths the model may see.
    pub fn paths(&self) -> PathRules {
        self.thread.shared.paths(self.config)
    }

    /// Whether anybody can answer the model's own questions.
    pub fn has_user(&self) -> bool {
        self.thread.has_user()
    }

    pub fn is_subagent(&self) -> bool {
        !self.thread.is_main()
    }

    pub fn has_tool(&self, name: &str) -> bool {
        self.thread.has_tool(self.config, name)
    }

    pub fn takes_images(&self) -> bool {
        self.thread.model.takes_images()
    }

    /// Resolves once a message of the user's waits for the model.
    pub async fn until_steered(&self) {
        self.thread.queue.until_steered().await;
    }

    pub fn mcp(&self) -> &'a McpServers {
        &self.thread.shared.mcp
    }

    /// A tool's schema as the model is sent it in this epoch.
    pub fn offered_schema(&self, name: &str) -> Option<serde_json::Value> {
        self.thread
            .log
            .epoch()?
            .tools
            .iter()
            .find(|tool| tool.name == name)
            .map(|tool| tool.parameters.clone())
    }

    pub fn commands(&self) -> Commands<'a> {
        Commands(*self)
    }

    pub fn subagents(&self) -> Subagents<'a> {
        Subagents(*self)
    }

    /// What the model knows of a file whose text is now `current`. `None` if it never saw the file.
    pub fn knowledge(&self, path: &Path, current: &str) -> Option<Knowledge> {
        self.thread.log.known_files().knowledge(path, current)
    }

    /// What searches and commands have shown the model of a file. A miss of an edit quotes the file, so this is
    /// `None` too unless the model could read it unasked.
    pub fn glimpse_of(&self, path: &Path) -> Option<Glimpse> {
        if !self.thread.shared.checkout.contains(path) || self.paths().hides(path) {
            return None;
        }
        let conversation = self.thread.log.conversation();
        conversation.glimpses.of(&conversation.context.messages, path, &self.workspace().name(path))
    }

    /// Makes a file known with this text, of which the model has seen no line whole.
    pub fn follow_file(&self, path: &Path, text: &str) {
        self.thread.log.known_files().look_at(path.to_owned(), text.to_owned(), None, &LineSet::default());
    }

    /// The texts of the files that the model knows, as far as they are at hand.
    pub fn known_texts(&self) -> Vec<Arc<str>> {
        self.thread.log.known_files().texts()
    }

    /// Counts a selection as seen in a file that the model has not read, which is enough to go on editing there.
    pub async fn count_as_shown(&self, path: &Path, base: &str, selection: Span) {
        if let Ok(Some(view)) = self.workspace().read(path).await
            && self.knowledge(path, &view.text).is_none()
        {
            let shown = LineSet::inside(base, selection);
            self.thread.log.known_files().look_at(path.to_owned(), base.to_owned(), None, &shown);
        }
    }

    /// What the model should know of the text that it gets of a file, such as that it is unsaved. If the file has
    /// changed both in the editor and on disk, the user is told that too, once.
    pub fn remark_on(&self, path: &Path, view: &View) -> Option<String> {
        let is_new_conflict = self.thread.log.known_files().is_new_conflict(path, view);
        if is_new_conflict {
            self.thread
                .events
                .notice(format!("Conflict: {} changed here and on disk.", self.workspace().name(path)));
        }
        view.remark.map(|remark| format!("[{remark}]"))
    }

    pub fn files_with_proposals(&self) -> Vec<PathBuf> {
        self.thread.shared.review.files_with_proposals()
    }

    /// Everything that is wrong now in a file or a folder.
    pub async fn problems_under(&self, place: &Path) -> Result<String, NoDiagnostics> {
        check::problems_under(self.thread, self.config, place).await
    }

    pub async fn load_skill(&self, name: &str) -> Result<String, NoSuchSkill> {
        briefing::load_skill(self.thread, self.config, name, false).await
    }

    /// Returns the names of the skills that were installed.
    pub async fn install_skills(&self, source: &str) -> Result<Found<String>, InstallError> {
        let shared = &self.thread.shared;
        let installed = shared.services.library(self.config).install(source, false).await?;
        shared.custom_commands.refresh().await;
        Ok(installed)
    }

    /// Takes out the one note that has `old` in it, and adds `new` as a note.
    pub async fn change_memory(
        &self,
        scope: Scope,
        old: Option<String>,
        new: Option<String>,
    ) -> Result<(), MemoryError> {
        let services = &self.thread.shared.services;
        services
            .with_library(self.config, move |library| {
                library.change_memory(scope, old.as_deref(), new.as_deref())
            })
            .await
    }
}

/// Runs the commands that the gate has let through.
pub(crate) struct Commands<'a>(ToolContext<'a>);

impl Commands<'_> {
    /// The spec of a process with its sandbox, and with its writes watched if it may write.
    pub async fn spec(&self, execution: &Execution) -> Result<Spec, SpecError> {
        let mut spec = spec::spec(self.0.thread, self.0.config, execution).await?;
        if execution.may_write() && !execution.is_trial {
            spec.observer = Some(spec::observer(self.0.thread));
        }
        Ok(spec)
    }

    pub fn start(&self, spec: Spec, execution: &Execution) -> Result<Arc<Task>, TaskError> {
        tasks::start(self.0.thread, self.0.config, spec, execution)
    }

    /// Waits for the task to end, or else for `enough`.
    pub async fn wait_for(&self, task: &Arc<Task>, enough: impl Future<Output = ()>) {
        tasks::wait_for(self.0.thread, task, enough).await;
    }

    /// Keeps the turn from ending until the model has this task's result.
    pub fn hold_turn_for(&self, task: &Task) {
        self.0.thread.shared.tasks.set_awaited(&task.id, true);
    }

    /// The tasks that this model may reach.
    pub fn tasks(&self) -> Vec<Arc<Task>> {
        tasks::reachable(self.0.thread)
    }

    pub fn reach_of(&self, task: &Task) -> Reach {
        self.0.thread.shared.tasks.reach(&task.id)
    }

    pub async fn evaluate_python(
        &self,
        execution: &Execution,
        code: &str,
        limit: Duration,
    ) -> Result<String, ReplError> {
        repl::evaluate(self.0.thread, self.0.config, execution, code, limit).await
    }

    pub fn stop_python(&self) {
        self.0.thread.repl.stop();
    }
}

/// The subagents of the model that makes the call.
pub(crate) struct Subagents<'a>(ToolContext<'a>);

impl Subagents<'_> {
    /// The next call of `agent` waits until the result is dropped.
    pub async fn wait_for_earlier_calls(&self) -> tokio::sync::MutexGuard<'_, ()> {
        self.0.thread.wait_for_earlier_agent_calls().await
    }

    pub fn may_start(&self) -> bool {
        subagents::may_delegate(self.0.thread, self.0.config)
    }

    pub fn list(&self) -> Vec<Subagent> {
        subagents::list(self.0.thread)
    }

    /// Returns the subagent's name.
    pub async fn assign(&self, assignment: Assignment) -> Result<String, SubagentError> {
        subagents::assign(self.0.thread, self.0.config, assignment).await
    }

    pub fn stop(&self, name: &str) -> Result<(), SubagentError> {
        subagents::running(self.0.thread, name).map(|child| child.queue.stop_for_good())
    }

    pub async fn await_report(&self, name: &str) -> Result<String, SubagentError> {
        subagents::await_report(self.0.thread, name).await
    }
}
