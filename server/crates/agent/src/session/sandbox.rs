//! Which protection a session's commands really have, and starting one under it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use pillion_process::{Bounds, Confinement, Published, Sandbox, Spec, Task};
use pillion_workspace::path_outside;

use crate::policy::{Execution, Found, READ_ONLY_VARIABLES, Survey};
use crate::settings::{Backend, Level};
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
}

impl Protection {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Bubblewrap => "bubblewrap",
            Self::Landlock(_) => "landlock",
            Self::Wrapper => "wrapper",
            Self::Off | Self::Missing(_) => "none",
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
}

#[derive(Default)]
struct State {
    /// What the settings asked for, and what came of it.
    started: Option<(Backend, Protection, Option<Arc<Sandbox>>)>,
    /// What the user has last been told of it.
    told: String,
    told_of_partial_survey: bool,
    last_used: Option<Protection>,
}

impl Session {
    /// Starts the sandbox if need be, since only trying it tells.
    pub async fn protection(&self) -> Protection {
        self.sandbox().await.0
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
        }
    }

    /// The ports that listen in the sandbox, as the user can reach them.
    pub fn published_ports(&self) -> Vec<Published> {
        self.running_sandbox().map(|sandbox| sandbox.published()).unwrap_or_default()
    }

    pub(super) fn running_sandbox(&self) -> Option<Arc<Sandbox>> {
        self.sandboxing.state.lock().started.as_ref()?.2.clone()
    }

    pub(super) fn end_sandbox(&self) {
        drop(self.sandboxing.state.lock().started.take());
    }

    async fn sandbox(&self) -> (Protection, Option<Arc<Sandbox>>) {
        let settings = self.settings();
        let backend = settings.sandbox.backend;
        if settings.sandbox.level == Level::Off {
            return (Protection::Off, None);
        } else if !settings.sandbox.wrapper.is_empty() {
            return (Protection::Wrapper, None);
        }
        let _starting = self.sandboxing.starting.lock().await;
        if let Some((_, protection, sandbox)) =
            self.sandboxing.state.lock().started.clone().filter(|started| {
                started.0 == backend && started.2.as_ref().is_none_or(|sandbox| sandbox.is_intact())
            })
        {
            return (protection, sandbox);
        }
        let tried = match backend {
            Backend::Landlock => Err(None),
            _ => self.try_bubblewrap().await.map_err(Some),
        };
        let (protection, sandbox) = match tried {
            Ok(sandbox) => (Protection::Bubblewrap, Some(sandbox)),
            Err(Some(why)) if backend == Backend::Bubblewrap => (Protection::Missing(why), None),
            Err(why) => match Sandbox::landlock() {
                Ok(sandbox) => (Protection::Landlock(why), Some(Arc::new(sandbox))),
                Err(error) => {
                    let both: Vec<_> = why.into_iter().chain([error.to_string()]).collect();
                    (Protection::Missing(both.join(", and ")), None)
                }
            },
        };
        self.sandboxing.state.lock().started = Some((backend, protection.clone(), sandbox.clone()));
        (protection, sandbox)
    }

    async fn try_bubblewrap(&self) -> Result<Arc<Sandbox>, String> {
        let folders = path_outside(self.workspace.root());
        let program =
            std::env::split_paths(&folders).map(|folder| folder.join("bwrap")).find(|path| path.is_file());
        let program = program.ok_or("bubblewrap is not installed")?;
        let failed = |said: &str| format!("bubblewrap does not work here ({})", one_line(said, 160));
        let sandbox =
            Arc::new(Sandbox::bubblewrap(program).await.map_err(|error| failed(&error.to_string()))?);
        // A command needs namespaces within those, which a system may refuse.
        let spec = Spec {
            folder: PathBuf::from("/"),
            lifetime: Duration::from_secs(10),
            withheld: self.settings().key_variables(),
            confinement: Confinement::Sandbox(sandbox.clone(), Bounds::default()),
            ..Spec::default()
        };
        let trial = Task::start(String::new(), spec).map_err(|error| failed(&error.to_string()))?;
        trial.ended().await;
        if trial.status().exit_code == Some(0) { Ok(sandbox) } else { Err(failed(&trial.recent(1000).text)) }
    }

    /// Says which protection is in force, if that is news.
    pub(crate) async fn announce_protection(self: &Arc<Self>) {
        let protection = self.protection().await;
        let said = self.describe(&protection);
        if std::mem::replace(&mut self.sandboxing.state.lock().told, said.clone()) != said {
            let is_less = matches!(protection, Protection::Landlock(Some(_)) | Protection::Missing(_));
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
        let (protection, sandbox) = self.sandbox().await;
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
