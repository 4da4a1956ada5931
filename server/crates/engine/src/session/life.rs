//! A session's life: its opening, the clients that come and go, and its end.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pillion_config::ConfigError;
use pillion_protocol::{Event, NumberedEvent};
use pillion_workspace::Workspace;

use super::attendance::Attendance;
use super::error::SessionError;
use super::handle::Session;
use super::idle::{self, ReadySessions};
use super::rewind::Rewinds;
use super::standing::StandingRecorder;
use crate::client::{Client, ClientKind};
use crate::review::{command_changes, handover, outside};
use crate::services::Error;
use crate::shared::Shared;
use crate::shared::annotations::Annotations;
use crate::shared::subscribers::Subscription;
use crate::thread::Thread;
use crate::{trials, turn};

/// A client of a session, as its door stands in for it.
pub trait Subscriber: Send + Sync {
    /// Gets each event in order, with no lock held. It must not wait, and may call back into the session.
    fn event(&self, session: &Arc<Session>, event: &NumberedEvent);

    /// Whether the user has the session before them here. Work that no client shows ends after the grace period.
    fn shows(&self, _session_id: &str) -> bool {
        true
    }
}

/// The subscriber of a session that runs no turn.
pub struct Unwatched;

impl Subscriber for Unwatched {
    fn event(&self, _: &Arc<Session>, _: &NumberedEvent) {}
}

/// Why a session's work is stopped.
#[derive(Clone, Copy)]
pub(crate) enum Stop {
    /// The user has asked for it.
    Cancel,
    /// The editor has gone, or the process is ending.
    Interrupt,
}

fn identity<T: ?Sized>(subscriber: &T) -> usize {
    std::ptr::from_ref(subscriber).addr()
}

impl Session {
    pub(crate) fn new(
        client: Arc<Client>,
        ready_sessions: Arc<ReadySessions>,
        id: String,
        workspace: Workspace,
    ) -> Result<Arc<Self>, ConfigError> {
        let standing = Arc::new(StandingRecorder::new(client.is_script()));
        let shared = Shared::new(client, id, workspace)?;
        let main = Thread::new_main(shared.clone(), turn::run);
        if shared.workspace().is_reviewed() {
            tokio::spawn(outside::follow_disk(Arc::downgrade(&main)));
        }
        tokio::spawn(Annotations::follow_review(Arc::downgrade(&shared.annotations), shared.review.watch()));
        tokio::spawn(idle::follow_use(
            ready_sessions.clone(),
            Arc::downgrade(&main),
            shared.command_use.subscribe(),
        ));
        let recorder = standing.clone();
        let recorded = Arc::downgrade(&main);
        shared.subscribers.add(Subscription {
            id: identity(&*standing),
            receive: Box::new(move |numbered| {
                if let Some(main) = recorded.upgrade() {
                    recorder.event(&main, &numbered.event);
                }
            }),
        });
        Ok(Arc::new(Self {
            rewinds: Rewinds::new(main.clone()),
            attendance: Attendance::default(),
            users_commands: Mutex::default(),
            shared,
            main,
            standing,
            ready_sessions,
        }))
    }

    /// Reads the session back from the history.
    pub(crate) async fn restore(&self, title: &str) -> Result<(), Error> {
        let services = &self.shared.services;
        services.recovery.recover_files_quietly(self.workspace()).await;
        // Without the lease, a turn that has no end is running in another process.
        let lease = handover::claim(&self.main).await?;
        match lease {
            Some(_) => turn::close_interrupted_turn(&self.main).await?,
            None => drop(self.main.log.catch_up().await?),
        }
        self.standing.restore(&self.main, lease.is_some()).await?;
        self.main.model.restore();
        self.shared.budget.renew_allowance(self.main.log.known_cost());
        self.shared.set_title(title);
        Ok(())
    }

    /// Sends the subscriber every event from now on. Attaching it twice changes nothing.
    pub(crate) fn attach(self: &Arc<Self>, client: &Arc<Client>, subscriber: Arc<dyn Subscriber>) {
        let id = identity(&*subscriber);
        let session_id = self.id().to_owned();
        let asked = subscriber.clone();
        self.attendance.add(id, client.clone(), Box::new(move || asked.shows(&session_id)));
        let session = Arc::downgrade(self);
        self.shared.subscribers.add(Subscription {
            id,
            receive: Box::new(move |event| {
                if let Some(session) = session.upgrade() {
                    subscriber.event(&session, event);
                }
            }),
        });
        if client.kind == ClientKind::Lsp {
            self.workspace().offer_editor(client.id);
        }
    }

