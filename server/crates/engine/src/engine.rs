//! What all the sessions of one process share, and the way to start or resume one.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use pillion_config::{Config, ConfigLoader};
use pillion_policy::{PathRules, Survey, SurveyError};
use pillion_store::{Page, Store, Summary};
use pillion_workspace::Workspace;

use crate::library::Library;
use crate::records::{Presence, Recovery};
use crate::{Frontend, Mode, Models, Session, random_id};

const CLOSING_LIMIT: Duration = Duration::from_secs(3);
/// For a change to many files to be taken back. What is left after that, the next start does.
const UNDOING_LIMIT: Duration = Duration::from_secs(20);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Settings(pillion_config::ConfigError),
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Store(#[from] pillion_store::Error),
    #[error("There is no session `{0}`. `pillion sessions list --all` shows them all.")]
    NoSuchSession(String),
    #[error("More than one session starts with `{0}`. Give more of its id.")]
    AmbiguousSession(String),
    #[error(
        "The session {id} belongs to {workspace}. Resume it from there, or bring it here with `pillion sessions move {id}`."
    )]
    OtherWorkspace { id: String, workspace: String },
}

pub struct Engine {
    pub settings: ConfigLoader,
    pub store: Store,
    pub models: Models,
    /// For when neither a flag nor the settings name a mode.
    pub(crate) default_mode: Mode,
    /// The digests of project settings that the user has said no to, and is not asked about again.
    pub(crate) distrusted: Mutex<Vec<String>>,
    pub(crate) mcp: crate::mcp::Pool,
    pub(crate) deliveries: crate::announcer::Deliveries,
    pub(crate) ready_sessions: crate::session::ReadySessions,
    pub(crate) kept_folders: crate::session::KeptFolders,
    pub(crate) presence: Arc<Presence>,
    pub(crate) recovery: Recovery,
    sessions: Mutex<Vec<Weak<Session>>>,
}

impl Engine {
    pub fn new(settings: ConfigLoader, store: Store, default_mode: Mode) -> Arc<Self> {
        let (distrusted, mcp, deliveries, sessions) = Default::default();
        let models = Models::new(&settings);
        Arc::new(Self {
            settings,
            store,
            models,
            default_mode,
            distrusted,
            mcp,
            deliveries,
            ready_sessions: Default::default(),
            kept_folders: Default::default(),
            presence: Arc::default(),
            recovery: Recovery::default(),
            sessions,
        })
    }

    /// Lets a door know a session's id before it builds the workspace for it.
    pub fn new_session_id() -> String {
        random_id(12)
    }

    /// Says which paths the model may see in the workspace that these settings were loaded for.
    pub fn paths(&self, settings: &Arc<Config>) -> PathRules {
        settings.path_rules(vec![settings.workspace.clone()], self.settings.data_folder())
    }

    pub fn library<'a>(&'a self, settings: &'a Config) -> Library<'a> {
        Library::new(settings, &self.settings)
    }

    /// Has the masker learn a workspace's secrets, for text that leaves without a session.
    pub async fn learn_secrets(&self, workspace: &Path) -> Result<(), Error> {
        let settings = self.settings.load(workspace).map_err(Error::Settings)?;
        settings.learn_keys();
        let paths = self.paths(&settings);
        let surveyed = tokio::task::spawn_blocking(move || Survey::default().take(&paths).map(drop)).await;
        let surveyed = surveyed.unwrap_or_else(|error| Err(SurveyError::from(error)));
        surveyed.map_err(|error| Error::Refused(error.to_string()))
    }

    /// Where a session's oversized results are.
    pub(crate) fn results_folder(&self, session_id: &str) -> PathBuf {
        self.settings.data_folder().join("results").join(session_id)
    }

    /// Nothing is stored until the first prompt.
    pub fn start(
        self: &Arc<Self>,
        id: String,
        workspace: Workspace,
        frontend: Arc<dyn Frontend>,
    ) -> Result<Arc<Session>, Error> {
        let session = Session::new(self.clone(), id, workspace, frontend)?;
        let mut sessions = self.sessions.lock();
        sessions.retain(|session| session.strong_count() > 0);
        sessions.push(Arc::downgrade(&session));
        Ok(session)
    }

    pub async fn resume(
        self: &Arc<Self>,
        summary: &Summary,
        workspace: Workspace,
        frontend: Arc<dyn Frontend>,
    ) -> Result<Arc<Session>, Error> {
        if workspace.root().to_string_lossy() != summary.workspace {
            return Err(Error::OtherWorkspace {
                id: summary.id.clone(),
                workspace: summary.workspace.clone(),
            });
        }
        let session = self.start(summary.id.clone(), workspace, frontend)?;
        session.restore().await?;
        session.take_title(&summary.title);
        Ok(session)
    }

    /// Finds a stored session by its id, or by the start of it.
    pub async fn find(&self, id: &str) -> Result<Summary, Error> {
        let mut found = self.store.find(id).await?.into_iter();
        match (found.next(), found.next()) {
            (Some(only), None) if !id.is_empty() => Ok(only),
            (Some(_), Some(_)) => Err(Error::AmbiguousSession(id.to_owned())),
            _ => Err(Error::NoSuchSession(id.to_owned())),
        }
    }

    /// A workspace's sessions, newest first.
    pub async fn recent(&self, root: &Path, limit: u32) -> Result<Vec<Summary>, Error> {
        let workspace = Some(root.to_string_lossy().into_owned());
        Ok(self.store.list(Page { workspace, after: None, limit: Some(limit) }).await?)
    }

    pub(crate) fn open_sessions(&self) -> Vec<Arc<Session>> {
        self.sessions.lock().iter().filter_map(Weak::upgrade).collect()
    }

    /// For a write that nobody waits for. If it fails, the session's user is told.
    pub(crate) fn store_in_background<T>(
        self: &Arc<Self>,
        session_id: &str,
        write: impl Future<Output = Result<T, pillion_store::Error>> + Send + 'static,
    ) {
        // A subagent's id starts with that of the session that the user sees.
        let (engine, id) = (self.clone(), session_id.split('.').next().unwrap_or_default().to_owned());
        tokio::spawn(async move {
            let Some(error) = write.await.err() else { return };
            tracing::error!(%error, "a background write failed");
            let sessions = engine.open_sessions();
            sessions
                .iter()
                .filter(|session| session.id() == id)
                .for_each(|session| session.warn_once(error.to_string()));
        });
    }

    /// Ends every turn and task, and waits briefly for the history to say so.
    pub async fn shut_down(&self) {
        // One that has been closed may still have writes queued.
        if self.sessions.lock().is_empty() {
            return;
        }
        let sessions = self.open_sessions();
        let closing = async {
            futures_util::future::join_all(sessions.iter().map(|session| session.close())).await;
            tokio::join!(self.store.ready(), self.deliveries.done())
        };
        let mut closing = std::pin::pin!(closing);
        if tokio::time::timeout(CLOSING_LIMIT, &mut closing).await.is_err()
            && sessions.iter().any(|session| session.workspace().is_changing())
        {
            let _ = tokio::time::timeout(UNDOING_LIMIT, closing).await;
        }
        self.leave_files();
    }

    /// Lets other processes know that this one has no change of files under way any more.
    pub fn leave_files(&self) {
        self.presence.give_up();
    }
}
