//! Holds a command back until the disk has the text that the model believes it has.

use std::path::PathBuf;
use std::time::Duration;

use pillion_policy::{Access, Verdict};
use pillion_protocol::{Answer, Mode, Question};
use pillion_workspace::SavedBy;

use super::approval::approve;
use super::call::{Gate, Stopped};
use crate::review::saving;
use crate::thread::Thread;

/// How often typing makes the gate look again. A look at an unsaved file costs its whole length, which no single
/// keystroke may.
const TYPING_PACE: Duration = Duration::from_millis(100);

/// Waits for the decisions on proposals, then for the agent's edits to be saved, then for approval.
/// A read-only command waits for neither, and its result names the files.
pub(super) async fn wait_until_clear(
    gate: Gate<'_>,
    verdict: &Verdict,
    access: &Access,
) -> Result<(), Stopped> {
    let thread = gate.thread();
    let only_reads = matches!(access, Access::Execute(execution) if execution.only_reads);
    let is_usual = !matches!(verdict, Verdict::Ask(ask) if !ask.why.is_empty());
    let mut is_approved = false;
    // The files are looked at again after the approval, since the user may have reverted an edit meanwhile.
    loop {
        let Some(question) = obstacle(thread).await.filter(|_| !only_reads) else {
            if is_approved {
                break;
            }
            approve(gate, verdict, access, Default::default()).await?;
            is_approved = true;
            continue;
        };
        let answer = tokio::select! {
            answer = thread.events.ask(gate.card, question.clone()) => answer,
            () = until_changed(thread, &question) => continue,
        };
        if gate.require_yes(answer, None).await? == Answer::SaveAndRun {
            save(thread, unsaved(thread, true).await).await?;
        }
        // Both answers name the command, so they approve it too, unless there is more to know of it.
        return if is_usual || is_approved {
            Ok(())
        } else {
            approve(gate, verdict, access, Default::default()).await
        };
    }
    if thread.mode() == Mode::FullAuto {
        save(thread, unsaved(thread, false).await).await?;
    }
    Ok(())
}

async fn obstacle(thread: &Thread) -> Option<Question> {
    let names = |paths: Vec<PathBuf>| paths.iter().map(|path| thread.workspace().name(path)).collect();
    let undecided = thread.shared.review.files_with_proposals();
    if !undecided.is_empty() {
        return Some(Question::Undecided { files: names(undecided) });
    }
    let unsaved = if thread.mode() == Mode::FullAuto { Vec::new() } else { unsaved(thread, true).await };
    (!unsaved.is_empty()).then(|| Question::Unsaved { files: names(unsaved) })
}

async fn until_changed(thread: &Thread, question: &Question) {
    let mut buffers = thread.workspace().buffers().watch();
    let mut review = thread.shared.review.watch();
    while obstacle(thread).await.as_ref() == Some(question) {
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
