//! The commands that a session has started, and who is told when one ends.

use std::sync::{Arc, Weak};
use std::time::Duration;

use pillion_policy::Execution;
use pillion_process::{Bounds, Spec, State, Status, Task};
use pillion_text::one_line;

use crate::{Event, Session, random_id};

pub(super) struct Kept {
    task: Arc<Task>,
    origin: Origin,
    /// The id of the session whose model hears of it.
    owner: String,
    /// How it stood when the model last heard of it.
    told: Status,
    /// Its time is up, but the model has had no turn in which to read it.
    is_overdue: bool,
    was_read_to_end: bool,
}

/// How a task came to run.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    pub call_id: String,
    pub is_users: bool,
    /// The call that started it has returned, and left it running.
    pub outlived_call: bool,
    /// None unless it runs in Pillion's own sandbox.
    pub(crate) bounds: Option<Arc<Bounds>>,
    /// It has more than the settings give a command.
    pub(crate) reaches_further: bool,
}

impl Drop for Kept {
    fn drop(&mut self) {
        self.task.stop();
    }
}

impl Session {
    /// Running tasks, and those that ended lately, oldest first.
    pub fn tasks(&self) -> Vec<Arc<Task>> {
        self.tasks.lock().iter().map(|kept| kept.task.clone()).collect()
    }

    /// Those that its model may reach. A subagent could otherwise type into a shell that has more rights.
    pub(crate) fn own_tasks(&self) -> Vec<Arc<Task>> {
        let tasks = self.tasks.lock();
        tasks
            .iter()
            .filter(|kept| self.parent.is_none() || kept.owner == self.id)
            .map(|kept| kept.task.clone())
            .collect()
    }

    pub(super) fn inherit_tasks(&self, child: &Session) {
        self.tasks
            .lock()
            .iter_mut()
            .filter(|kept| kept.owner == child.id)
            .for_each(|kept| kept.owner.clone_from(&self.id));
    }

    /// The tasks that have something left to stop.
    pub fn running_tasks(&self) -> Vec<Arc<Task>> {
        self.tasks().into_iter().filter(|task| task.status().is_alive()).collect()
    }

    /// Those that outlived their calls and have ended lately.
    pub fn ended_tasks(&self) -> Vec<Arc<Task>> {
        let tasks = self.tasks.lock();
        tasks
            .iter()
            .filter(|kept| kept.origin.outlived_call && !kept.task.status().is_alive())
            .map(|kept| kept.task.clone())
            .collect()
    }

