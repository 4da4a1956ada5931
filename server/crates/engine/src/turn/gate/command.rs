//! Holds a command back until the files that it will see have the text that the model believes they have.

use std::path::PathBuf;
use std::time::Duration;

use pillion_policy::{Access, Execution, Rule, Verdict};
use pillion_protocol::{Answer, CallStatus, Mode, Question, TrialOffer};
use pillion_store::record::{Decider, Ruling};
use pillion_text::HunkKind;
use pillion_workspace::{Decision, SavedBy};

use super::approval::{approve, is_allowed_by_reviewer, save_rules};
use super::call::{Gate, Stopped};
use super::trial::Trial;
use crate::review::decisions::decide;
use crate::review::saving;
use crate::thread::Thread;

/// How often typing makes the gate look again. A look at an unsaved file costs its whole length, which no single
/// keystroke may.
const TYPING_PACE: Duration = Duration::from_millis(100);

/// What keeps a command from running on the real files.
#[derive(PartialEq)]
enum Obstacle {
    Proposals(Vec<PathBuf>),
    UnsavedEdits(Vec<PathBuf>),
}

/// Waits for the decisions on proposals, then for the agent's edits to be saved, then for approval. A read-only command
/// waits for neither. If the command is to run on the proposals instead, this returns it as that trial.
pub(super) async fn wait_until_clear(
    gate: Gate<'_>,
    verdict: &Verdict,
    execution: &Execution,
) -> Result<Option<Execution>, Stopped> {
    let thread = gate.thread();
    let access = &Access::Execute(execution.clone());
    let mut is_approved = false;
    let mut has_asked_reviewer = false;
    // The files are looked at again after the approval, since the user may have reverted an edit meanwhile.
    loop {
        let obstacle = obstacle(thread).await;
        let trial = match obstacle {
            Some(Obstacle::Proposals(_)) => Trial::of(gate, execution, verdict).await,
            _ => None,
        };
        if let Some(trial) = &trial
            && runs_unasked(gate, trial, &mut has_asked_reviewer).await?
        {
            return Ok(Some(trial.execution.clone()));
        }
        let Some(obstacle) = obstacle.filter(|_| !execution.only_reads) else {
            if is_approved {
                break;
            }
            unless_withdrawn(gate, verdict, approve(gate, verdict, access, Default::default())).await?;
            is_approved = true;
            continue;
        };
        let Some(answer) = ask_about(gate, &obstacle, trial.as_ref()).await? else { continue };
        if let Some(trial) = trial.filter(|_| matches!(answer, Answer::Try | Answer::AlwaysTry)) {
            approve_if_unusual(gate, &trial.verdict, &trial.access()).await?;
            return Ok(Some(trial.execution));
        }
        if answer == Answer::SaveAndRun {
            save(thread, unsaved(thread, true).await).await?;
        } else if answer == Answer::AcceptAllAndRun {
            accept_all(gate).await?;
        }
        if !std::mem::replace(&mut is_approved, true) {
            approve_if_unusual(gate, verdict, access).await?;
        }
        // A proposal that is in conflict is still there, and so is a buffer that holds the user's typing.
        if answer != Answer::AcceptAllAndRun {
            return Ok(None);
        }
    }
    if thread.mode() == Mode::FullAuto {
        save(thread, unsaved(thread, false).await).await?;
    }
    Ok(None)
}

/// Whether a rule, the mode or the reviewer allows the trial. The reviewer is asked only once, since it does not see the
/// proposals and each answer costs a request.
async fn runs_unasked(gate: Gate<'_>, trial: &Trial, has_asked_reviewer: &mut bool) -> Result<bool, Stopped> {
    match &trial.verdict {
        Verdict::Ask(_) if *has_asked_reviewer => Ok(false),
        Verdict::Ask(ask) => {
            *has_asked_reviewer = true;
            is_allowed_by_reviewer(gate, ask, &trial.access()).await
        }
        verdict => approve(gate, verdict, &trial.access(), Default::default()).await.map(|()| true),
    }
}

/// Each answer about an obstacle names the command, so it approves that too, unless there is more to know of it.
async fn approve_if_unusual(gate: Gate<'_>, verdict: &Verdict, access: &Access) -> Result<(), Stopped> {
    match verdict {
        Verdict::Ask(ask) if !ask.why.is_empty() => approve(gate, verdict, access, Default::default()).await,
        _ => Ok(()),
    }
}

