//! Which protection a session's commands really have, and starting one under it.

use std::collections::HashMap;
use std::sync::Arc;

use pillion_policy::{Execution, Level, READ_ONLY_VARIABLES, Rule};
use pillion_process::{Bounds, Confinement, Published, Sandbox, Spec, TemporaryFolder};
use pillion_secrets::Suspicion;
use pillion_text::one_line;
use pillion_workspace::path_outside;

use super::ports::PortWatcher;
use super::sandbox_start::{self, StartError, Started};
use crate::wording::listed_files;
use crate::{Event, Session};

const PARTLY_GUARDED: &str =
    "This workspace is too large for the sandbox to guard every secret or denied file. The deepest are left.";

#[derive(Clone, Debug, PartialEq)]
pub enum Protection {
    /// The full sandbox.
    Namespaces,
    /// With why it is not the full sandbox, unless that was chosen.
    Landlock(Option<String>),
    Wrapper,
    Off,
    /// With why there is none, though one is wanted.
    Missing(String),
    /// With why it could not start just now. No command runs until it does.
    Failed(String),
}

impl Protection {
    /// For programs. The full sandbox has the name that `sandbox.backend` has for it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Namespaces => "bubblewrap",
            Self::Landlock(_) => "landlock",
            Self::Wrapper => "wrapper",
            Self::Off | Self::Missing(_) | Self::Failed(_) => "none",
        }
    }

    /// For people.
    pub(crate) fn label(&self) -> &'static str {
        match self {
            Self::Namespaces => "full",
            Self::Landlock(_) => "Landlock",
            _ => self.name(),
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
    had_namespaces: bool,
    /// A start has failed in this turn. The gate may then have let a command pass that expects a sandbox.
    has_failed: bool,
    /// What the user has last been told of it.
    told: String,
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
        let network = if sandbox.network { "your" } else { "no" };
        match protection {
            Protection::Namespaces => {
                format!("Sandbox: full. Commands write only to {places}, and have {network} network.")
            }
            Protection::Landlock(why) => format!(
                "Sandbox: Landlock. Commands write only to {places}, and have {network} network, but can read the \
                 workspace's secret files.{}",
                why.iter()
                    .map(|why| format!(" The full sandbox does not work here: {why}."))
                    .collect::<String>()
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

    pub(super) fn running_sandbox(&self) -> Option<Arc<dyn Sandbox>> {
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
    }

    async fn sandbox(self: &Arc<Self>) -> Result<(Protection, Option<Arc<dyn Sandbox>>), StartError> {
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
        let had_namespaces = self.sandboxing.state.lock().had_namespaces;
        let started = sandbox_start::start(&settings, temporary, had_namespaces).await?;
        let mut state = self.sandboxing.state.lock();
        state.had_namespaces |= started.protection == Protection::Namespaces;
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
        match protection {
            Protection::Missing(_) => self.note_once(
                "There is no sandbox here. Commands have the network and all of the user's files, so take care.".to_owned(),
            ),
            Protection::Landlock(_) if !self.settings().sandbox.network => self.note_once(
                "In this sandbox a command has no network at all without `network`, not even to listen on localhost.".to_owned(),
            ),
            _ => {}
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
            masks_output: true,
            ..Spec::default()
        };
        for (name, value) in &execution.variables {
            pillion_secrets::learn(pillion_secrets::secrets_in_value(name, value, Suspicion::ByName));
        }
        if execution.shows_history() {
            self.guarding.learn_committed_secrets(&self.paths()).await;
        } else if execution.runs_other_programs() {
            self.guarding.learn_committed_secrets_once(&self.paths()).await;
        }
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

        let bounds = self.bounds(execution, &protection).await?;
        if let Err(error) = sandbox.admit(&settings.sandbox.host_ports).await {
            self.emit(Event::Notice(format!("Commands cannot reach one of `sandbox.host_ports`: {error}.")));
        }
        Ok(Spec { confinement: Confinement::Sandbox(sandbox, bounds), ..spec })
    }

    async fn bounds(
        self: &Arc<Self>,
        execution: &Execution,
        protection: &Protection,
    ) -> Result<Bounds, String> {
        let mut found = match execution.found.clone() {
            Some(found) => found,
            None => self.guarding.survey(self.paths()).await.map_err(|error| error.to_string())?,
        };
        self.guarding.load_git_settings(&self.paths()).await;
        let settings = self.settings();
        let policy = self.policy(&settings);
        if found.is_partial {
            self.warn_once(PARTLY_GUARDED.to_owned());
        }
        let in_gits_way = policy.files_in_gits_way(execution, &found).await;
        if !in_gits_way.is_empty() {
            return Err(format!(
                "Not run: git may have to change {}, which it can do only on a line that runs nothing else. Run the git \
                 commands and the others as separate calls.",
                listed_files(&self.workspace, &in_gits_way)
            ));
        }
        if *protection == Protection::Namespaces {
            let closed = policy.closed_files(&found);
            if !closed.is_empty() && execution.may_load_secrets() {
                self.note_once(format!(
                    "Commands cannot open the secret {}. A program that needs one fails, or goes on without it and \
                     gives another result than the user gets. Say so where that may matter. The user can lift this with \
                     the rule {}.",
                    listed_files(&self.workspace, &closed),
                    Vec::from_iter(policy.rules_to_open(&closed).iter().map(Rule::to_string)).join(" and "),
                ));
            }
        } else {
            // To hide a file, Landlock would have to close its folder to new files.
            found.read_only_secrets.append(&mut found.secret);
            found.read_only.append(&mut found.hidden);
        }
        Ok(policy.bounds(execution, found).await)
    }
}
