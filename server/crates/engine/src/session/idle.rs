//! Makes sessions that nobody uses give up their processes and descriptors.
//!
//! A session is *idle* while it has no turn and no running task. It *rests* when it gives up its sandbox, its
//! Python process and the logs of its ended tasks. It keeps its temporary folder, and its next command starts
//! a new sandbox around that.

use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::task::AbortHandle;

use crate::Session;

/// This many idle sessions stay ready, since a user may go back and forth between a few.
const READY_SESSIONS: usize = 4;

/// The sessions that have used commands since they last rested, with the least recent first.
#[derive(Default)]
pub(crate) struct ReadySessions(Mutex<Vec<ReadySession>>);

struct ReadySession {
    session: Weak<Session>,
    /// The job that waits for the session to become idle.
    waiting: AbortHandle,
}

impl Drop for ReadySession {
    fn drop(&mut self) {
        self.waiting.abort();
    }
}

impl ReadySessions {
    /// Counts the session as the most recent, and runs `waiting` in place of the job that it had.
    fn renew(&self, session: &Arc<Session>, waiting: impl Future<Output = ()> + Send + 'static) {
        self.forget(session);
        let waiting = tokio::spawn(waiting).abort_handle();
        self.0.lock().push(ReadySession { session: Arc::downgrade(session), waiting });
    }

    pub(super) fn forget(&self, session: &Session) {
        let is_other = |ready: &ReadySession| !std::ptr::eq(ready.session.as_ptr(), session);
        self.0.lock().retain(|ready| is_other(ready) && ready.session.strong_count() > 0);
    }

    fn rest_all_but_latest(&self) {
        let sessions: Vec<_> = self.0.lock().iter().filter_map(|ready| ready.session.upgrade()).collect();
        let idle = sessions.iter().rev().filter(|session| session.is_idle());
        idle.skip(READY_SESSIONS).for_each(|session| session.rest());
    }
}

impl Session {
    /// The user has turned away from this session, so it rests as soon as it is idle.
    pub fn leave(self: &Arc<Self>) {
        if self.is_idle() {
            return self.rest();
        }
        let left = Arc::downgrade(self);
        self.engine.ready_sessions.renew(self, async move {
            if let Some(session) = until_idle(&left).await {
                session.rest();
            }
        });
    }

    /// Notes that the session has just used its sandbox or started a task.
    pub(super) fn mark_used(self: &Arc<Self>) {
        let top = self.top();
        self.engine.ready_sessions.renew(&top, wind_down(Arc::downgrade(&top)));
    }

    fn is_idle(&self) -> bool {
        !self.is_busy() && self.running_tasks().is_empty()
    }

    fn rest(&self) {
        self.engine.ready_sessions.forget(self);
        self.stop_repls();
        self.tasks().iter().for_each(|task| task.discard_log());
        self.suspend_sandbox();
        self.guarding.rest();
        self.command_watch.rest();
    }

    /// A subagent that is kept for its report may have a Python process too.
    fn stop_repls(&self) {
        self.stop_repl();
        let children = self.children.lock().clone();
        children.iter().for_each(|child| child.stop_repls());
    }
}

/// Once the session is idle, older ones make room for it. Later it ends its sandbox, unless Python runs there.
async fn wind_down(session: Weak<Session>) {
    let Some(idle) = until_idle(&session).await else { return };
    idle.sandboxing.forget_failure();
    idle.engine.ready_sessions.rest_all_but_latest();
    let kept_for = Duration::from_millis(idle.settings().tasks.keep_ms);
    drop(idle);
    tokio::time::sleep(kept_for).await;
    if let Some(idle) = until_idle(&session).await.filter(|idle| !idle.has_repl()) {
        idle.suspend_sandbox();
        idle.guarding.rest();
        idle.command_watch.rest();
    }
}

/// Returns None if the session has been dropped. It does not keep the session alive while it waits.
async fn until_idle(session: &Weak<Session>) -> Option<Arc<Session>> {
    loop {
        let alive = session.upgrade()?;
        if alive.is_idle() {
            return Some(alive);
        }
        let mut queue = alive.queue.subscribe();
        let is_busy = alive.is_busy();
        let running = alive.running_tasks().pop();
        drop(alive);
        if is_busy {
            queue.changed().await.ok()?;
        } else if let Some(task) = running {
            task.gone().await;
        }
    }
}
