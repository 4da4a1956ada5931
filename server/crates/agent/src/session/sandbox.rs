//! Which protection a session's commands really have, and starting one under it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use pillion_process::{Confinement, Published, Sandbox, Spec, TemporaryFolder};
use pillion_workspace::path_outside;

use super::ports::PortWatcher;
use super::sandbox_start::{self, StartError, Started};
use crate::policy::{Execution, Found, READ_ONLY_VARIABLES, Survey};
use crate::settings::Level;
use crate::{Event, Session, one_line};

#[derive(Clone, Debug, PartialEq)]
pub enum Protection {
    Bubblewrap,
    /// With why it is not bubblewrap, unless that was chosen.
    Landlock(Option<String>),
    Wrapper,
    Off,
    /// With why there is none, though one is wanted.
    Missing(String),
    /// With why it could not start just now. No command runs until it does.
    Failed(String),
}

impl Protection {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Bubblewrap => "bubblewrap",
            Self::Landlock(_) => "landlock",
            Self::Wrapper => "wrapper",
            Self::Off | Self::Missing(_) | Self::Failed(_) => "none",
        }
    }

    /// Whether a command has anything to ask its way out of.
    pub(crate) fn confines(&self) -> bool {
        !matches!(self, Self::Off | Self::Missing(_))
    }
}

#[derive(Default)]
pub(super) struct Sandboxing {
    /// Held while the sandbox starts.
    starting: tokio::sync::Mutex<()>,
    state: parking_lot::Mutex<State>,
    /// One for each of the workspace's folders.
    surveys: Arc<parking_lot::Mutex<HashMap<PathBuf, Survey>>>,
    pub ports: Arc<PortWatcher>,
}

impl Sandboxing {
    /// For when no call that the gate has judged is still on its way.
    pub fn forget_failure(&self) {
        self.state.lock().has_failed = false;
    }
}

/// The temporary folders of the sessions whose sandboxes are suspended, by session id. The engine keeps them,
/// since a door may drop such a session and open it again later.
#[derive(Default)]
pub(crate) struct KeptFolders(parking_lot::Mutex<HashMap<String, Arc<TemporaryFolder>>>);

impl KeptFolders {
    fn keep(&self, session_id: &str, folder: Arc<TemporaryFolder>) {
        if let Err(error) = folder.remove_after_exit() {
            tracing::warn!("{} may be left behind: {error}", folder.path().display());
        }
        self.0.lock().insert(session_id.to_owned(), folder);
    }

    fn take(&self, session_id: &str) -> Option<Arc<TemporaryFolder>> {
        self.0.lock().remove(session_id)
    }
}

#[derive(Default)]
struct State {
    started: Option<Started>,
    temporary: Option<Arc<TemporaryFolder>>,
    had_bubblewrap: bool,
    /// A start has failed in this turn. The gate may then have let a command pass that expects a sandbox.
    has_failed: bool,
    /// What the user has last been told of it.
    told: String,
    told_of_partial_survey: bool,
    last_used: Option<Protection>,
}

impl Session {
    /// Starts the sandbox if need be, since only trying it tells.
    pub async fn protection(self: &Arc<Self>) -> Protection {
        match self.sandbox().await {
            Ok((protection, _)) => protection,
            Err(StartError(why)) => Protection::Failed(why),
        }
    }

    /// That of the latest command, if there was one.
    pub fn last_protection(&self) -> Option<Protection> {
        self.sandboxing.state.lock().last_used.clone()
    }

