//! Publishes the ports that a sandbox's tasks listen on.
//!
//! Nothing announces a new listener, so one job for each sandbox looks while any of its tasks runs.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::select_all;
use parking_lot::Mutex;
use pillion_process::{Published, Sandbox, Status, Task};
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};

/// How soon ports are looked for after a task's start or its output, and how rarely in the end.
const FIRST_LOOK: Duration = Duration::from_millis(100);
const LOOK_AFTER_OUTPUT: Duration = Duration::from_millis(250);
const RAREST_LOOK: Duration = Duration::from_secs(2);
/// Listing the ports takes the kernel milliseconds, and counting the sockets does not. So while the tasks are
/// silent and the count stays the same, the ports are listed only this often.
const RAREST_LISTING: Duration = Duration::from_secs(15);

#[derive(Default)]
pub(crate) struct PortWatcher {
    /// The tasks that may listen. The job runs for as long as there are any.
    tasks: Mutex<Vec<watch::Receiver<Status>>>,
    task_added: Notify,
}

impl PortWatcher {
    /// Looks for new listeners while the task runs, and calls `announce` for each. `sandbox` gives the one that runs.
    pub fn watch(
        self: &Arc<Self>,
        sandbox: impl Fn() -> Option<Arc<dyn Sandbox>> + Send + 'static,
        task: &Task,
        announce: impl Fn(Published) + Send + 'static,
    ) {
        let mut tasks = self.tasks.lock();
        if tasks.is_empty() {
            tokio::spawn(self.clone().run(sandbox, announce));
        } else {
            self.task_added.notify_one();
        }
        tasks.push(task.watch());
    }

    async fn run(
        self: Arc<Self>,
        sandbox: impl Fn() -> Option<Arc<dyn Sandbox>>,
        announce: impl Fn(Published),
    ) {
        let mut pause = FIRST_LOOK;
        let mut has_news = true;
        let mut socket_count = None;
        let mut listed_at = Instant::now();
        loop {
            let tasks = self.running_tasks();
            if let Some(sandbox) = sandbox() {
                let earlier_count = std::mem::replace(&mut socket_count, sandbox.socket_count());
                if has_news
                    || tasks.is_empty()
                    || socket_count != earlier_count
                    || listed_at.elapsed() >= RAREST_LISTING
                {
                    listed_at = Instant::now();
                    sandbox.publish().await.into_iter().for_each(&announce);
                }
            }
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
