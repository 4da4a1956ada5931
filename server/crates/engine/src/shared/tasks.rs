//! The commands that a session has started, and what the model has heard of each.

use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use pillion_process::{Bounds, Spec, State, Status, Task};
use pillion_protocol::Origin;
use pillion_text::one_line;

use crate::random_id;

#[derive(Debug, thiserror::Error)]
pub(crate) enum TaskError {
    #[error("The limit of {0} running tasks is reached. Stop one first.")]
    TooMany(usize),
    #[error("Cannot start the command: {0}.")]
    NotStarted(io::Error),
}

/// Running tasks and those that have ended lately, oldest first.
#[derive(Default)]
pub(crate) struct Tasks(Mutex<Vec<Entry>>);

/// What a task may reach.
#[derive(Clone, Default)]
pub(crate) struct Reach {
    /// `None` unless the task runs in Pillion's own sandbox.
    pub bounds: Option<Arc<Bounds>>,
    /// The task has more than the settings give a command.
    pub is_further: bool,
    /// The task runs on the proposals.
    pub is_trial: bool,
}

struct Entry {
    task: Arc<Task>,
    origin: Origin,
    reach: Reach,
    /// The id of the thread whose model hears of the task.
    owner: String,
    /// How the task stood when the model last heard of it.
    told: Status,
    /// The task's time is up, but the model has had no turn in which to read its output.
    is_overdue: bool,
    was_read_to_end: bool,
    /// The owner's turn does not end until the model has heard how the task ended.
    is_awaited: bool,
}

impl Entry {
    fn is_alive(&self) -> bool {
        self.task.status().is_alive()
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.task.stop();
    }
}

impl Tasks {
    fn matching(&self, is_wanted: impl Fn(&Entry) -> bool) -> Vec<Arc<Task>> {
        self.0.lock().iter().filter(|entry| is_wanted(entry)).map(|entry| entry.task.clone()).collect()
    }

    fn with_entry<T>(&self, id: &str, look: impl FnOnce(&mut Entry) -> T) -> Option<T> {
        self.0.lock().iter_mut().find(|entry| entry.task.id == id).map(look)
    }

    pub fn all(&self) -> Vec<Arc<Task>> {
        self.matching(|_| true)
    }

    /// The tasks that have something left to stop.
    pub fn running(&self) -> Vec<Arc<Task>> {
        self.matching(Entry::is_alive)
    }

    /// The tasks that outlived their calls and have ended lately.
    pub fn ended(&self) -> Vec<Arc<Task>> {
        self.matching(|entry| entry.origin.outlived_call && !entry.is_alive())
    }

    pub fn owned_by(&self, thread_id: &str) -> Vec<Arc<Task>> {
        self.matching(|entry| entry.owner == thread_id)
    }

    /// The tasks whose results a thread's model is still owed in this turn.
    pub fn awaited_by(&self, thread_id: &str) -> Vec<Arc<Task>> {
        self.matching(|entry| {
            entry.owner == thread_id && entry.is_awaited && entry.told.state == State::Running
        })
    }

    pub fn set_awaited(&self, id: &str, is_awaited: bool) {
        self.with_entry(id, |entry| entry.is_awaited = is_awaited);
    }

    /// Whether a `!command` of the user's is running, and is not yet a background task.
    pub fn runs_users_command(&self) -> bool {
        self.0
            .lock()
            .iter()
            .any(|entry| entry.origin.is_users && !entry.origin.outlived_call && entry.is_alive())
    }

    pub fn get(&self, id: &str) -> Option<Arc<Task>> {
        self.with_entry(id, |entry| entry.task.clone())
    }

    pub fn origin(&self, id: &str) -> Origin {
        self.with_entry(id, |entry| entry.origin.clone()).unwrap_or_default()
    }

    pub fn reach(&self, id: &str) -> Reach {
        self.with_entry(id, |entry| entry.reach.clone()).unwrap_or_default()
    }

    /// Gives the tasks of a subagent that has ended to its parent.
    pub fn hand_over(&self, from_thread: &str, to_thread: &str) {
        for entry in self.0.lock().iter_mut().filter(|entry| entry.owner == from_thread) {
            entry.owner = to_thread.to_owned();
        }
    }