    /// For the user, in one sentence or two.
    pub fn describe(&self, protection: &Protection) -> String {
        let sandbox = &self.settings().sandbox;
        let places = match (sandbox.level == Level::ReadOnly, sandbox.writable.is_empty()) {
            (true, true) => "a temporary folder",
            (true, false) => "a temporary folder and `sandbox.writable`",
            (false, true) => "the workspace and a temporary folder",
            (false, false) => "the workspace, a temporary folder and `sandbox.writable`",
        };
        match protection {
            Protection::Bubblewrap => format!(
                "Sandbox: bubblewrap. Commands write only to {places}, and have {} network.",
                if sandbox.network { "your" } else { "no" }
            ),
            Protection::Landlock(why) => format!(
                "Sandbox: Landlock, which guards files only. Commands write only to {places}, but can use the \
                 network and read secret files.{}",
                why.iter().map(|why| format!(" For more, mend this: {why}.")).collect::<String>()
            ),
            Protection::Wrapper => {
                format!(
                    "Sandbox: only what your wrapper `{}` gives.",
                    one_line(&sandbox.wrapper.join(" "), 80)
                )
            }
            Protection::Off => "Sandbox: off. Commands run with all of your rights.".to_owned(),
            Protection::Missing(why) => format!(
                "No sandbox: {why}. Commands run with all of your rights, so they ask in every mode until you set \
                 `sandbox.level = \"off\"`."
            ),
            Protection::Failed(why) => {
                format!(
                    "The sandbox could not start: {why}. No command runs until it can, and each one tries again."
                )
            }
        }
    }

    /// The ports that listen in the sandbox, as the user can reach them.
    pub fn published_ports(&self) -> Vec<Published> {
        self.running_sandbox().map(|sandbox| sandbox.published()).unwrap_or_default()
    }

    pub(super) fn running_sandbox(&self) -> Option<Arc<Sandbox>> {
        self.sandboxing.state.lock().started.as_ref()?.sandbox.clone()
    }

    /// Ends the sandbox for good, and removes the temporary folder.
    pub(super) fn end_sandbox(&self) {
        self.engine.ready_sessions.forget(self);
        self.engine.kept_folders.take(&self.id);
        let mut state = self.sandboxing.state.lock();
        state.started = None;
        state.temporary = None;
    }

    /// Ends the sandbox, but keeps the temporary folder for the one that the next command starts.
    pub(super) fn suspend_sandbox(&self) {
        let mut state = self.sandboxing.state.lock();
        if let Some(folder) = state.temporary.take() {
            self.engine.kept_folders.keep(&self.id, folder);
        }
        state.started.take_if(|started| started.sandbox.is_some());
        // A survey holds its lock while it reads the disk, which this thread must not wait for.
        if let Some(mut surveys) = self.sandboxing.surveys.try_lock() {
            surveys.clear();
        }
    }

    async fn sandbox(self: &Arc<Self>) -> Result<(Protection, Option<Arc<Sandbox>>), StartError> {
        let settings = self.settings();
        let outcome = if settings.sandbox.level == Level::Off {
            Ok((Protection::Off, None))
        } else if !settings.sandbox.wrapper.is_empty() {
            Ok((Protection::Wrapper, None))
        } else {
            self.ensure_sandbox().await.map(|started| (started.protection, started.sandbox))
        };
        self.sandboxing.state.lock().has_failed |= outcome.is_err();
        self.mark_used();
        outcome
    }

    /// Starts a sandbox unless one of the kind that the settings ask for is running.
    async fn ensure_sandbox(self: &Arc<Self>) -> Result<Started, StartError> {
        let settings = self.settings();
        let _starting = self.sandboxing.starting.lock().await;
        let is_usable = |started: &Started| {
            started.backend == settings.sandbox.backend
                && started.sandbox.as_ref().is_none_or(|sandbox| sandbox.is_intact())
        };
        if let Some(started) = self.sandboxing.state.lock().started.clone().filter(is_usable) {
            return Ok(started);
        }
        let temporary = self.temporary_folder()?;
        let had_bubblewrap = self.sandboxing.state.lock().had_bubblewrap;
        let started =
            sandbox_start::start(&settings, self.workspace.root(), temporary, had_bubblewrap).await?;
        let mut state = self.sandboxing.state.lock();
        state.had_bubblewrap |= started.protection == Protection::Bubblewrap;
        state.started = Some(started.clone());
        Ok(started)
    }

