//! Takes up the review that another process has stored: an earlier one, or another editor's that still runs.

use std::path::PathBuf;
use std::sync::Arc;

use pillion_text::HunkKind;
use pillion_workspace::{Decision, Diff, ReviewedFile, path_from_text};
use tokio_util::sync::CancellationToken;

use crate::records::stored;
use crate::{Answer, CallStatus, Error, Event, Question, Session};

impl Session {
    pub(super) async fn restore_review(self: &Arc<Self>) -> Result<(), Error> {
        if !self.workspace.is_reviewed() {
            return Ok(());
        }
        let paths = self.load_review().await?;
        self.workspace.settle_committed().await;
        // What is still pending stays stored as it was, since that is what it is best found again from.
        self.review_changed(paths.iter().filter(|path| self.workspace.reviewed_file(path).is_none()));
        Ok(())
    }

    /// Before a turn or a rewind: sets right what a killed Pillion has left, and takes in what background
    /// tasks have changed.
    pub(super) async fn catch_up_with_files(self: &Arc<Self>) {
        self.records.take_failure();
        self.tell_of_recovery().await;
        self.after_command(false).await;
    }

    /// Sets right what a killed Pillion has left in the workspace, and tells the user.
    pub async fn tell_of_recovery(self: &Arc<Self>) {
        for said in self.engine.recover_files(&self.workspace).await {
            self.emit(Event::Notice(said));
        }
    }

    async fn load_review(&self) -> Result<Vec<PathBuf>, Error> {
        let mut paths = Vec::new();
        for (path, review) in self.engine.store.reviews(&self.id).await? {
            let file = review.and_then(|review| stored::load_review(path_from_text(&path), review));
            file.into_iter().for_each(|file| self.workspace.restore(file));
            paths.push(path_from_text(&path));
        }
        self.workspace.refresh(None).await;
        Ok(paths)
    }

    /// Takes the hunks that were made or decided elsewhere. Whatever stores the review comes after this.
    pub async fn follow_other_editors(self: &Arc<Self>) {
        if !self.workspace.is_reviewed() || self.parent.is_some() {
            return;
        }
        let changed = self.engine.store.changed_reviews(&self.id).await.unwrap_or_else(|error| {
            self.warn_once(error.to_string());
            Vec::new()
        });
        if changed.is_empty() {
            return;
        }
        let (unsaved, mut paths) = (self.workspace.unsaved().await, Vec::new());
        // Hunks that have only moved keep their ids, which the editor holds.
        let gist = |file: &ReviewedFile| {
            Vec::from_iter(file.hunks.iter().map(|hunk| (hunk.kind, hunk.other.clone())))
        };
        for (path, review) in changed {
            let path = path_from_text(&path);
            let theirs = review.and_then(|review| stored::load_review(path.clone(), review));
            // No other editor can see an edit that is only in this one's buffer.
            let is_only_here = unsaved.iter().any(|file| file.path == path && file.holds_agent_edit);
            if !is_only_here
                && self.workspace.reviewed_file(&path).as_ref().map(gist) != theirs.as_ref().map(gist)
            {
                self.workspace
                    .restore(theirs.unwrap_or(ReviewedFile { path: path.clone(), ..Default::default() }));
                paths.push(path);
            }
        }
        self.workspace.refresh(Some(&paths)).await;
        self.announce_review();
    }

    /// An ACP client cannot show hunks, so it gets the proposals from an LSP editor as one question.
    pub(super) async fn settle_proposals(self: &Arc<Self>, cancel: &CancellationToken) -> Result<(), Error> {
        if self.workspace.is_reviewed() {
            self.follow_other_editors().await;
            return Ok(());
        } else if self.turns() == 0 {
            return Ok(());
        }
        let _review = self.workspace.review_for_now();
        self.load_review().await?;
        let diffs: Arc<[Diff]> = Diff::of_review(&self.workspace.review(), HunkKind::Proposed).into();
        let paths = Vec::from_iter(diffs.iter().map(|diff| diff.path.clone()));
        let names = Vec::from_iter(paths.iter().map(|path| self.workspace.name(path))).join(", ");
        if names.is_empty() || self.state.lock().warned.contains(&left_pending(&names)) {
            return Ok(());
        }
        if self.has_user() {
            let title = format!(
                "Accept the edits that are still proposed for {}",
                pillion_text::one_line(&names, 200)
            );
            let mut shown = self.show_question("proposals", title, paths, serde_json::json!({}));
            let question = Question::Permission {
                why: None,
                always: Vec::new(),
                exact: Vec::new(),
                diffs,
                facts: Vec::new(),
            };
            let Some(answer) = cancel.run_until_cancelled(self.ask(&shown.card, question)).await else {
                return Ok(());
            };
            let decided = match answer {
                Answer::Once => Some((Decision::Swap, CallStatus::Done, "accepted")),
                Answer::Deny { .. } => Some((Decision::Drop, CallStatus::Denied, "rejected")),
                _ => None,
            };
            if let Some((decision, status, gist)) = decided {
                match self.decide(HunkKind::Proposed, decision, None, |_| true).await {
                    Ok(_) => shown.end(status, gist.to_owned()),
                    Err(why) => shown.end(CallStatus::Failed, why),
                }
            }
        }
        let left = Vec::from_iter(self.files_with_proposals().iter().map(|path| self.workspace.name(path)))
            .join(", ");
        if !left.is_empty() {
            self.warn_once(left_pending(&left));
            self.note(format!("Your proposals for {left} still wait for the user. From here on, you see the files without them."));
        }
        Ok(())
    }
}

fn left_pending(names: &str) -> String {
    format!("The proposals for {names} are not in the files. They wait in the editor that made them.")
}
