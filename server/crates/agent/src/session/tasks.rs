//! The commands that a session has started, and who is told when one ends.

use std::sync::{Arc, Weak};
use std::time::Duration;

use pillion_process::{Spec, State, Task};

use crate::{Event, Session, one_line, random_id};

const MOST_TASKS: usize = 64;
const KEPT_AFTER_END: Duration = Duration::from_secs(5 * 60);

pub(super) struct Kept {
    task: Arc<Task>,
    /// The call that started it has returned, and left it running.
    outlived_call: bool,
    /// A call's result has told the model of its end, or is about to.
    reported: bool,
}

impl Drop for Kept {
    fn drop(&mut self) {
        self.task.stop();
    }
}

/// While it lives, a call is waiting on the task and will report its end.
struct Attending<'a>(&'a Session, &'a Task);

impl<'a> Attending<'a> {
    fn new(session: &'a Session, task: &'a Task) -> Self {
        session.with_task(&task.id, |kept| kept.reported = true);
        Self(session, task)
    }
}

impl Drop for Attending<'_> {
    fn drop(&mut self) {
        self.0.with_task(&self.1.id, |kept| kept.reported = kept.task.status().state != State::Running);
    }
}

impl Session {
    /// Running tasks, and those that ended lately, oldest first.
    pub fn tasks(&self) -> Vec<Arc<Task>> {
        self.tasks.lock().iter().map(|kept| kept.task.clone()).collect()
    }

    /// The tasks that have something left to stop.
    pub fn running_tasks(&self) -> Vec<Arc<Task>> {
        self.tasks().into_iter().filter(|task| task.status().is_alive()).collect()
    }

    pub(crate) fn start_task(self: &Arc<Self>, spec: Spec) -> Result<Arc<Task>, String> {
        let mut tasks = self.tasks.lock();
        if tasks.len() >= MOST_TASKS {
            let ended = tasks.iter().position(|kept| !kept.task.status().is_alive());
            tasks.remove(ended.ok_or(format!("{MOST_TASKS} tasks are running already. Stop one first."))?);
        }
        let task = Task::start(random_id(10), spec)
            .map_err(|error| format!("Cannot start the command: {error}."))?;
        tasks.push(Kept { task: task.clone(), outlived_call: false, reported: false });
        tokio::spawn(see_out(Arc::downgrade(self), task.clone()));
        Ok(task)
    }

    /// Waits up to `wait` for the task to end, on behalf of a call that then reports on it.
    pub(crate) async fn attend(&self, task: &Task, wait: Duration) {
        let _attending = Attending::new(self, task);
        if !wait.is_zero() {
            let _ = tokio::time::timeout(wait, task.ended()).await;
        }
        self.with_task(&task.id, |kept| kept.outlived_call |= task.status().is_alive());
    }

    pub(crate) async fn stop_and_wait(&self, task: &Task) {
        let _attending = Attending::new(self, task);
        task.stop();
        task.gone().await;
    }

    /// Stops a command whose call was cut short, and returns it.
    pub(crate) fn stop_foreground_tasks(&self) -> Vec<Arc<Task>> {
        let tasks = self.tasks.lock();
        let cut_short = tasks.iter().filter(|kept| !kept.outlived_call && kept.task.status().is_alive());
        cut_short.map(|kept| kept.task.clone()).inspect(|task| task.stop()).collect()
    }

    fn with_task<T>(&self, id: &str, look: impl FnOnce(&mut Kept) -> T) -> Option<T> {
        self.tasks.lock().iter_mut().find(|kept| kept.task.id == id).map(look)
    }
}

async fn see_out(session: Weak<Session>, task: Arc<Task>) {
    task.ended().await;
    if let Some(session) = session.upgrade()
        && session.with_task(&task.id, |kept| kept.outlived_call && !kept.reported) == Some(true)
    {
        let (id, command) = (&task.id, one_line(&task.command, 80));
        session.note(format!("Task {id} (`{command}`) {}. `task` can give its output.", task.status()));
    }
    task.gone().await;
    if let Some(session) = session.upgrade()
        && session.with_task(&task.id, |kept| kept.outlived_call) == Some(true)
    {
        session.emit(Event::TaskEnded(task.clone()));
    }
    let id = task.id.clone();
    drop(task);
    tokio::time::sleep(KEPT_AFTER_END).await;
    if let Some(session) = session.upgrade() {
        // One that ended while the user was away stays, so that the model can still read its output.
        session.tasks.lock().retain(|kept| kept.task.id != id || (kept.outlived_call && !kept.reported));
    }
}
