//! A client's way into the engine. All the hubs of a process share its sessions and its services.

use std::sync::Arc;

use pillion_config::{ConfigLoader, Overrides};
use pillion_process::Environment;
use pillion_store::{Store, Summary};
use pillion_workspace::Workspace;

use crate::client::{Client, ClientKind};
use crate::open_sessions::OpenSessions;
use crate::services::{Error, Services};
use crate::session::{Session, Stop, Subscriber};

pub struct Hub {
    pub client: Arc<Client>,
    sessions: Arc<OpenSessions>,
}

impl std::ops::Deref for Hub {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Hub {
    /// Starts the engine, for the client that the process was started by.
    pub fn new(config: ConfigLoader, store: Store, kind: ClientKind) -> Arc<Self> {
        let config = Arc::new(config);
        let services = Arc::new(Services::new(config.clone(), store));
        Arc::new(Self { client: Client::new(services, config, kind), sessions: Arc::default() })
    }

    /// A hub for a further client of the same engine.
    pub fn for_client(&self, kind: ClientKind, overrides: Overrides, environment: Environment) -> Arc<Self> {
        let config = Arc::new(self.config.for_client(overrides, environment));
        let client = Client::new(self.client.services.clone(), config, kind);
        Arc::new(Self { client, sessions: self.sessions.clone() })
    }

    /// Starts a session with its first subscriber. Nothing is stored until the first prompt.
    pub fn start(
        &self,
        id: String,
        workspace: Workspace,
        subscriber: Arc<dyn Subscriber>,
    ) -> Result<Arc<Session>, Error> {
        let session = Session::new(self.client.clone(), self.sessions.ready.clone(), id, workspace)?;
        session.attach(&self.client, subscriber);
        self.sessions.add(session.clone());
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
        let _resuming = self.sessions.resuming.lock().await;
        self.sessions.until_closed(&summary.id).await;
        if let Some(session) = self.session(&summary.id) {
            self.attach(&session, subscriber);
            return Ok(session);
        }
        let session =
            Session::new(self.client.clone(), self.sessions.ready.clone(), summary.id.clone(), workspace)?;
        session.attach(&self.client, subscriber);
        session.restore(&summary.title).await?;
        self.sessions.add(session.clone());
        Ok(session)
    }

    /// Sends the subscriber every event of an open session from now on.
    pub fn attach(&self, session: &Arc<Session>, subscriber: Arc<dyn Subscriber>) {
        session.attach(&self.client, subscriber);
    }

    /// The open session with this id.
    pub fn session(&self, id: &str) -> Option<Arc<Session>> {
        self.sessions.get(id)
    }

    /// The sessions that any client of this process has open, oldest first.
    pub fn sessions(&self) -> Vec<Arc<Session>> {
        self.sessions.all()
    }

    /// Ends a subscriber's events. A session that no client shows any more has the grace period for its work.
    pub fn detach(&self, session: &Arc<Session>, subscriber: &dyn Subscriber) {
        session.detach(&self.client, subscriber);
        self.sessions.wind_down(session);
    }

    /// Forgets this client's buffers, as its editor leaves. Call it before the client detaches.
    pub fn disconnect_editor(&self) {
        let sessions = self.sessions();
        sessions.iter().for_each(|session| session.lose_buffers_of(&self.client));
        self.editors.disconnect(self.client.id);
        tokio::spawn(async move {
            for session in sessions.iter().filter(|session| session.has_subscribers()) {
                session.follow_files().await;
            }
        });
    }

    /// Cancels a session's turns and tasks, and closes it for every client. Its review comes back when it is resumed.
    pub async fn close(&self, session: &Arc<Session>) {
        self.sessions.close(session, Stop::Cancel);
        self.sessions.until_closed(session.id()).await;
    }

    /// Closes a session for every client, if it is open here, so that it can be deleted or moved.
    pub async fn close_if_idle(&self, id: &str) -> Result<(), Error> {
        match self.session(id) {
            Some(session) if session.is_busy() => return Err(Error::TurnRunning),
            Some(session) => self.close(&session).await,
            None => self.sessions.until_closed(id).await,
        }
        Ok(())
    }

    /// Waits briefly until the sessions that are being closed have stored their ends.
    pub async fn finish_closing(&self) {
        self.sessions.finish_closing(async {}).await;
    }

    /// Resolves when no session is open or being closed.
    pub async fn until_no_sessions(&self) {
        self.sessions.until_none().await;
    }

    /// Interrupts every turn, ends every task, and waits briefly for the history to say so.
    pub async fn shut_down(&self) {
        if !self.sessions.has_had_any() {
            return;
        }
        self.sessions().iter().for_each(|session| self.sessions.close(session, Stop::Interrupt));
        self.sessions
            .finish_closing(async { drop(tokio::join!(self.store.ready(), self.notifier.done())) })
            .await;
        self.leave_files();
    }

    /// Lets other processes know that this one has no change of files under way any more.
    pub fn leave_files(&self) {
        self.presence.give_up();
    }
}
