//! Publishes the ports that a sandbox's tasks listen on, and tells the user of them.
//!
//! Nothing announces a new listener, so one job for each sandbox looks while any of its tasks runs.

use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::future::select_all;
use parking_lot::Mutex;
use pillion_process::{Published, Status, Task};
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};

use crate::{Event, Session};

/// How soon ports are looked for after a task's start or its output, and how rarely in the end.
const FIRST_LOOK: Duration = Duration::from_millis(100);
const LOOK_AFTER_OUTPUT: Duration = Duration::from_millis(250);
const RAREST_LOOK: Duration = Duration::from_secs(2);
/// Listing the ports takes the kernel milliseconds, and counting the sockets does not. So while the tasks are
/// silent and the count stays the same, the ports are listed only this often.
const RAREST_LISTING: Duration = Duration::from_secs(15);
/// From here up, ports are those that the kernel picks, as for a test. They are published without a word.
const FIRST_RANDOM_PORT: u16 = 32768;

#[derive(Default)]
pub(super) struct PortWatcher {
    /// The tasks that may listen. The job runs for as long as there are any.
    tasks: Mutex<Vec<watch::Receiver<Status>>>,
    task_added: Notify,
}

impl PortWatcher {
    /// `session` is the one at the top, which owns the sandbox.
    pub fn watch(self: &Arc<Self>, session: &Arc<Session>, task: &Task) {
        let mut tasks = self.tasks.lock();
        if tasks.is_empty() {
            tokio::spawn(self.clone().run(Arc::downgrade(session)));
        } else {
            self.task_added.notify_one();
        }
        tasks.push(task.watch());
    }

    async fn run(self: Arc<Self>, session: Weak<Session>) {
        let mut pause = FIRST_LOOK;
        let mut has_news = true;
        let mut socket_count = None;
        let mut listed_at = Instant::now();
        while let Some(session) = session.upgrade() {
            let tasks = self.running_tasks();
            if let Some(sandbox) = session.running_sandbox() {
                let earlier_count = std::mem::replace(&mut socket_count, sandbox.socket_count());
                if has_news
                    || tasks.is_empty()
                    || socket_count != earlier_count
                    || listed_at.elapsed() >= RAREST_LISTING
                {
                    listed_at = Instant::now();
                    sandbox.publish().await.into_iter().for_each(|port| announce(&session, port));
                }
            }
            drop(session);
            if tasks.is_empty() {
                return;
            }
            sleep(pause.min(LOOK_AFTER_OUTPUT)).await;
            let news = timeout(pause.saturating_sub(LOOK_AFTER_OUTPUT), self.next_news(tasks)).await;
            has_news = news.is_ok();
            pause = if news == Ok(News::TaskAdded) { FIRST_LOOK } else { RAREST_LOOK.min(pause * 2) };
        }
    }

    /// Forgets the tasks that are gone. Each receiver that it returns tells of changes from now on.
    fn running_tasks(&self) -> Vec<watch::Receiver<Status>> {
        let mut tasks = self.tasks.lock();
        tasks.retain_mut(|task| task.borrow_and_update().is_alive());
        tasks.clone()
    }

    async fn next_news(&self, mut tasks: Vec<watch::Receiver<Status>>) -> News {
        tokio::select! {
            biased;
            () = self.task_added.notified() => News::TaskAdded,
            _ = select_all(tasks.iter_mut().map(|task| Box::pin(task.changed()))) => News::OutputOrEnd,
        }
    }
}

#[derive(PartialEq)]
enum News {
    TaskAdded,
    OutputOrEnd,
}

fn announce(session: &Arc<Session>, Published { inside, outside }: Published) {
    if inside != outside {
        let said = format!(
            "Port {inside} is in use outside the sandbox, so the one inside is at 127.0.0.1:{outside}."
        );
        session.note(format!("For the user: {said}"));
        session.emit(Event::Notice(said));
    } else if inside < FIRST_RANDOM_PORT {
        session.emit(Event::Notice(format!("A task listens at 127.0.0.1:{outside}.")));
    }
}