    pub fn runs_own_command(&self) -> bool {
        self.tasks
            .lock()
            .iter()
            .any(|kept| kept.origin.is_users && !kept.origin.outlived_call && kept.task.status().is_alive())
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
            let oldest = ended.min_by_key(|(_, kept)| !kept.was_read_to_end).map(|(at, _)| at);
            tasks.remove(
                oldest.ok_or(format!("The limit of {most} running tasks is reached. Stop one first."))?,
            );
        }
        let origin = Origin {
            call_id: self.shown_id(&execution.call_id),
            is_users: execution.is_users,
            outlived_call: false,
            bounds: spec.bounds().cloned().map(Arc::new),
            reaches_further: execution.network || execution.unsandboxed || execution.is_users,
        };
        let task = Task::start(random_id(16), spec)
            .map_err(|error| format!("Cannot start the command: {error}."))?;
        tasks.push(Kept {
            task: task.clone(),
            origin,
            owner: self.id.clone(),
            told: Status::default(),
            is_overdue: false,
            was_read_to_end: false,
        });
        drop(tasks);
        self.mark_used();
        tokio::spawn(see_out(Arc::downgrade(&self.top()), task.clone()));
        self.emit(Event::TaskStarted(task.clone()));
        Ok(task)
    }

    /// Waits for the task to end, or else for `enough`, on behalf of a call that then reports on it. If
    /// the model knows of its command's end, that is the end of what the command left running.
    pub(crate) async fn attend(self: &Arc<Self>, task: &Arc<Task>, enough: impl Future<Output = ()>) {
        let has_ended = self.with_task(&task.id, |kept| kept.told.state != State::Running) == Some(true);
        tokio::select! {
            biased;
            () = task.ended(), if !has_ended => {}
            () = task.gone() => {}
            () = enough => {}
        }
        self.with_task(&task.id, |kept| {
            (kept.told, kept.was_read_to_end) = (task.status(), !task.status().is_alive())
        });
        let goes_on = |kept: &mut Kept| {
            task.status().is_alive() && !std::mem::replace(&mut kept.origin.outlived_call, true)
        };
        if self.with_task(&task.id, goes_on) != Some(true) {
            return;
        }
        self.emit(Event::TaskGoesOn(task.clone()));
        if self.origin(&task.id).bounds.is_some() {
            self.sandboxing.ports.watch(&self.top(), task);
        }
    }

    /// Tells of the tasks that have ended since the model last heard of them. Asked only as it is about
    /// to be told, so that an end which a call has just reported is not told again.
    pub(super) fn task_news(&self, is_closing: bool) -> Option<String> {
        let news = |kept: &mut Kept| {
            let (task, status) = (&kept.task, kept.task.status());
            if kept.owner != self.id
                || !kept.origin.outlived_call
                || status.state == State::Running
                || status == kept.told
            {
                return None;
            }
            let name = format!("{} (`{}`)", task.id, one_line(&task.command, 80));
            let ended = match (std::mem::replace(&mut kept.told, status).state, status.state) {
                (_, State::Cancelled) if is_closing => {
                    return Some(format!("Task {name} was stopped as the session closed."));
                }
                (State::Exited, State::Exited) => format!("What task {name} left running has ended."),
                _ => format!("Task {name} {status}."),
            };
            kept.was_read_to_end = kept.origin.is_users;
            Some(match kept.origin.is_users {
                true => format!("{ended} Its further output:\n{}", task.take_unread(usize::MAX).text),
                false => format!("{ended} `task` can give its output."),
            })
        };
        self.tasks.lock().iter_mut().filter_map(news).reduce(|all, one| format!("{all}\n{one}"))
    }

    pub(super) fn forget_overdue_tasks(&self) {
        self.tasks.lock().retain(|kept| !kept.is_overdue);
    }

    /// Stops the commands of calls that were cut short, and returns them.
    pub(crate) fn stop_foreground_tasks(&self, is_cut: impl Fn(&Origin) -> bool) -> Vec<Arc<Task>> {
        let tasks = self.tasks.lock();
        let cut_short = tasks.iter().filter(|kept| {
            kept.owner == self.id
                && is_cut(&kept.origin)
                && !kept.origin.outlived_call
                && kept.task.status().is_alive()
        });
        cut_short.map(|kept| kept.task.clone()).inspect(|task| task.stop()).collect()
    }

    fn with_task<T>(&self, id: &str, look: impl FnOnce(&mut Kept) -> T) -> Option<T> {
        self.tasks.lock().iter_mut().find(|kept| kept.task.id == id).map(look)
    }
}

async fn see_out(session: Weak<Session>, task: Arc<Task>) {
    task.ended().await;
    session.upgrade().inspect(|session| session.store_notes_if_idle());
    task.gone().await;
    let Some(alive) = session.upgrade() else { return };
    alive.store_notes_if_idle();
    if alive.with_task(&task.id, |kept| kept.origin.outlived_call) == Some(true) {
        alive.emit(Event::TaskEnded(task.clone(), alive.origin(&task.id)));
    }
    let (id, kept_for) = (task.id.clone(), Duration::from_millis(alive.settings().tasks.keep_ms));
    drop((task, alive));
    tokio::time::sleep(kept_for).await;
    if let Some(session) = session.upgrade() {
        // One that ended while the user was away stays for a turn, so that the model can still read its output.
        session.with_task(&id, |kept| kept.is_overdue = true);
        session
            .tasks
            .lock()
            .retain(|kept| kept.task.id != id || kept.origin.outlived_call && !kept.was_read_to_end);
    }
}
