//! The commands that a session has started, and who is told when one ends.

use std::sync::{Arc, Weak};
use std::time::Duration;

use pillion_process::{Confinement, Published, Spec, State, Task};

use crate::policy::Execution;
use crate::{Event, Session, one_line, random_id};

/// How soon a task's ports are looked for after its start or its output, and how rarely in the end.
const FIRST_LOOK: Duration = Duration::from_millis(100);
const LOOK_AFTER_OUTPUT: Duration = Duration::from_millis(250);
const RAREST_LOOK: Duration = Duration::from_secs(2);
/// From here up, ports are those that the kernel picks, as for a test. They are published without a word.
const FIRST_RANDOM_PORT: u16 = 32768;

pub(super) struct Kept {
    task: Arc<Task>,
    origin: Origin,
    /// The call that started it has returned, and left it running.
    outlived_call: bool,
    /// A call's result has told the model of its end, or is about to.
    reported: bool,
}

/// How a task came to run.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    pub call_id: String,
    pub is_users: bool,
    pub(crate) is_in_sandbox: bool,
    /// It has more than the settings give a command.
    pub(crate) reaches_further: bool,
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

    pub fn task(&self, id: &str) -> Option<Arc<Task>> {
        self.with_task(id, |kept| kept.task.clone())
    }

    pub fn origin(&self, task_id: &str) -> Origin {
        self.with_task(task_id, |kept| kept.origin.clone()).unwrap_or_default()
    }

    pub(crate) fn start_task(
        self: &Arc<Self>,
        spec: Spec,
        execution: &Execution,
    ) -> Result<Arc<Task>, String> {
        let (mut tasks, most) = (self.tasks.lock(), self.settings().tasks.max.get());
        while tasks.len() >= most {
            // One whose output the model has yet to see goes last.
            let ended = tasks.iter().enumerate().filter(|(_, kept)| !kept.task.status().is_alive());
            let oldest = ended.min_by_key(|(_, kept)| !kept.reported).map(|(at, _)| at);
            tasks.remove(
                oldest.ok_or(format!("The limit of {most} running tasks is reached. Stop one first."))?,
            );
        }
        let origin = Origin {
            call_id: execution.call_id.clone(),
            is_users: execution.is_users,
            is_in_sandbox: matches!(spec.confinement, Confinement::Sandbox(..)),
            reaches_further: execution.network || execution.unsandboxed || execution.is_users,
        };
        let task = Task::start(random_id(16), spec)
            .map_err(|error| format!("Cannot start the command: {error}."))?;
        tasks.push(Kept { task: task.clone(), origin, outlived_call: false, reported: false });
        drop(tasks);
        tokio::spawn(see_out(Arc::downgrade(self), task.clone()));
        self.emit(Event::TaskStarted(task.clone()));
        Ok(task)
    }

    /// Waits for the task to end, or else for `enough`, on behalf of a call that then reports on it.
    pub(crate) async fn attend(self: &Arc<Self>, task: &Arc<Task>, enough: impl Future<Output = ()>) {
        let _attending = Attending::new(self, task);
        tokio::select! {
            biased;
            () = task.ended() => {}
            () = enough => {}
        }
        let goes_on = |kept: &mut Kept| {
            task.status().is_alive()
                && !std::mem::replace(&mut kept.outlived_call, true)
                && kept.origin.is_in_sandbox
        };
        if self.with_task(&task.id, goes_on) == Some(true) {
            tokio::spawn(publish_ports(Arc::downgrade(self), task.clone()));
        }
    }

    pub(crate) async fn stop_and_wait(&self, task: &Task) {
        let _attending = Attending::new(self, task);
        task.stop();
        task.gone().await;
    }

    /// Stops the commands of calls that were cut short, and returns them.
    pub(crate) fn stop_foreground_tasks(&self, is_cut: impl Fn(&Origin) -> bool) -> Vec<Arc<Task>> {
        let tasks = self.tasks.lock();
        let cut_short = tasks
            .iter()
            .filter(|kept| is_cut(&kept.origin) && !kept.outlived_call && kept.task.status().is_alive());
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
        let ended = format!("Task {} (`{}`) {}.", task.id, one_line(&task.command, 80), task.status());
        session.note(match session.origin(&task.id).is_users {
            true => format!(
                "{ended} Its further output:\n{}",
                session.settings().redacted(task.take_unread(usize::MAX).text)
            ),
            false => format!("{ended} `task` can give its output."),
        });
    }
    task.gone().await;
    let Some(alive) = session.upgrade() else { return };
    if alive.with_task(&task.id, |kept| kept.outlived_call) == Some(true) {
        alive.emit(Event::TaskEnded(task.clone()));
    }
    let (id, kept_for) = (task.id.clone(), Duration::from_millis(alive.settings().tasks.keep_ms));
    drop((task, alive));
    tokio::time::sleep(kept_for).await;
    if let Some(session) = session.upgrade() {
        // One that ended while the user was away stays, so that the model can still read its output.
        session.tasks.lock().retain(|kept| kept.task.id != id || (kept.outlived_call && !kept.reported));
    }
}

/// Nothing tells of a new listener, so this looks while the task runs, and most often when it speaks.
async fn publish_ports(session: Weak<Session>, task: Arc<Task>) {
    let (mut changes, mut pause) = (task.watch(), FIRST_LOOK);
    while let Some(session) = session.upgrade() {
        let is_alive = changes.borrow_and_update().is_alive();
        let Some(sandbox) = session.running_sandbox() else { return };
        for Published { inside, outside } in sandbox.publish().await {
            if inside != outside {
                let said = format!(
                    "Port {inside} is in use outside the sandbox, so the one inside is at 127.0.0.1:{outside}."
                );
                session.note(format!("For the user: {said}"));
                session.emit(Event::Notice(said));
            } else if inside < FIRST_RANDOM_PORT {
                session.emit(Event::Remark(format!("A task listens at 127.0.0.1:{outside}.")));
            }
        }
        drop((session, sandbox));
        if !is_alive {
            return;
        }
        tokio::time::sleep(pause.min(LOOK_AFTER_OUTPUT)).await;
        let _ = tokio::time::timeout(pause.saturating_sub(LOOK_AFTER_OUTPUT), changes.changed()).await;
        pause = (pause * 2).min(RAREST_LOOK);
    }
}
