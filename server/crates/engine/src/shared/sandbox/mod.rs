//! A session's sandbox: starting the best one that works, and saying which protection that gives.

mod protection;
mod start;

use std::sync::Arc;

use parking_lot::Mutex;
use pillion_config::Config;
use pillion_policy::Level;
use pillion_process::{Sandbox, TemporaryFolder};

pub use self::protection::Protection;
pub(crate) use self::start::StartError;
use self::start::Started;
use crate::services::Services;

pub(crate) struct SessionSandbox {
    session_id: String,
    services: Arc<Services>,
    /// Held while the sandbox starts.
    starting: tokio::sync::Mutex<()>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    started: Option<Started>,
    temporary: Option<Arc<TemporaryFolder>>,
    /// The system's best sandbox has worked for this session, so no later failure of it leads to a weaker one.
    had_strongest: bool,
    /// A start has failed in this turn. The gate may then have let a command pass that expects a sandbox.
    has_failed: bool,
    /// What the user was last told of the protection.
    told: String,
    /// The protection that the latest command had.
    last_used: Option<Protection>,
}

impl SessionSandbox {
    pub fn new(session_id: String, services: Arc<Services>) -> Self {
        Self { session_id, services, starting: Default::default(), state: Mutex::default() }
    }

    pub fn running(&self) -> Option<Arc<dyn Sandbox>> {
        self.state.lock().started.as_ref()?.sandbox.clone()
    }

    pub fn has_failed(&self) -> bool {
        self.state.lock().has_failed
    }

    /// Call this once no call that the gate has judged is still on its way.
    pub fn forget_failure(&self) {
        self.state.lock().has_failed = false;
    }

    pub fn last_used(&self) -> Option<Protection> {
        self.state.lock().last_used.clone()
    }

    pub fn set_last_used(&self, protection: Protection) {
        self.state.lock().last_used = Some(protection);
    }

    /// Notes that the user is told this of the protection. Returns whether it is news to them.
    pub fn mark_told(&self, description: &str) -> bool {
        std::mem::replace(&mut self.state.lock().told, description.to_owned()) != description
    }

    /// Ends the sandbox for good, and removes the temporary folder unless `suspend` has put that aside.
    pub fn end(&self) {
        let mut state = self.state.lock();
        state.started = None;
        state.temporary = None;
    }

    /// Ends the sandbox, but keeps the temporary folder for the one that the next command starts.
    pub fn suspend(&self) {
        let mut state = self.state.lock();
        if let Some(folder) = state.temporary.take() {
            self.services.kept_folders.keep(&self.session_id, folder);
        }
        state.started.take_if(|started| started.sandbox.is_some());
    }

    /// The protection that a command has under this `Config`, and the sandbox if it is Pillion's own.
    pub async fn get(&self, config: &Config) -> Result<(Protection, Option<Arc<dyn Sandbox>>), StartError> {
        let outcome = if config.sandbox.level == Level::Off {
            Ok((Protection::Off, None))
        } else if !config.sandbox.wrapper.is_empty() {
            Ok((Protection::Wrapper, None))
        } else {
            self.ensure_started(config).await.map(|started| (started.protection, started.sandbox))
        };
        self.state.lock().has_failed |= outcome.is_err();
        outcome
    }

    /// Starts a sandbox unless one of the kind that the settings ask for is running.
    async fn ensure_started(&self, config: &Config) -> Result<Started, StartError> {
        let _starting = self.starting.lock().await;
        let is_usable = |started: &Started| {
            started.backend == config.sandbox.backend
                && started.sandbox.as_ref().is_none_or(|sandbox| sandbox.is_intact())
        };
        if let Some(started) = self.state.lock().started.clone().filter(is_usable) {
            return Ok(started);
        }
        let temporary = self.temporary_folder(config)?;
        let had_strongest = self.state.lock().had_strongest;
        let started = start::start(config, temporary, had_strongest).await?;
        let mut state = self.state.lock();
        state.had_strongest |= started.protection.guards_single_files();
        state.started = Some(started.clone());
        Ok(started)
    }

    /// The folder that the session has had so far, unless something outside has removed it.
    fn temporary_folder(&self, config: &Config) -> Result<Arc<TemporaryFolder>, StartError> {
        let kept = self.services.kept_folders.take(&self.session_id);
        let mut state = self.state.lock();
        let folder = match state.temporary.take().or(kept).filter(|folder| folder.path().is_dir()) {
            Some(folder) => folder,
            None => Arc::new(TemporaryFolder::new_in(&config.environment.temporary_folder()).map_err(
                |error| StartError(format!("cannot make its temporary folder: {error}. Check `TMPDIR`")),
            )?),
        };
        Ok(state.temporary.insert(folder).clone())
    }
}
