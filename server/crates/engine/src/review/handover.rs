//! Takes up what an earlier process or another kind of client has left in the files.

use std::path::PathBuf;
use std::sync::Arc;

use pillion_protocol::{Answer, CallStatus, Question};
use pillion_store::Lease;
use pillion_text::{HunkKind, one_line};
use pillion_workspace::{ClientId, Decision, Diff, Workspace};
use tokio_util::sync::CancellationToken;

use super::command_changes::after_command;
use super::decisions::decide;
use crate::client::ClientKind;
use crate::thread::Thread;

/// Claims the session among all the processes that share the history. `None` if another one has it.
///
/// A session with a review stays claimed until it is closed, so that its hunks have one owner, and it takes up the
/// stored ones now. Any other is claimed only while the result is held.
pub(crate) async fn claim(thread: &Thread) -> Result<Option<Arc<Lease>>, pillion_store::Error> {
    let lease = thread.log.lease()?;
    if let Some(lease) = &lease
        && thread.is_main()
        && thread.workspace().is_reviewed()
        && !thread.log.keeps_lease()
    {
        thread.shared.review.restore().await?;
        thread.log.keep_lease(Some(lease.clone()));
    }
    Ok(lease)
}

/// Before a turn or a rewind: sets right what a killed Pillion has left, and takes in what background tasks have
/// changed.
pub(crate) async fn catch_up_with_files(main: &Arc<Thread>) {
    main.shared.review.records.take_failure();
    recover_files(main).await;
    after_command(main, false).await;
}

/// Sets right what a killed Pillion has left in the workspace, and tells the user.
pub(crate) async fn recover_files(main: &Thread) {
    for said in main.shared.services.recovery.recover_files(main.workspace()).await {
        main.events.notice(said);
    }
}

/// An ACP client cannot show hunks, so it gets the proposals from an LSP editor as one question.
pub(crate) async fn settle_proposals(
    main: &Arc<Thread>,
    cancel: &CancellationToken,
) -> Result<(), pillion_store::Error> {
    let workspace = main.workspace();
    let review = &main.shared.review;
    if main.shared.project.client().kind == ClientKind::Lsp || main.log.turns() == 0 {
        return Ok(());
    }
    // In a session that editors have open too, the review is there already, and stays in the model's view.
    let borrowed_review = (!workspace.is_reviewed()).then(|| workspace.review_for_now());
    if borrowed_review.is_some() {
        review.load().await?;
    }
    let diffs: Arc<[Diff]> =
        pillion_workspace::diffs_of_review(&workspace.review(), HunkKind::Proposed).into();
    let paths = Vec::from_iter(diffs.iter().map(|diff| diff.path.clone()));
    let names = names_of(workspace, &paths);
    if names.is_empty() || review.were_left_pending(&paths) {
        return Ok(());
    }
    if main.has_user() {
        let title = format!("Accept the edits that are still proposed for {}", one_line(&names, 200));
        let mut shown = main.events.show_question("proposals", title, paths, serde_json::json!({}));
        let question = Question::Permission {
            why: None,
            always: Vec::new(),
            exact: Vec::new(),
            once_lasts: false,
            diffs,
            facts: Vec::new(),
        };
        let Some(answer) = cancel.run_until_cancelled(main.events.ask(&shown.card, question)).await else {
            return Ok(());
        };
        let decided = match answer {
            Answer::Once => Some((Decision::Swap, CallStatus::Done, "accepted")),
            Answer::Deny { .. } => Some((Decision::Drop, CallStatus::Denied, "rejected")),
            _ => None,
        };
        if let Some((decision, status, gist)) = decided {
            match decide(main, HunkKind::Proposed, decision, None, |_| true).await {
                Ok(_) => shown.end(status, gist),
                Err(why) => shown.end(CallStatus::Failed, why),
            }
        }
    }
    let left_paths = review.files_with_proposals();
    let left = names_of(workspace, &left_paths);
    review.leave_pending(left_paths);
    if !left.is_empty() && borrowed_review.is_some() {
        main.events.warn_once(format!(
            "The proposals for {left} are not in the files. They wait in the editor that made them."
        ));
        main.note(format!(
            "Your proposals for {left} still wait for the user. From here on, you see the files without them."
        ));
    }
    Ok(())
}

fn names_of(workspace: &Workspace, paths: &[PathBuf]) -> String {
    Vec::from_iter(paths.iter().map(|path| workspace.name(path))).join(", ")
}

/// An editor is leaving. The agent's edits that only its buffers hold become proposals again.
pub(crate) fn lose_buffers(main: &Thread, client: ClientId) {
    let paths = main.workspace().lose_buffers_of(client);
    if !paths.is_empty() {
        let names = names_of(main.workspace(), &paths);
        main.note(format!(
            "The editor closed before it saved your edits to {names}. They are proposals again."
        ));
        main.shared.review.changed(&paths);
    }
}
