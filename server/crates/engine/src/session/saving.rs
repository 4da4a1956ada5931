//! Has the editor save the agent's edits, and tells the model what became of them there.

use std::path::Path;
use std::sync::Arc;

use pillion_store::record::IntentKind;
use pillion_workspace::{Diff, Error, Operation, Saved, SavedBy};

use crate::tools::cannot;
use crate::{Event, Session};

impl Session {
    /// For when the edits of a reply, or a batch of decisions, have all landed. It goes on if the future is dropped.
    pub(crate) async fn save_edits(self: &Arc<Self>) {
        if !self.workspace.has_due_saves() {
            return;
        }
        let session = self.clone();
        let saving = tokio::spawn(async move {
            let workspace = &session.workspace;
            let Saved { formatted, failures, unrecorded } =
                workspace.save_edits(&session.ledger(IntentKind::Edit)).await;
            unrecorded.into_iter().for_each(|why| session.warn_once(why.to_string()));
            for failure in failures {
                let said = cannot("write your edits to", &workspace.name(&failure.path), &failure.error);
                session.note(said);
                session.emit(Event::Notice(cannot("write", &workspace.name(&failure.path), &failure.error)));
            }
            session.take_formatted(&formatted);
        });
        let _ = saving.await;
    }

    /// Saves a buffer with all that the user has typed in it.
    pub(crate) async fn save(self: &Arc<Self>, path: &Path) -> Result<SavedBy, Error> {
        let (saved_by, formatted) = self.workspace.save(path).await?;
        self.take_formatted(&formatted);
        Ok(saved_by)
    }

    /// A formatter has made a document's changes between two versions, in a save that Pillion did not ask for.
    pub async fn formatted(self: &Arc<Self>, path: &Path, from: i32, to: i32) {
        if self.workspace.is_in_review(path) {
            self.take_formatted(self.workspace.formatted(path, from, to).await.as_slice());
        }
    }

    pub(crate) fn take_formatted(self: &Arc<Self>, formatted: &[Diff]) {
        if !formatted.is_empty() {
            for diff in formatted {
                self.history.lock().known.formatted(diff);
                self.await_feedback_anew(&diff.path);
            }
            self.review_changed(formatted.iter().map(|diff| &diff.path));
        }
    }

    /// Waits in the background for the edits that the editor has yet to report.
    pub(crate) fn follow_late_edits(self: &Arc<Self>) {
        for late in self.workspace.take_late_edits() {
            let session = self.top();
            tokio::spawn(async move {
                let (path, is_wanted) = (late.path.clone(), late.is_wanted);
                let name = session.workspace.name(&path);
                let ledger = session.ledger(IntentKind::Edit);
                let operation = Operation { ledger: &ledger, cancel: &session.records.closing };
                match session.workspace.settle_late_edit(late, operation).await {
                    Ok(()) if is_wanted => {
                        session.history.lock().known.changed_by(std::slice::from_ref(&path), "Your own edit");
                        session.note(format!("Your edit of {name} has now landed."));
                    }
                    Ok(()) | Err(Error::Cancelled) => {}
                    Err(error) if is_wanted => session.note(cannot("change", &name, &error)),
                    Err(error) => {
                        session.emit(Event::Notice(cannot("take a late edit out of", &name, &error)))
                    }
                }
                session.review_changed([&path]);
                session.follow_late_edits();
            });
        }
    }
}