    /// Ends the subscriber's events. If the session worked for its client, it turns to another that shows it.
    pub(crate) fn detach(self: &Arc<Self>, client: &Client, subscriber: &dyn Subscriber) {
        self.shared.subscribers.remove(identity(subscriber));
        self.attendance.remove(identity(subscriber));
        self.workspace().set_client_files(client.id, None);
        if self.attendance.has(client.id) {
            return;
        }
        if client.is_script() {
            self.main.repl.stop_if_started_by(client.id);
        }
        // A running turn keeps the servers of its sender until it ends.
        let had_servers =
            !(self.is_busy() && self.works_for(client)) && self.shared.mcp.forget_client(client.id);
        if self.works_for(client) {
            let session = self.clone();
            tokio::spawn(async move {
                let Some(next) = session.shown_in().into_iter().rfind(|client| !client.is_script()) else {
                    return;
                };
                session.turn_to(&next).await;
                if had_servers {
                    session.start_mcp_servers();
                }
            });
        }
    }

    /// Like `turn_to`, for a client whose user has opened the chat. The first such client's flags and settings decide the
    /// mode, and not those of one that has attached only for the hunks.
    pub async fn show_to(&self, client: &Arc<Client>) {
        self.turn_to(client).await;
        if !client.is_script()
            && self.standing.is_mode_open()
            && let Ok(config) = client.load_config(self.workspace().root()).await
        {
            self.standing.settle_mode(&self.main, client.usual_mode(&config));
        }
    }

    /// The user of this client is about to act on the session, so its buffers count. So do its settings, unless a turn
    /// is running, which keeps those of its own prompt.
    pub async fn turn_to(&self, client: &Arc<Client>) {
        if !self.is_busy() {
            self.shared.project.work_for(client).await;
        } else if client.kind == ClientKind::Lsp {
            self.workspace().prefer_editor(client.id);
        }
    }

    /// Call this as an editor leaves, while its buffers are still known.
    pub(crate) fn lose_buffers_of(&self, client: &Client) {
        handover::lose_buffers(&self.main, client.id);
    }

    /// Has the hunks follow the files anew, since other buffers count now.
    pub(crate) async fn follow_files(&self) {
        self.shared.review.refresh(None).await;
    }

    pub(crate) fn has_subscribers(&self) -> bool {
        !self.attendance.is_empty()
    }

    /// How long the work may go on while no client shows it. `None` if it may run to its end.
    pub(crate) fn grace(&self) -> Option<Duration> {
        (!self.attendance.is_detached()).then(|| Duration::from_millis(self.config().host.grace_ms))
    }

    /// Waits until the work has ended or the grace period is over. Returns false if a client has come back meanwhile.
    pub(crate) async fn outlast_grace(&self) -> bool {
        let departures = self.attendance.departures();
        let main = Arc::downgrade(&self.main);
        let work = idle::until_idle(&main);
        match self.grace() {
            Some(grace) => drop(tokio::time::timeout(grace, work).await),
            None => drop(work.await),
        }
        self.attendance.departures() == departures && self.shown_in().is_empty()
    }

    /// Asks git and a local model's server what the first request needs, while the user types the prompt.
    pub async fn look_ahead(&self) {
        let config = self.config();
        let paths = self.paths();
        let model = self.model().unwrap_or_default();
        let _ = tokio::join!(
            self.shared.guard.survey(paths.clone()),
            self.shared.checkout.summarize_git_ahead(&paths),
            self.services().models.list_ahead(&config, &model)
        );
    }

    /// Sets right what a killed Pillion has left in the workspace, and tells the user.
    pub async fn recover_files(&self) {
        handover::recover_files(&self.main).await;
    }

    /// Stores the steps and the hunks that are not stored yet.
    pub async fn store_files(&self) -> Result<(), SessionError> {
        Ok(self.shared.review.store().await?)
    }

    /// Ends every turn and task, and waits until they are gone.
    pub(crate) async fn stop_work(&self, stop: Stop) {
        std::mem::take(&mut *self.users_commands.lock()).cancel();
        match stop {
            Stop::Cancel => self.main.queue.cancel_all(),
            Stop::Interrupt => self.main.queue.interrupt(),
        }
        self.tasks().iter().for_each(|task| task.stop());
        self.main.queue.until_idle().await;
        drop(self.main.queue.lock_out_turns().await);
        // Typing settles hunks and moves them, which is otherwise found out again only by a diff.
        self.workspace().mark_for_storing(self.workspace().reviewed_paths());
        self.shared.review.store_or_warn().await;
        for task in self.tasks() {
            task.stop();
            task.gone().await;
        }
        self.main.repl.stop();
    }

    pub(crate) async fn close(&self, stop: Stop) {
        let shared = &self.shared;
        shared.closing.cancel();
        self.stop_work(stop).await;
        command_changes::stop_watching(&self.main).await;
        trials::end(&self.main).await;
        self.main.store_notes_if_idle();
        shared.mcp.disconnect();
        self.ready_sessions.forget(&self.main);
        shared.sandbox.end();
        // A session that the user has only turned away from finds its temporary folder again.
        if matches!(stop, Stop::Cancel) {
            shared.services.kept_folders.take(self.id());
        }
        // The next owner must find all that this one has written.
        let _ = shared.services.store.ready().await;
        self.main.log.keep_lease(None);
        shared.subscribers.emit(Event::Closed);
    }
}
