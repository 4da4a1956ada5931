//! Makes proposals of what trials have changed, and tells the model and the user of the rest.

use std::path::PathBuf;
use std::sync::Arc;

use pillion_policy::{Access, Target, Verdict};
use pillion_process::Layers;
use pillion_store::record::IntentKind;
use pillion_workspace::{Diff, Error, FileChange, Findings, Operation, Way};

use super::last_run;
use crate::review::failure::FileError;
use crate::shared::trials::TrialCall;
use crate::shared::trials::site::Site;
use crate::subagents;
use crate::thread::Thread;
use crate::wording::listed_files;

/// Returns what has been proposed. It goes on if the future is dropped.
pub(crate) async fn collect(thread: &Arc<Thread>) -> Vec<Diff> {
    collect_after(thread, None).await
}

/// Ends a call that has used the layers, and returns what has been proposed.
pub(crate) async fn finish(thread: &Arc<Thread>, call: TrialCall) -> Vec<Diff> {
    collect_after(thread, Some(call)).await
}

async fn collect_after(thread: &Arc<Thread>, call: Option<TrialCall>) -> Vec<Diff> {
    let Some(running) = thread.shared.trials.sandbox() else { return Vec::new() };
    let thread = thread.clone();
    let collecting = tokio::spawn(async move {
        let mut site = thread.shared.trials.site.lock().await;
        // Until here, nobody else takes the changes that this call is to show.
        drop(call);
        match &mut *site {
            Some(site) => propose_changes(&thread, site, running.layers).await,
            None => Vec::new(),
        }
    });
    collecting.await.unwrap_or_default()
}

pub(super) async fn propose_changes(
    thread: &Arc<Thread>,
    site: &mut Site,
    layers: Arc<dyn Layers>,
) -> Vec<Diff> {
    let trials = &thread.shared.trials;
    let Some(scope) = site.unsearched.clone() else { return Vec::new() };
    site.unsearched.take_if(|_| !trials.is_in_use());
    let finished = trials.runs.finished();
    let encodings = thread.workspace().buffers().encodings.clone();
    let searched = scope.clone();
    let Findings { changes, left_out, overtaken, holds_left_out } =
        site.with_stage(move |stage| stage.find_changes(&*layers, &searched, &encodings)).await;

    let ended = trials.runs.take_in(&changes, holds_left_out, &finished);
    let diffs = propose(thread, changes).await;
    tell_of_the_rest(thread, &left_out, &overtaken);
    if let Some(longest) = ended.iter().map(|run| run.duration).max() {
        site.with_stage(move |stage| stage.note_duration_of_trial(longest)).await;
        last_run::follow(&thread.main(), ended, scope);
    }
    diffs
}

/// A change that cannot be proposed is dropped, so the next trial finds that file as the agent sees it.
async fn propose(thread: &Arc<Thread>, mut changes: Vec<FileChange>) -> Vec<Diff> {
    if changes.is_empty() {
        return Vec::new();
    }
    let workspace = thread.workspace();
    let review = &thread.shared.review;
    let guarded = take_guarded(&thread.main(), &mut changes);
    if !guarded.is_empty() {
        let names = listed_files(workspace, &guarded);
        thread.note(format!(
            "Your trial's changes to {names} were dropped, since a command may not change those files."
        ));
    }
    let diffs = loop {
        let ledger = review.ledger(IntentKind::Edit);
        let operation = Operation { ledger: &ledger, cancel: &thread.shared.closing };
        let failure = match workspace.change(&changes, Way::Propose, &[], operation).await {
            Ok(changed) => break changed.diffs,
            Err(failure) => failure,
        };
        let error =
            FileError::new("propose a trial's change to", &workspace.name(&failure.path), &failure.error);
        thread.note(error.for_model());
        thread.events.notice(error);
        let is_about_one_file = !matches!(failure.error, Error::Unrecorded(_) | Error::Cancelled);
        if !is_about_one_file || changes.extract_if(.., |change| change.path == failure.path).count() == 0 {
            break Vec::new();
        }
    };
    let paths = Vec::from_iter(diffs.iter().map(|diff| diff.path.clone()));
    if !paths.is_empty() {
        thread.note(format!(
            "Your commands changed {}, which is proposed too.",
            listed_files(workspace, &paths)
        ));
        thread.log.known_files().changed_by(&paths, "A command");
        subagents::credit_edits(thread, &paths);
        review.announce();
    }
    diffs
}

/// Takes out the changes to files that the agent may not write unasked, and returns those files.
fn take_guarded(main: &Thread, changes: &mut Vec<FileChange>) -> Vec<PathBuf> {
    let config = main.shared.project.config();
    let policy = main.policy(&config);
    let is_guarded = |change: &mut FileChange| {
        let target = Target { resolved: change.path.clone(), named: change.path.clone() };
        match policy.judge(&Access::Write(vec![target])) {
            Verdict::Forbidden(..) => true,
            Verdict::Ask(ask) => !ask.why.is_empty(),
            Verdict::Run(..) | Verdict::Propose => false,
        }
    };
    changes.extract_if(.., is_guarded).map(|change| change.path).collect()
}

fn tell_of_the_rest(thread: &Thread, left_out: &[PathBuf], overtaken: &[PathBuf]) {
    let workspace = thread.workspace();
    if !left_out.is_empty() {
        let said = format!(
            "A trial changed {}, which no proposal can hold: a binary file, a link, a mode, or too many new files. Only \
             later trials see that. If the change is wanted, run the command again once the proposals are accepted.",
            listed_files(workspace, left_out)
        );
        thread.note(said.clone());
        thread.events.notice(said);
    }
    if !overtaken.is_empty() {
        let names = listed_files(workspace, overtaken);
        thread.note(format!(
            "Your trial's changes to {names} were dropped, since the user saved those files meanwhile."
        ));
    }
}
