//! Follows the commands that run in the layers, and keeps the layers within their size.

use std::sync::{Arc, Weak};
use std::time::Duration;

use pillion_policy::Execution;
use pillion_process::Task;
use pillion_workspace::{DiskListing, Scope, off_thread};

use super::collecting::collect;
use crate::shared::trials::Trials;
use crate::thread::Thread;

/// How often the layers are measured while a command runs in them.
const MEASURING_PACE: Duration = Duration::from_secs(5);
/// For a trial that is shorter than this, the listing of the files after its end is early enough.
const LISTED_AFTER: Duration = Duration::from_millis(100);

/// Counts a command that has just started as a run on the text under review. It does nothing unless that is a trial.
pub(crate) fn follow_command(thread: &Arc<Thread>, task: &Arc<Task>, execution: &Execution) {
    if execution.is_trial
        && !execution.only_reads
        && let Some(scope) = thread.shared.trials.runs.start(task.clone(), execution)
    {
        tokio::spawn(list_files_early(thread.shared.trials.clone(), task.clone(), scope));
    }
    follow_process(thread, task, execution);
}

/// Counts a process that has just started as using the layers. It does nothing unless that is a trial.
pub(crate) fn follow_process(thread: &Arc<Thread>, task: &Arc<Task>, execution: &Execution) {
    if execution.is_trial {
        thread.shared.trials.add_task(task.clone(), execution.tries_with_host_ports || execution.only_reads);
    }
    if execution.is_trial && !execution.only_reads {
        tokio::spawn(follow_to_end(Arc::downgrade(&thread.main()), task.clone()));
    }
}

/// Lists the files beside a long trial, so that what the user saves or accepts later is not taken for a deletion.
async fn list_files_early(trials: Arc<Trials>, task: Arc<Task>, scope: Scope) {
    if tokio::time::timeout(LISTED_AFTER, task.ended()).await.is_err() {
        let disk = DiskListing::of(&scope).await;
        trials.runs.note_names(&task, &disk);
    }
}

async fn follow_to_end(main: Weak<Thread>, task: Arc<Task>) {
    let mut has_ended = false;
    loop {
        let is_due = tokio::select! {
            () = task.ended(), if !has_ended => true,
            () = task.gone() => true,
            () = tokio::time::sleep(MEASURING_PACE) => false,
        };
        has_ended |= is_due;
        let is_gone = !task.status().is_alive();
        let Some(main) = main.upgrade() else { return };
        // A call that waits for a trial collects its changes itself, to show them with its result.
        if is_due && !main.shared.trials.has_calls() {
            collect(&main).await;
        }
        keep_within_size(&main).await;
        if is_gone {
            return;
        }
    }
}

/// Layers that are too large are emptied once no command runs in them. Past twice the limit, the commands are stopped.
async fn keep_within_size(main: &Arc<Thread>) {
    let trials = &main.shared.trials;
    let Some(running) = trials.sandbox() else { return };
    let most_megabytes = main.shared.project.config().trials.max_mb.get();
    let most_bytes = u64::from(most_megabytes) << 20;
    let bytes = off_thread(move || running.layers.bytes_used()).await;
    if bytes <= most_bytes {
        return;
    } else if bytes > 2 * most_bytes {
        stop_all(main, "the trials' output has passed twice its limit").await;
    }
    trials.until_no_calls().await;
    collect(main).await;
    let mut site = trials.site.lock().await;
    if !trials.is_in_use() && site.take_if(|site| site.unsearched.is_none()).is_some() {
        trials.set_sandbox(None);
        main.note("What your trials had built was too large to keep, and is gone.".to_owned());
        main.events.warn_once(format!(
            "What the trials had built took more than {most_megabytes} MB, and was removed. Raise `trials.max_mb` to \
             keep it from one trial to the next."
        ));
    }
}

/// Stops the commands that run in the layers, and tells the model why.
pub(crate) async fn stop_all(thread: &Arc<Thread>, why: &str) {
    let running = thread.shared.trials.running();
    running.iter().for_each(|task| task.stop());
    for task in &running {
        task.gone().await;
        if thread.shared.tasks.get(&task.id).is_some() {
            thread.note(format!("Task {} was a trial, and was stopped since {why}.", task.id));
        }
    }
}

/// Removes the layers, as the session closes.
pub(crate) async fn end(main: &Thread) {
    let trials = &main.shared.trials;
    let mut site = trials.site.lock().await;
    trials.set_sandbox(None);
    *site = None;
}
