//! The latest trials, each with the text that it ran on, so that the review can say what has been tested.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pillion_policy::Execution;
use pillion_process::{State as TaskState, Task};
use pillion_protocol::LastRun;
use pillion_workspace::{DiskListing, FileChange, Scope, TestedText};
use tokio::sync::{MutexGuard, Notify};

/// Rejecting a hunk may bring back the text of an earlier trial, so several are kept.
const MOST_RUNS: usize = 8;

#[derive(Default)]
pub(crate) struct Runs {
    state: Mutex<State>,
    /// The trials that have ended, with the latest last. It is held while their texts are compared, which takes long in a
    /// large project, so no trial waits for it.
    ended: tokio::sync::Mutex<Vec<EndedRun>>,
    /// Asks for another look at the files.
    pub doubted: Notify,
}

#[derive(Default)]
struct State {
    /// The text that the layers were last given, and the files that count for it.
    latest_text: Option<(TestedText, Scope)>,
    running: Vec<StartedRun>,
    /// The trials that have ended and are yet to join `Runs::ended`.
    just_ended: Vec<EndedRun>,
    shown: Option<LastRun>,
    /// What the latest trial could see. It is set for as long as a job keeps `shown` current.
    followed: Option<Scope>,
}

struct StartedRun {
    task: Arc<Task>,
    started: Instant,
    text: TestedText,
    has_changed_files: bool,
    is_substantial: bool,
    exit_code_tells: bool,
}

pub(crate) struct EndedRun {
    pub run: LastRun,
    pub duration: Duration,
    pub text: TestedText,
    /// The trial has run more than plain utilities, so it may have been a build or a test.
    pub is_substantial: bool,
}

impl Runs {
    pub fn set_latest_text(&self, text: TestedText, scope: Scope) {
        self.state.lock().latest_text = Some((text, scope));
    }

    /// Returns the files that count for this trial.
    pub fn start(&self, task: Arc<Task>, execution: &Execution) -> Option<Scope> {
        let (is_substantial, exit_code_tells) =
            (execution.runs_other_programs(), execution.exit_code_tells());
        let mut state = self.state.lock();
        let (text, scope) = state.latest_text.clone()?;
        state.running.push(StartedRun {
            task,
            started: Instant::now(),
            text,
            has_changed_files: false,
            is_substantial,
            exit_code_tells,
        });
        Some(scope)
    }

    /// Notes which files the disk has while this trial runs.
    pub fn note_names(&self, task: &Arc<Task>, disk: &DiskListing) {
        let running = &mut self.state.lock().running;
        running
            .iter_mut()
            .filter(|run| Arc::ptr_eq(&run.task, task))
            .for_each(|run| run.text.note_names(disk));
    }

    /// The running trials whose text has not been changed under them, each with that text.
    pub fn running_on_one_text(&self) -> Vec<(Arc<Task>, TestedText)> {
        let state = self.state.lock();
        let unmixed = state.running.iter().filter(|run| !run.text.is_mixed);
        unmixed.map(|run| (run.task.clone(), run.text.clone())).collect()
    }

    /// Notes that the layers get another text while this trial runs.
    pub fn note_other_text(&self, task: &Arc<Task>) {
        let running = &mut self.state.lock().running;
        running
            .iter_mut()
            .filter(|run| Arc::ptr_eq(&run.task, task))
            .for_each(|run| run.text.is_mixed = true);
    }

    /// The trials whose commands have ended, and that `take_in` has yet to return.
    pub fn finished(&self) -> Vec<Arc<Task>> {
        let state = self.state.lock();
        state
            .running
            .iter()
            .map(|run| run.task.clone())
            .filter(|task| task.status().state != TaskState::Running)
            .collect()
    }

    /// Takes in what the layers were found to hold. `finished` are the trials that had ended before the search.
    pub fn take_in(
        &self,
        changes: &[FileChange],
        holds_left_out: bool,
        finished: &[Arc<Task>],
    ) -> Vec<EndedRun> {
        let running = &mut self.state.lock().running;
        for run in running.iter_mut().filter(|_| !changes.is_empty()) {
            run.text.take_in(changes);
            run.has_changed_files = true;
        }
        let ended = running.extract_if(.., |run| finished.iter().any(|task| Arc::ptr_eq(task, &run.task)));
        let with_result =
            ended.filter(|run| matches!(run.task.status().state, TaskState::Exited | TaskState::TimedOut));
        let to_ended =
            |StartedRun { task, started, text, has_changed_files, is_substantial, exit_code_tells }| {
                let run = LastRun {
                    command: task.command.clone(),
                    status: task.status(),
                    exit_code_tells,
                    is_current: true,
                    has_changed_files,
                    had_left_out: holds_left_out,
                };
                EndedRun { run, duration: started.elapsed(), text, is_substantial }
            };
        with_result.map(to_ended).collect()
    }

    /// Adds trials that could see `scope`. Returns whether a job is keeping `shown` current already.
    pub fn add(&self, runs: Vec<EndedRun>, scope: Scope) -> bool {
        let mut state = self.state.lock();
        state.just_ended.extend(runs);
        state.followed.replace(scope).is_some()
    }

    pub async fn ended(&self) -> MutexGuard<'_, Vec<EndedRun>> {
        let mut ended = self.ended.lock().await;
        ended.append(&mut self.state.lock().just_ended);
        while ended.len() > MOST_RUNS {
            let oldest_slight = ended[..MOST_RUNS].iter().position(|run| !run.is_substantial);
            ended.remove(oldest_slight.unwrap_or(0));
        }
        ended
    }

    pub fn shown(&self) -> Option<LastRun> {
        self.state.lock().shown.clone()
    }

    /// Returns whether that is news.
    pub fn show(&self, run: Option<LastRun>) -> bool {
        std::mem::replace(&mut self.state.lock().shown, run.clone()) != run
    }

    pub fn followed(&self) -> Option<Scope> {
        self.state.lock().followed.clone()
    }

    pub fn stop_following(&self) {
        self.state.lock().followed = None;
    }
}