/// Returns the user's yes, or `None` if the obstacle has changed first.
async fn ask_about(
    gate: Gate<'_>,
    obstacle: &Obstacle,
    trial: Option<&Trial>,
) -> Result<Option<Answer>, Stopped> {
    let thread = gate.thread();
    let names = |paths: &[PathBuf]| paths.iter().map(|path| thread.workspace().name(path)).collect();
    let question = match obstacle {
        Obstacle::Proposals(paths) => {
            Question::Undecided { files: names(paths), trial: trial.map_or(TrialOffer::No, Trial::offer) }
        }
        Obstacle::UnsavedEdits(paths) => Question::Unsaved { files: names(paths) },
    };
    let answer = tokio::select! {
        biased;
        () = thread.notes.until_rejection_waits() => return Err(withdrawn(gate).await),
        answer = thread.events.ask(gate.card, question) => answer,
        () = until_changed(thread, obstacle) => return Ok(None),
    };
    let rule = (answer == Answer::AlwaysTry).then(Rule::every_trial);
    let detail = match &rule {
        Some(rule) => Some(format!("always: {rule}")),
        None => (answer == Answer::Try).then(|| "on the proposals".to_owned()),
    };
    let answer = gate.require_yes(answer, detail).await?;
    if let Some(rule) = rule {
        save_rules(thread, &[rule]).await;
    }
    Ok(Some(answer))
}

/// A user who has rejected an edit with a reason wants it made anew, and not a question about running what is left.
async fn unless_withdrawn(
    gate: Gate<'_>,
    verdict: &Verdict,
    approval: impl Future<Output = Result<(), Stopped>>,
) -> Result<(), Stopped> {
    tokio::select! {
        biased;
        () = gate.thread().notes.until_rejection_waits(), if matches!(verdict, Verdict::Ask(_)) => Err(withdrawn(gate).await),
        outcome = approval => outcome,
    }
}

async fn withdrawn(gate: Gate<'_>) -> Stopped {
    const WHY: &str = "Not run, since the user rejected an edit with a reason";
    match gate.record(Ruling::Denied, Decider::User, Some(WHY.to_owned()), None).await {
        Ok(()) => Stopped(
            CallStatus::Cancelled,
            format!("{WHY}. Follow that reason first. You may then run it again."),
        ),
        Err(stopped) => stopped,
    }
}

/// Also saves what was accepted, where the buffer holds none of the user's typing.
async fn accept_all(gate: Gate<'_>) -> Result<(), Stopped> {
    let main = gate.thread().main();
    // A cancel must not leave the decisions half made.
    let accepting = tokio::spawn(async move {
        decide(&main, HunkKind::Proposed, Decision::Swap, None, |hunk| !hunk.conflicted).await
    });
    if let Ok(Err(error)) = accepting.await {
        gate.thread().events.notice(error);
    }
    save(gate.thread(), unsaved(gate.thread(), false).await).await
}

async fn obstacle(thread: &Thread) -> Option<Obstacle> {
    let undecided = thread.shared.review.files_with_proposals();
    if !undecided.is_empty() {
        return Some(Obstacle::Proposals(undecided));
    }
    let unsaved = if thread.mode() == Mode::FullAuto { Vec::new() } else { unsaved(thread, true).await };
    (!unsaved.is_empty()).then_some(Obstacle::UnsavedEdits(unsaved))
}

async fn until_changed(thread: &Thread, old: &Obstacle) {
    let mut buffers = thread.workspace().buffers().watch();
    let mut review = thread.shared.review.watch();
    while obstacle(thread).await.as_ref() == Some(old) {
        tokio::select! {
            _ = buffers.changed() => tokio::time::sleep(TYPING_PACE).await,
            _ = review.changed() => {}
        }
    }
}

/// The files with an unsaved edit of the agent's.
async fn unsaved(thread: &Thread, with_typing_too: bool) -> Vec<PathBuf> {
    let files = thread.workspace().unsaved().await.into_iter();
    files
        .filter(|file| file.holds_agent_edit && (with_typing_too || !file.holds_typing))
        .map(|file| file.path)
        .collect()
}

async fn save(thread: &Thread, paths: Vec<PathBuf>) -> Result<(), Stopped> {
    let workspace = thread.workspace();
    for path in paths {
        let name = workspace.name(&path);
        let saved_by = saving::save(thread, &path)
            .await
            .map_err(|error| Stopped::failed(format!("Not run, since {name} cannot be saved: {error}.")))?;
        if saved_by == SavedBy::Pillion {
            thread.events.notice(format!("Wrote {name}. Your next save of it needs :w!"));
        }
    }
    Ok(())
}