    /// The folder that the session has had so far, unless something outside has removed it.
    fn temporary_folder(self: &Arc<Self>) -> Result<Arc<TemporaryFolder>, StartError> {
        let kept = self.engine.kept_folders.take(&self.top().id);
        let mut state = self.sandboxing.state.lock();
        let folder = match state.temporary.take().or(kept).filter(|folder| folder.path().is_dir()) {
            Some(folder) => folder,
            None => Arc::new(TemporaryFolder::new().map_err(|error| {
                StartError(format!("cannot make its temporary folder: {error}. Check `TMPDIR`"))
            })?),
        };
        Ok(state.temporary.insert(folder).clone())
    }

    /// Says which protection is in force, if that is news.
    pub(crate) async fn announce_protection(self: &Arc<Self>) {
        let protection = self.protection().await;
        let said = self.describe(&protection);
        if std::mem::replace(&mut self.sandboxing.state.lock().told, said.clone()) != said {
            let is_less = matches!(
                protection,
                Protection::Landlock(Some(_)) | Protection::Missing(_) | Protection::Failed(_)
            );
            self.top().emit(if is_less { Event::Notice(said) } else { Event::Remark(said) });
        }
    }

    /// All of a task's spec that comes from what the gate has granted, and from the settings.
    pub(crate) async fn spec(self: &Arc<Self>, execution: &Execution) -> Result<Spec, String> {
        let (settings, root) = (self.settings(), self.workspace.root());
        let mut spec = Spec {
            command: execution.command.clone(),
            folder: execution.folder.clone(),
            limits: settings.tasks.limits(),
            withheld: settings.key_variables(),
            variables: execution.variables.clone(),
            ..Spec::default()
        };
        if execution.unsandboxed || execution.is_users {
            return Ok(spec);
        }
        self.announce_protection().await;
        let (protection, sandbox) = self.sandbox().await.map_err(|error| error.to_string())?;
        if matches!(protection, Protection::Missing(_)) && self.sandboxing.state.lock().has_failed {
            return Err(format!(
                "Not run, since it was allowed only in a sandbox. {}",
                self.describe(&protection)
            ));
        }
        self.sandboxing.state.lock().last_used = Some(protection.clone());
        if execution.only_reads {
            spec.variables
                .extend(READ_ONLY_VARIABLES.map(|(name, value)| (name.to_owned(), value.to_owned())));
            // The project may have an `ls` of its own there.
            let programs = path_outside(root).to_string_lossy().into_owned();
            spec.variables.extend((protection != Protection::Wrapper).then(|| ("PATH".to_owned(), programs)));
        }
        if protection == Protection::Wrapper {
            let (root, folder) = (root.to_string_lossy(), execution.folder.to_string_lossy());
            let filled = |word: &String| word.replace("{workspace}", &root).replace("{cwd}", &folder);
            spec.confinement = Confinement::Wrapper(settings.sandbox.wrapper.iter().map(filled).collect());
        }
        let Some(sandbox) = sandbox else { return Ok(spec) };

        let (surveys, surveyed) = (self.sandboxing.surveys.clone(), settings.clone());
        let folders = [root.to_owned()].into_iter().chain(self.other_folders());
        let survey = move |folder: PathBuf| {
            surveys.lock().entry(folder.clone()).or_default().take(&folder, surveyed.clone())
        };
        let found = match protection {
            Protection::Bubblewrap => {
                tokio::task::spawn_blocking(move || folders.map(survey).fold(Found::default(), Found::and))
                    .await
                    .map_err(|error| format!("Cannot look for secret files: {error}."))?
            }
            _ => Default::default(),
        };
        if let Some(error) = &found.shortage {
            return Err(format!("Cannot look for secret files: {error}."));
        }
        if found.is_partial
            && !std::mem::replace(&mut self.sandboxing.state.lock().told_of_partial_survey, true)
        {
            let said = "This workspace is too large for the sandbox to guard every secret or denied file. The deepest are left.";
            self.emit(Event::Notice(said.to_owned()));
        }
        if let Err(error) = sandbox.admit(&settings.sandbox.host_ports).await {
            self.emit(Event::Notice(format!("Commands cannot reach one of `sandbox.host_ports`: {error}.")));
        }
        let bounds = self.policy(&settings).bounds(&settings.sandbox, execution, found).await;
        Ok(Spec { confinement: Confinement::Sandbox(sandbox, bounds), ..spec })
    }
}
