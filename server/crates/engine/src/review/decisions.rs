//! The user's decisions on hunks: carried out, told to the model, and stored.

use std::sync::Arc;

use pillion_store::record::IntentKind;
use pillion_text::{Hunk, HunkKind, one_line};
use pillion_workspace::{Cause, Decided, Decision, Decisions, Fate, Operation, Workspace};

use super::failure::FileError;
use super::saving;
use crate::thread::Thread;
use crate::wording::listed_files;

/// More decisions than this in one file are told as a count.
const MOST_TOLD: usize = 12;
/// More acceptances than this are told in one sentence if no proposal is left, since the model then knows the text.
const MOST_ACCEPTANCES_TOLD: usize = 3;

/// Decides the chosen hunks of one kind, in every file, and returns how many there were. A file that is unfit,
/// such as a read-only one, keeps its hunks and does not stop the others.
pub(crate) async fn decide(
    main: &Arc<Thread>,
    kind: HunkKind,
    decision: Decision,
    reason: Option<&str>,
    is_chosen: impl Fn(&Hunk) -> bool,
) -> Result<usize, FileError> {
    let workspace = main.workspace();
    let review = &main.shared.review;
    let files = workspace.review();
    let file_count = files.iter().filter(|file| file.hunks.of_kind(kind).iter().any(&is_chosen)).count();
    if file_count == 0 {
        return Ok(0);
    }
    let reports_before = main.diagnostics.current_reports();
    let ledger = review.ledger(IntentKind::Decisions);
    let operation = Operation { ledger: &ledger, cancel: &main.shared.closing };
    let outcome = workspace.decide(kind, decision, &is_chosen, operation).await;
    saving::follow_late_edits(main);
    review.announce();
    let Decisions { decided, passed_over, steps } =
        outcome.as_ref().map_err(|failure| FileError::of_change(workspace, failure, file_count))?;
    for step in steps {
        if matches!(step.cause, Cause::Rejection | Cause::Reversion) && step.edits.len() <= MOST_TOLD {
            main.log.known_files().told_of(step);
        }
    }
    let accepts_all =
        kind == HunkKind::Proposed && decision != Decision::Drop && review.files_with_proposals().is_empty();
    let notes: Vec<_> = if accepts_all && decided.iter().flatten().count() > MOST_ACCEPTANCES_TOLD {
        let paths = decided.iter().filter_map(|of_file| Some(&of_file.last()?.path));
        vec![format!("The user accepted all your proposals in {}.", listed_files(workspace, paths))]
    } else {
        decided.iter().filter_map(|of_file| note_on(workspace, of_file, decision)).collect()
    };
    match reason {
        _ if notes.is_empty() => {}
        None => main.note(notes.join("\n")),
        // The edit may have been a subagent's, whose command now waits to test it.
        Some(reason) => {
            for thread in main.family() {
                thread.notes.mark_rejection();
                thread.note(format!("{} Their reason: {reason}", notes.join("\n")));
            }
        }
    }
    if kind == HunkKind::Proposed && decision != Decision::Drop {
        let ends = decided.iter().flat_map(|of_file| of_file.first().into_iter().chain(of_file.last()));
        let staying = ends.filter(|one| !matches!(one.fate, Some(Fate::Deleted { .. })));
        main.diagnostics.follow(reports_before, staying.map(|one| &one.path));
    }
    saving::save_edits(main).await;
    match passed_over.last() {
        Some(failure) => Err(FileError::of_change(workspace, failure, 1)),
        None => Ok(decided.iter().flatten().filter(|one| is_chosen(&one.hunk)).count()),
    }
}

/// What the model must hear of decisions on one file, or one move. Keeping a hunk changes nothing for it.
fn note_on(workspace: &Workspace, decided: &[Decided], decision: Decision) -> Option<String> {
    let last = decided.last()?;
    let verb = match (last.hunk.kind, decision) {
        (HunkKind::Proposed, Decision::Drop) => "rejected",
        (HunkKind::Proposed, _) => "accepted",
        (HunkKind::Applied, Decision::Drop) => return None,
        (HunkKind::Applied, _) => "reverted",
    };
    let name = workspace.name(&last.path);
    let change = |Decided { hunk, line, .. }: &Decided| {
        let (agents_text, replaced) = if hunk.kind == HunkKind::Proposed {
            (&hunk.other, &hunk.original)
        } else {
            (&hunk.original, &hunk.other)
        };
        let what = match agents_text.is_empty() {
            true => format!("removing `{}`", one_line(replaced, 80)),
            false => format!("`{}`", one_line(agents_text, 80)),
        };
        let typed = if hunk.conflicted && decision == Decision::Drop {
            " They wrote their own text there."
        } else {
            ""
        };
        format!("The user {verb} your change at {name}:{line} ({what}).{typed}")
    };
    Some(match &last.fate {
        Some(Fate::Created { from: Some(from) }) => {
            format!("The user {verb} your move of {} to {name}.", workspace.name(from))
        }
        Some(Fate::Deleted { to: Some(to) }) => {
            format!("The user {verb} your move of {name} to {}.", workspace.name(to))
        }
        Some(Fate::Deleted { .. }) => format!("The user {verb} your deletion of {name}."),
        _ if decided.len() > MOST_TOLD => {
            format!("The user {verb} {} of your changes in {name}.", decided.len())
        }
        _ => decided.iter().map(change).collect::<Vec<_>>().join("\n"),
    })
}