    /// Starts a task for the thread `owner`. Ended tasks make room for it, so that there are at `most` so many.
    pub fn start(
        &self,
        spec: Spec,
        origin: Origin,
        reach: Reach,
        owner: &str,
        most: usize,
    ) -> Result<Arc<Task>, TaskError> {
        let mut entries = self.0.lock();
        while entries.len() >= most {
            // A task whose output the model has yet to see goes last.
            let ended = entries.iter().enumerate().filter(|(_, entry)| !entry.is_alive());
            let oldest = ended.min_by_key(|(_, entry)| !entry.was_read_to_end).map(|(at, _)| at);
            entries.remove(oldest.ok_or(TaskError::TooMany(most))?);
        }
        let task = Task::start(random_id(16), spec).map_err(TaskError::NotStarted)?;
        entries.push(Entry {
            task: task.clone(),
            origin,
            reach,
            owner: owner.to_owned(),
            told: Status::default(),
            is_overdue: false,
            was_read_to_end: false,
            is_awaited: false,
        });
        Ok(task)
    }

    /// Waits for the task to end, or else for `enough`, on behalf of a call that then reports on it. If the model
    /// knows already that the command has ended, this waits for the processes that it left running.
    ///
    /// Returns true if the task has just outlived the call that started it.
    pub async fn wait_for(&self, task: &Task, enough: impl Future<Output = ()>) -> bool {
        let has_ended = self.with_entry(&task.id, |entry| entry.told.state != State::Running) == Some(true);
        tokio::select! {
            biased;
            () = task.ended(), if !has_ended => {}
            () = task.gone() => {}
            () = enough => {}
        }
        let goes_on = self.with_entry(&task.id, |entry| {
            entry.told = task.status();
            entry.was_read_to_end = !entry.told.is_alive();
            entry.told.is_alive() && !std::mem::replace(&mut entry.origin.outlived_call, true)
        });
        goes_on == Some(true)
    }

    /// A note on the thread's tasks that have ended since its model last heard of them. Ask only as the model is
    /// about to be told, so that an end which a call has just reported is not told again.
    pub fn take_news(&self, thread_id: &str, is_closing: bool) -> Option<String> {
        let news = |entry: &mut Entry| {
            let task = &entry.task;
            let status = task.status();
            if entry.owner != thread_id
                || !entry.origin.outlived_call
                || status.state == State::Running
                || status == entry.told
            {
                return None;
            }
            let name = format!("{} (`{}`)", task.id, one_line(&task.command, 80));
            let ended = match (std::mem::replace(&mut entry.told, status).state, status.state) {
                (_, State::Cancelled) if is_closing => {
                    return Some(format!("Task {name} was stopped as the session closed."));
                }
                (State::Exited, State::Exited) => format!("What task {name} left running has ended."),
                _ => format!("Task {name} {status}."),
            };
            entry.was_read_to_end = entry.origin.is_users;
            Some(match entry.origin.is_users {
                true => format!("{ended} Its further output:\n{}", task.take_unread(usize::MAX).text),
                false => format!("{ended} `task` can give its output."),
            })
        };
        self.0.lock().iter_mut().filter_map(news).reduce(|all, one| format!("{all}\n{one}"))
    }

    /// Forgets a task whose time is up. One that ended while the user was away stays for one more turn, so that
    /// the model can still read its output.
    pub fn expire(&self, id: &str) {
        self.with_entry(id, |entry| entry.is_overdue = true);
        self.0
            .lock()
            .retain(|entry| entry.task.id != id || entry.origin.outlived_call && !entry.was_read_to_end);
    }

    pub fn forget_overdue(&self) {
        self.0.lock().retain(|entry| !entry.is_overdue);
    }

    /// Stops the commands of a thread's calls that were cut short, and returns them.
    pub fn stop_foreground(&self, thread_id: &str, is_cut: impl Fn(&Origin) -> bool) -> Vec<Arc<Task>> {
        let cut_short = self.matching(|entry| {
            entry.owner == thread_id
                && is_cut(&entry.origin)
                && !entry.origin.outlived_call
                && entry.is_alive()
        });
        cut_short.iter().for_each(|task| task.stop());
        cut_short
    }
}
