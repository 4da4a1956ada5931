//! Takes a tool's changes to the user for review or approval, or straight to the files.

use std::collections::HashSet;

use pillion_policy::{Access, Ask, Verdict};
use pillion_protocol::CallStatus;
use pillion_store::record::{Decider, IntentKind};
use pillion_text::HunkKind;
use pillion_workspace::{Changed, Error, Failure, FileChange, Operation, Way, Workspace};

use super::approval::approve;
use super::call::{CANCELLED, Gate, Passed, Stopped};
use super::{changed_lines, shrink};
use crate::client::ClientKind;
use crate::review::failure::FileError;
use crate::review::saving;
use crate::subagents;
use crate::tools::Changes;

pub(super) async fn write(
    gate: Gate<'_>,
    changes: Changes,
    verdict: Verdict,
    access: &Access,
) -> Result<Passed, Stopped> {
    let thread = gate.thread();
    let workspace = thread.workspace();
    let files =
        &Vec::from_iter(changes.files.iter().map(|change| thread.log.known_files().over_formatting(change)));
    let failed = |failure: Failure| match failure {
        Failure { error: Error::Cancelled, ref left_changed, .. } if left_changed.is_empty() => {
            Stopped(CallStatus::Cancelled, format!("{CANCELLED}. No file was changed."))
        }
        Failure { error: Error::Unreported, .. } if files.len() == 1 => {
            let name = workspace.name(&failure.path);
            let said = "The editor has taken the edit, and has yet to report it. Do not make it again";
            Stopped(CallStatus::Done, format!("{said}: you will be told when {name} shows it."))
        }
        _ => Stopped::failed(FileError::of_change(workspace, &failure, files.len()).for_model()),
    };
    let way = match verdict {
        _ if thread.shared.project.client().kind != ClientKind::Lsp => Way::Apply,
        _ if changes.is_inline => Way::ProposeTogether,
        Verdict::Propose => Way::Propose,
        _ if builds_on_proposed_move(workspace, files) => Way::Propose,
        _ => Way::Apply,
    };
    let verdict = match (files.iter().find_map(shrink::doubt), verdict) {
        (Some(why), Verdict::Run(..) | Verdict::Propose) => {
            Verdict::Ask(Ask { why: vec![why], ..Ask::default() })
        }
        // Where nobody can decide on hunks, each edit is a question of its own.
        (_, Verdict::Propose) if way == Way::Apply => Verdict::Ask(Ask::default()),
        (_, verdict) => verdict,
    };
    // What is approved must be what lands, so show the change over the text as it is now.
    let diffs = match verdict {
        Verdict::Ask(_) => {
            gate.or_cancel(async { workspace.preview(files, way).await.map_err(failed) }).await?
        }
        _ => Vec::new(),
    };
    gate.or_cancel(approve(gate, &verdict, access, diffs.into())).await?;
    gate.start(access).await?;
    // Another subagent may have taken a file while this one waited.
    let paths: Vec<_> = files.iter().flat_map(FileChange::paths).cloned().collect();
    let trespass = {
        let policy = thread.policy(&gate.turn.config);
        paths.iter().find_map(|path| policy.trespass(path))
    };
    if let Some(why) = trespass {
        gate.unless_forbidden(Verdict::Forbidden(Decider::BuiltIn, why)).await?;
    }
    if let Some(subagent) = &thread.subagent {
        subagent.claim(&paths);
    }

    let problems_before = thread.diagnostics.current_reports();
    let ledger = thread.shared.review.ledger(IntentKind::Edit);
    let operation = Operation { ledger: &ledger, cancel: gate.turn.cancel };
    let landed = workspace.change(files, way, gate.edited_again, operation).await;
    saving::follow_late_edits(thread);
    thread.shared.review.announce();
    let Changed { diffs, formatted } = landed.map_err(failed)?;
    subagents::credit_edits(thread, &paths);
    if way == Way::Apply {
        thread.diagnostics.follow(problems_before, diffs.iter().map(|diff| &diff.path));
    } else if !changes.is_inline {
        thread.diagnostics.follow_proposed(diffs.iter().map(|diff| &diff.path));
    }
    let outcomes = match &changes.subject {
        Some(subject) if way == Way::Apply => vec![format!("{subject} is made.")],
        Some(subject) => vec![format!("{subject} is proposed for the user's review.")],
        None => files.iter().map(|change| outcome(workspace, change, way)).collect(),
    };
    let excerpts = diffs.iter().filter(|_| changes.shows_lines).filter_map(|diff| {
        let excerpt = changed_lines::excerpt(
            diff,
            files.iter().find(|change| change.path == diff.path)?.shape,
            files.len(),
        )?;
        Some(if files.len() == 1 {
            excerpt
        } else {
            format!("In {}:\n{excerpt}", workspace.name(&diff.path))
        })
    });
    let content = outcomes.into_iter().chain(changes.remarks).chain(excerpts).collect::<Vec<_>>().join("\n");
    let mut passed =
        gate.passed(if way == Way::Apply { CallStatus::Done } else { CallStatus::Proposed }, content);
    let mut seen =
        changes.files.into_iter().filter_map(|change| thread.log.known_files().remember_change(change));
    passed.result.seen = seen.next();
    passed.result.also_seen = seen.collect();
    passed.diffs = diffs.into();
    saving::take_formatted(thread, &formatted);
    Ok(passed)
}

/// Whether a change is to a file that a proposal moves. Applying it would carry out half of that move.
fn builds_on_proposed_move(workspace: &Workspace, changes: &[FileChange]) -> bool {
    let files = workspace.review();
    let changed: HashSet<_> = changes.iter().flat_map(FileChange::paths).collect();
    files
        .iter()
        .any(|file| changed.contains(&file.path) && file.other_end(HunkKind::Proposed, &files).is_some())
}

fn outcome(workspace: &Workspace, change: &FileChange, way: Way<'_>) -> String {
    let name = workspace.name(&change.path);
    let (done, proposed) =
        match (change.from.as_ref().map(|from| workspace.name(from)), &change.base, &change.text) {
            (Some(from), ..) => (format!("Moved {from} to {name}."), format!("Moving {from} to {name}")),
            (_, _, None) => (format!("Deleted {name}."), format!("Deleting {name}")),
            (_, None, _) => (format!("Created {name}."), format!("The change to {name}")),
            _ => (format!("Changed {name}."), format!("The change to {name}")),
        };
    if way == Way::Apply { done } else { format!("{proposed} is proposed for the user's review.") }
}
