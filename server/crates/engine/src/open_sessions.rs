//! The sessions that are open in one process, and the end of those that nobody attends any more.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::watch;

use crate::session::{ReadySessions, Session, Stop};

const CLOSING_LIMIT: Duration = Duration::from_secs(3);
/// How much longer closing may take while a change to many files is taken back. The next start does the rest.
const UNDOING_LIMIT: Duration = Duration::from_secs(20);

#[derive(Default)]
pub(crate) struct OpenSessions {
    lists: watch::Sender<Lists>,
    pub ready: Arc<ReadySessions>,
    /// Held while a session is read back. A second copy of it would hold the lease against the first.
    pub resuming: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Lists {
    open: Vec<Arc<Session>>,
    /// The sessions that can no longer be attached to, and still have their leases.
    closing: Vec<Arc<Session>>,
    /// Some session has been open, so the history may have writes queued.
    has_had_any: bool,
}

impl OpenSessions {
    pub fn add(&self, session: Arc<Session>) {
        self.lists.send_modify(|lists| {
            lists.open.push(session);
            lists.has_had_any = true;
        });
    }

    pub fn all(&self) -> Vec<Arc<Session>> {
        self.lists.borrow().open.clone()
    }

    pub fn get(&self, id: &str) -> Option<Arc<Session>> {
        self.lists.borrow().open.iter().find(|session| session.id() == id).cloned()
    }

    pub fn has_had_any(&self) -> bool {
        self.lists.borrow().has_had_any
    }

    pub async fn until_none(&self) {
        self.until(|lists| lists.open.is_empty() && lists.closing.is_empty()).await;
    }

    /// Resolves at once unless a session with this id is being closed.
    pub async fn until_closed(&self, id: &str) {
        self.until(|lists| lists.closing.iter().all(|session| session.id() != id)).await;
    }

    async fn until(&self, holds: impl FnMut(&Lists) -> bool) {
        let _ = self.lists.subscribe().wait_for(holds).await;
    }

    /// Begins to close a session, unless that has been done. It goes on by itself.
    pub fn close(self: &Arc<Self>, session: &Arc<Session>, stop: Stop) {
        let was_open = self.lists.send_if_modified(|lists| {
            let found = lists.open.extract_if(.., |open| Arc::ptr_eq(open, session)).next();
            found.map(|session| lists.closing.push(session)).is_some()
        });
        if was_open {
            let sessions = self.clone();
            let session = session.clone();
            tokio::spawn(async move {
                session.close(stop).await;
                sessions
                    .lists
                    .send_modify(|lists| lists.closing.retain(|other| !Arc::ptr_eq(other, &session)));
            });
        }
    }

    /// A client has detached. Once no client shows the session, its work has the grace period. After that, it stays
    /// open only for the editors that still draw its hunks.
    pub fn wind_down(self: &Arc<Self>, session: &Arc<Session>) {
        if !session.shown_in().is_empty() {
            return;
        }
        let must_wait = session.has_work() && session.grace() != Some(Duration::ZERO);
        if !must_wait && !session.has_subscribers() {
            return self.close(session, Stop::Interrupt);
        }
        if must_wait {
            session.services().calls_for_editors.send_replace(());
        }
        let sessions = self.clone();
        let session = session.clone();
        tokio::spawn(async move {
            if !session.outlast_grace().await {
                return;
            }
            if session.has_subscribers() {
                session.stop_work(Stop::Interrupt).await;
            }
            if !session.has_subscribers() {
                sessions.close(&session, Stop::Interrupt);
            }
        });
    }

    /// Waits briefly for the sessions that are being closed, and then for `rest`.
    pub async fn finish_closing(&self, rest: impl Future<Output = ()>) {
        let sessions = self.lists.borrow().closing.clone();
        let mut closing = std::pin::pin!(async {
            join_all(sessions.iter().map(|session| self.until_closed(session.id()))).await;
            rest.await;
        });
        if tokio::time::timeout(CLOSING_LIMIT, &mut closing).await.is_err()
            && sessions.iter().any(|session| session.workspace().is_changing())
        {
            let _ = tokio::time::timeout(UNDOING_LIMIT, closing).await;
        }
    }
}
