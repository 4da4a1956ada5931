//! Takes a tool's changes to the user for review or approval, or straight to the files.

use std::collections::HashSet;

use pillion_policy::{Access, Ask, Verdict};
use pillion_store::record::{Decider, IntentKind};
use pillion_text::HunkKind;
use pillion_workspace::{Changed, Error, Failure, FileChange, Operation, Way, Workspace};

use super::{Gate, Passed, Stopped, shrink};
use crate::CallStatus;
use crate::tools::{Changes, not_changed};

impl Gate<'_> {
    pub(super) async fn write(
        &self,
        changes: Changes,
        verdict: Verdict,
        access: &Access,
    ) -> Result<Passed, Stopped> {
        let (session, workspace) = (self.session, self.session.workspace());
        let files = &session.over_formatting(&changes.files);
        let failed = |failure: Failure| match failure {
            Failure { error: Error::Cancelled, ref left_changed, .. } if left_changed.is_empty() => {
                Stopped(CallStatus::Cancelled, "Cancelled by the user. No file was changed.".to_owned())
            }
            Failure { error: Error::Unreported, .. } if files.len() == 1 => {
                let name = workspace.name(&failure.path);
                let said = "The editor has taken the edit, and has yet to report it. Do not make it again";
                Stopped(CallStatus::Done, format!("{said}: you will be told when {name} shows it."))
            }
            _ => Stopped::from(not_changed(workspace, &failure, files.len())),
        };
        let way = match verdict {
            _ if !workspace.is_reviewed() => Way::Apply,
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
                self.or_cancel(async { workspace.preview(files, way).await.map_err(failed) }).await?
            }
            _ => Vec::new(),
        };
        self.or_cancel(self.approve(&verdict, access, diffs.into())).await?;
        self.start(access).await?;
        // Another subagent may have taken a file while this one waited.
        let paths: Vec<_> = files.iter().flat_map(FileChange::paths).cloned().collect();
        let trespass = {
            let settings = session.settings();
            let policy = session.policy(&settings);
            paths.iter().find_map(|path| policy.trespass(path))
        };
        if let Some(why) = trespass {
            self.unless_forbidden(Verdict::Forbidden(Decider::BuiltIn, why)).await?;
        }
        session.claim(&paths);

        let problems_before = session.problems_now();
        let ledger = session.ledger(IntentKind::Edit);
        let operation = Operation { ledger: &ledger, cancel: self.cancel };
        let landed = workspace.change(files, way, self.edited_again, operation).await;
        session.follow_late_edits();
        session.announce_review();
        let Changed { diffs, formatted } = landed.map_err(failed)?;
        session.credit_edits(&paths);
        if way == Way::Apply {
            session.await_feedback(problems_before, diffs.iter().map(|diff| &diff.path));
        }
        let lines = files.iter().map(|change| outcome(workspace, change, way));
        let content = lines.chain(changes.remarks).collect::<Vec<_>>().join("\n");
        let mut passed =
            self.passed(if way == Way::Apply { CallStatus::Done } else { CallStatus::Proposed }, content);
        let mut seen = changes.files.into_iter().filter_map(|change| session.remember_change(change));
        (passed.result.seen, passed.result.also_seen, passed.diffs) =
            (seen.next(), seen.collect(), diffs.into());
        session.take_formatted(&formatted);
        Ok(passed)
    }
}

/// Applying that would carry out half of the move.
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
