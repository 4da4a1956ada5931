//! Owns the sessions of one process, and the services that they share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use pillion_config::{ConfigError, ConfigLoader};
use pillion_protocol::Mode;
use pillion_store::{Store, Summary};
use pillion_workspace::Workspace;

use crate::services::{Error, Services};
use crate::session::{ReadySessions, Session, Subscriber};

const CLOSING_LIMIT: Duration = Duration::from_secs(3);
/// How much longer closing may take while a change to many files is taken back. The next start does the rest.
const UNDOING_LIMIT: Duration = Duration::from_secs(20);

pub struct Hub {
    services: Arc<Services>,
    /// A session stays here until it is closed, or its last subscriber has detached.
    sessions: Mutex<Vec<Arc<Session>>>,
    /// The sessions that are being closed. They can no longer be attached to, but a shutdown waits for them.
    closing: Mutex<Vec<Arc<Session>>>,
    ready_sessions: Arc<ReadySessions>,
    /// Some session has been open, so the history may have writes queued.
    has_had_session: AtomicBool,
    /// Held while a session is read back. A second copy of it would hold the lease against the first.
    resuming: tokio::sync::Mutex<()>,
}

impl std::ops::Deref for Hub {
    type Target = Services;

    fn deref(&self) -> &Services {
        &self.services
    }
}

impl Hub {
    pub fn new(config: ConfigLoader, store: Store, default_mode: Mode) -> Arc<Self> {
        Arc::new(Self {
            services: Arc::new(Services::new(config, store, default_mode)),
            sessions: Mutex::default(),
            closing: Mutex::default(),
            ready_sessions: Arc::default(),
            has_had_session: AtomicBool::new(false),
            resuming: Default::default(),
        })
    }

    /// Starts a session with its first subscriber. Nothing is stored until the first prompt.
    pub fn start(
        &self,
        id: String,
        workspace: Workspace,
        subscriber: Arc<dyn Subscriber>,
    ) -> Result<Arc<Session>, Error> {
        let session = self.create(id, workspace, subscriber)?;
        self.sessions.lock().push(session.clone());
        Ok(session)
    }

    /// Attaches a subscriber to a stored session, which is read back unless it is open already.
    pub async fn resume(
        &self,
        summary: &Summary,
        workspace: Workspace,
        subscriber: Arc<dyn Subscriber>,
    ) -> Result<Arc<Session>, Error> {
        if workspace.root().to_string_lossy() != summary.workspace {
            return Err(Error::OtherWorkspace {
                id: summary.id.clone(),
                workspace: summary.workspace.clone(),
            });
        }
        let _resuming = self.resuming.lock().await;
        if let Some(session) = self.session(&summary.id) {
            session.attach(subscriber);
            return Ok(session);
        }
        let session = self.create(summary.id.clone(), workspace, subscriber)?;
        session.restore(&summary.title).await?;
        self.sessions.lock().push(session.clone());
        Ok(session)
    }

    fn create(
        &self,
        id: String,
        workspace: Workspace,
        subscriber: Arc<dyn Subscriber>,
    ) -> Result<Arc<Session>, ConfigError> {
        let session = Session::new(self.services.clone(), self.ready_sessions.clone(), id, workspace)?;
        self.has_had_session.store(true, Ordering::Relaxed);
        session.attach(subscriber);
        Ok(session)
    }

    /// The open session with this id.
    pub fn session(&self, id: &str) -> Option<Arc<Session>> {
        self.sessions.lock().iter().find(|session| session.id() == id).cloned()
    }

    /// Ends a subscriber's events. A session that has none left is let go, and its tasks end with it.
    pub fn detach(&self, session: &Arc<Session>, subscriber: &dyn Subscriber) {
        if session.detach(subscriber) == 0 {
            self.forget(session);
        }
    }

    /// Ends a session's turns and tasks. Its review comes back when it is resumed.
    pub async fn close(&self, session: &Arc<Session>) {
        self.forget(session);
        self.closing.lock().push(session.clone());
        session.close().await;
        self.closing.lock().retain(|other| !Arc::ptr_eq(other, session));
    }

    fn forget(&self, session: &Arc<Session>) {
        self.sessions.lock().retain(|open| !Arc::ptr_eq(open, session));
    }

    /// Ends every turn and task, and waits briefly for the history to say so.
    pub async fn shut_down(&self) {
        if !self.has_had_session.load(Ordering::Relaxed) {
            return;
        }
        // They stay listed as closing, so that a second shutdown waits for them too.
        self.closing.lock().append(&mut self.sessions.lock());
        let sessions = self.closing.lock().clone();
        let mut closing = std::pin::pin!(async {
            join_all(sessions.iter().map(|session| session.close())).await;
            tokio::join!(self.services.store.ready(), self.services.notifier.done())
        });
        if tokio::time::timeout(CLOSING_LIMIT, &mut closing).await.is_err()
            && sessions.iter().any(|session| session.workspace().is_changing())
        {
            let _ = tokio::time::timeout(UNDOING_LIMIT, closing).await;
        }
        self.leave_files();
    }

    /// Lets other processes know that this one has no change of files under way any more.
    pub fn leave_files(&self) {
        self.services.presence.give_up();
    }
}
