//! Starts a thread's commands as tasks, and tells the user and the model what becomes of them.

use std::sync::{Arc, Weak};
use std::time::Duration;

use pillion_config::Config;
use pillion_policy::Execution;
use pillion_process::{Published, Spec, Task};
use pillion_protocol::{EndedTask, Event, Origin};

use super::search_path::explain_failure;
use crate::shared::tasks::{Reach, TaskError};
use crate::thread::Thread;
use crate::trials;

/// From here up, ports are those that the kernel picks, as for a test. They are published without a word.
const FIRST_RANDOM_PORT: u16 = 32768;
/// How much of its output goes with the end of one of the model's tasks.
const LAST_OUTPUT_BYTES: usize = 4000;

pub(crate) fn start(
    thread: &Arc<Thread>,
    config: &Config,
    spec: Spec,
    execution: &Execution,
) -> Result<Arc<Task>, TaskError> {
    let call_id = thread.events.shown_id(&execution.call_id);
    let origin = Origin { call_id, is_users: execution.is_users, outlived_call: false };
    let reach = Reach {
        bounds: spec.bounds().cloned().map(Arc::new),
        is_further: execution.network || execution.unsandboxed || execution.is_users,
        is_trial: execution.is_trial,
    };
    let task = thread.shared.tasks.start(spec, origin, reach, &thread.id, config.tasks.max.get())?;
    trials::follow_command(thread, &task, execution);
    tracing::debug!(task = task.id, "task started");
    thread.shared.command_use.send_replace(());
    tokio::spawn(follow_to_end(Arc::downgrade(&thread.main()), task.clone()));
    thread.events.emit(Event::TaskStarted(task.id.clone()));
    Ok(task)
}

/// The tasks that a thread's model may reach. A subagent could otherwise type into a shell that has more rights.
pub(crate) fn reachable(thread: &Thread) -> Vec<Arc<Task>> {
    if thread.is_main() { thread.shared.tasks.all() } else { thread.shared.tasks.owned_by(&thread.id) }
}

/// Waits for the task to end, or else for `enough`. A task that goes on after its first wait is announced.
pub(crate) async fn wait_for(thread: &Arc<Thread>, task: &Arc<Task>, enough: impl Future<Output = ()>) {
    let shared = &thread.shared;
    if !shared.tasks.wait_for(task, enough).await {
        return explain_failure(thread, &shared.project.config(), task).await;
    }
    thread.events.emit(Event::TaskGoesOn(task.id.clone()));
    let Reach { bounds, is_trial, .. } = shared.tasks.reach(&task.id);
    if bounds.is_some() {
        let main = Arc::downgrade(&thread.main());
        let owner = Arc::downgrade(shared);
        let sandbox = move || owner.upgrade()?.running_sandbox(is_trial);
        let watcher = if is_trial { &shared.trials.port_watcher } else { &shared.port_watcher };
        watcher.watch(sandbox, task, move |port| {
            if let Some(main) = main.upgrade() {
                announce_port(&main, port);
            }
        });
    }
}

fn announce_port(main: &Thread, Published { inside, outside }: Published) {
    if inside != outside {
        let said = format!(
            "Port {inside} is in use outside the sandbox, so the one inside is at 127.0.0.1:{outside}."
        );
        main.note(format!("For the user: {said}"));
        main.events.notice(said);
    } else if inside < FIRST_RANDOM_PORT {
        main.events.notice(format!("A task listens at 127.0.0.1:{outside}."));
    }
}

/// Says when a task ends, and forgets it some time later.
async fn follow_to_end(main: Weak<Thread>, task: Arc<Task>) {
    task.ended().await;
    main.upgrade().inspect(|main| main.store_notes_if_idle());
    task.gone().await;
    let Some(alive) = main.upgrade() else { return };
    tracing::debug!(task = task.id, status = %task.status(), "task ended");
    alive.store_notes_if_idle();
    let origin = alive.shared.tasks.origin(&task.id);
    if origin.outlived_call {
        let last_output = task.recent(if origin.is_users { usize::MAX } else { LAST_OUTPUT_BYTES }).text;
        alive.events.emit(Event::TaskEnded(EndedTask {
            id: task.id.clone(),
            command: task.command.clone(),
            status: task.status(),
            origin,
            last_output,
        }));
    }
    let id = task.id.clone();
    let kept_for = Duration::from_millis(alive.shared.project.config().tasks.keep_ms);
    drop(task);
    drop(alive);
    tokio::time::sleep(kept_for).await;
    if let Some(main) = main.upgrade() {
        main.shared.tasks.expire(&id);
    }
}
