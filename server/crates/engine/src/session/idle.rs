//! Makes sessions that nobody uses give up their processes and descriptors.
//!
//! A session is *idle* while it has no turn and no running task. It *rests* when it gives up its sandbox, its
//! Python process and the logs of its ended tasks. It keeps its temporary folder, and its next command starts
//! a new sandbox around that.

use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::task::AbortHandle;

use crate::thread::Thread;

/// This many idle sessions stay ready, since a user may go back and forth between a few.
const READY_SESSIONS: usize = 4;

/// The sessions that have used commands since they last rested, with the least recent first.
#[derive(Default)]
pub(crate) struct ReadySessions(Mutex<Vec<ReadySession>>);

struct ReadySession {
    main: Weak<Thread>,
    /// The job that waits for the session to become idle.
    waiting: AbortHandle,
}

impl Drop for ReadySession {
    fn drop(&mut self) {
        self.waiting.abort();
    }
}

impl ReadySessions {
    /// The user has turned away from this session, so it rests as soon as it is idle.
    pub fn leave(self: &Arc<Self>, main: &Arc<Thread>) {
        if is_idle(main) {
            return self.rest(main);
        }
        let ready = self.clone();
        let left = Arc::downgrade(main);
        self.renew(main, async move {
            if let Some(main) = until_idle(&left).await {
                ready.rest(&main);
            }
        });
    }

    pub fn forget(&self, main: &Thread) {
        self.0
            .lock()
            .retain(|ready| !std::ptr::eq(ready.main.as_ptr(), main) && ready.main.strong_count() > 0);
    }

    /// Counts the session as the most recent, and runs `waiting` in place of the job that it had.
    fn renew(&self, main: &Arc<Thread>, waiting: impl Future<Output = ()> + Send + 'static) {
        self.forget(main);
        let waiting = tokio::spawn(waiting).abort_handle();
        self.0.lock().push(ReadySession { main: Arc::downgrade(main), waiting });
    }

    fn rest_all_but_latest(&self) {
        let sessions: Vec<_> = self.0.lock().iter().filter_map(|ready| ready.main.upgrade()).collect();
        let idle = sessions.iter().rev().filter(|main| is_idle(main));
        idle.skip(READY_SESSIONS).for_each(|main| self.rest(main));
    }

    fn rest(&self, main: &Thread) {
        self.forget(main);
        stop_repls(main);
        main.shared.tasks.all().iter().for_each(|task| task.discard_log());
        suspend(main);
    }
}

/// Counts a session as ready whenever it uses its sandbox or starts a task, for as long as it lives.
pub(super) async fn follow_use(ready: Arc<ReadySessions>, main: Weak<Thread>, mut uses: watch::Receiver<()>) {
    while uses.changed().await.is_ok()
        && let Some(alive) = main.upgrade()
    {
        ready.renew(&alive, wind_down(ready.clone(), main.clone()));
    }
}

pub(super) fn is_idle(main: &Thread) -> bool {
    !main.queue.is_busy() && main.shared.tasks.running().is_empty()
}

/// Ends the sandbox, and frees what is known of the files.
fn suspend(main: &Thread) {
    main.shared.sandbox.suspend();
    main.shared.trials.set_sandbox(None);
    main.shared.guard.free_memory();
    main.shared.command_watch.suspend();
}

/// A subagent that is kept for its report may have a Python process too.
fn stop_repls(thread: &Thread) {
    thread.repl.stop();
    thread.children().iter().for_each(|child| stop_repls(child));
}

/// Once the session is idle, older ones make room for it. Later it ends its sandbox, unless Python runs there.
async fn wind_down(ready: Arc<ReadySessions>, main: Weak<Thread>) {
    let Some(idle) = until_idle(&main).await else { return };
    idle.shared.sandbox.forget_failure();
    ready.rest_all_but_latest();
    let kept_for = Duration::from_millis(idle.shared.project.config().tasks.keep_ms);
    drop(idle);
    tokio::time::sleep(kept_for).await;
    if let Some(idle) = until_idle(&main).await.filter(|idle| !idle.repl.is_running()) {
        suspend(&idle);
    }
}

/// Returns None if the session has been dropped. It does not keep the session alive while it waits.
pub(super) async fn until_idle(main: &Weak<Thread>) -> Option<Arc<Thread>> {
    loop {
        let alive = main.upgrade()?;
        if is_idle(&alive) {
            return Some(alive);
        }
        let mut queue = alive.queue.watch();
        let is_busy = alive.queue.is_busy();
        let running = alive.shared.tasks.running().pop();
        drop(alive);
        if is_busy {
            queue.changed().await.ok()?;
        } else if let Some(task) = running {
            task.gone().await;
        }
    }
}
