//! Looks at what the agent's commands do to the files, and tells the model and the user.

use std::sync::{Arc, Weak};
use std::time::Duration;

use pillion_config::Config;
use pillion_store::record::IntentKind;
use pillion_workspace::{CommandChanges, Diff};
use tokio_util::sync::CancellationToken;

use crate::shared::command_watch::WatchedCall;
use crate::thread::Thread;
use crate::wording::listed_files;

/// How long after a background task's write its changes are looked at. A tool that writes many files
/// should be done by then.
const SETTLING_TIME: Duration = Duration::from_millis(700);
const TOO_LARGE: &str = "This workspace has more files outside of git than Pillion keeps, so a rewind may not \
                         bring back all that a command changes. Ignore the bulky ones in .gitignore, or raise \
                         `rewind.max_mb`.";

#[derive(Debug, thiserror::Error)]
pub(crate) enum NotKept {
    #[error("Not run, since the files that it might change could not be kept. {0}")]
    Unrecorded(String),
    #[error(
        "Not run, since the files that it might change could not be kept. The look at them crashed, which is a bug in Pillion."
    )]
    Crashed,
}

/// Makes sure that whatever a command does to the files can be taken back. If it cannot, none may start.
pub(crate) async fn before_command(
    thread: &Arc<Thread>,
    config: &Arc<Config>,
) -> Result<WatchedCall, NotKept> {
    thread.shared.trials.swap_last_turn(None);
    let watch = &thread.shared.command_watch;
    let call = watch.watch_call();
    let scope = watch.scope(config, thread.shared.paths(config));
    if let Some(stop) = watch.add_follower() {
        tokio::spawn(follow_tasks(Arc::downgrade(&thread.main()), stop));
    }
    // A look that was dropped half way would lose what it had found.
    let thread = thread.clone();
    let look = tokio::spawn(async move {
        let ledger = thread.shared.review.ledger(IntentKind::Command);
        let found = thread.workspace().before_command(scope, &ledger).await;
        let unrecorded = found.unrecorded.as_ref().map(ToString::to_string);
        tell_of_changes(&thread, found).await;
        unrecorded
    });
    match look.await {
        Ok(None) => Ok(call),
        Ok(Some(error)) => Err(NotKept::Unrecorded(error)),
        Err(_) => Err(NotKept::Crashed),
    }
}

/// Returns what commands have changed since the last look. `is_attended` is false if the user may have been
/// working on meanwhile, with only background tasks running.
pub(crate) async fn after_command(thread: &Arc<Thread>, is_attended: bool) -> Vec<Diff> {
    if !thread.shared.command_watch.has_begun() {
        return Vec::new();
    }
    let thread = thread.clone();
    let look = tokio::spawn(async move {
        let ledger = thread.shared.review.ledger(IntentKind::Command);
        let found = thread.workspace().after_command(is_attended, &ledger).await;
        tell_of_changes(&thread, found).await
    });
    look.await.unwrap_or_default()
}

pub(crate) async fn stop_watching(main: &Arc<Thread>) {
    after_command(main, false).await;
    if !main.shared.command_watch.has_begun() || !main.workspace().stop_watching().await {
        return;
    }
    if let Err(error) = main.shared.review.records.end_watch().await {
        main.events.warn_once(error);
    }
}

async fn tell_of_changes(thread: &Thread, found: CommandChanges) -> Vec<Diff> {
    let CommandChanges { diffs, unsure, not_kept, switched, is_too_large, unrecorded } = found;
    let workspace = thread.workspace();
    if is_too_large {
        thread.events.warn_once(TOO_LARGE);
    }
    unrecorded.into_iter().for_each(|why| thread.events.warn_once(why));
    let [changed, unsure_paths] =
        [&diffs, &unsure].map(|diffs| Vec::from_iter(diffs.iter().map(|diff| diff.path.clone())));
    let by_command = [&changed[..], &not_kept, &switched].concat();
    if by_command.is_empty() && unsure.is_empty() {
        return Vec::new();
    }
    if !by_command.is_empty() {
        thread.note(format!("Your commands changed {}.", listed_files(workspace, &by_command)));
    }
    if !unsure.is_empty() {
        let names = listed_files(workspace, &unsure_paths);
        thread.note(format!("These changed while your command ran, by it or by the user: {names}."));
    }
    if !not_kept.is_empty() {
        let names = listed_files(workspace, &not_kept);
        thread
            .events
            .notice(format!("A command changed {names}, which Pillion did not keep and cannot take back."));
    }
    if !switched.is_empty() {
        let names = listed_files(workspace, &switched);
        thread.events.notice(format!(
            "A command checked out another commit, which changed {names}. Git has those texts, so they are \
                 not in the review, and a rewind leaves them."
        ));
    }
    let paths = [by_command, unsure_paths].concat();
    thread.log.known_files().changed_by(&paths, "A command");
    thread.shared.review.refresh(Some(&paths)).await;
    thread.shared.review.announce();
    [diffs, unsure].concat()
}

/// Looks at what background tasks write, while no call waits for them.
async fn follow_tasks(main: Weak<Thread>, stop: CancellationToken) {
    while let Some(next_write) = main.upgrade().map(|main| main.workspace().commands_stirred()) {
        let settled = async {
            next_write.await;
            tokio::time::sleep(SETTLING_TIME).await;
        };
        let is_stopped = stop.run_until_cancelled(settled).await.is_none();
        let Some(main) = main.upgrade() else { return };
        let watch = &main.shared.command_watch;
        if is_stopped {
            if !watch.has_follower() {
                stop_watching(&main).await;
            }
            return;
        } else if !watch.has_waiting_calls() {
            after_command(&main, main.queue.is_busy()).await;
        }
    }
}
