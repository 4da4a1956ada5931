//! An edit that the editor had not reported when its transaction gave up waiting.

use std::path::PathBuf;

use pillion_text::{Rope, line_edits, merge_yielding};

use crate::credit::Rewrite;
use crate::landing::{Flight, Landed};
use crate::{Error, FileChange, Operation, Way, Workspace};

pub struct LateEdit {
    pub(crate) flight: Box<Flight>,
    pub path: PathBuf,
    pub(crate) before: String,
    pub(crate) after: String,
    /// It is a whole edit by itself. Otherwise it belongs to a change that was undone, and is taken back.
    pub is_wanted: bool,
}

impl Workspace {
    pub fn take_late_edits(&self) -> Vec<LateEdit> {
        std::mem::take(&mut self.late_edits.lock())
    }

    /// Waits for the editor's report. The edit is then in the review if it is wanted, and otherwise gone.
    pub async fn settle_late_edit(&self, late: LateEdit, operation: Operation<'_>) -> Result<(), Error> {
        let LateEdit { mut flight, path, before, after, is_wanted } = late;
        let landed = operation.cancel.run_until_cancelled(flight.outcome()).await.ok_or(Error::Cancelled)?;
        drop(flight);
        match (landed, is_wanted) {
            (Ok(Landed::Yes(_)), true) => {
                let _turn = self.turnstile.lock().await;
                let texts = [&before, &after].map(|text| Rope::from_str(text));
                self.buffers.disk_reads.finished().await;
                self.buffers.update(&path, |buffer| buffer.baseline.agent_edited(&texts[0], &texts[1]));
                self.credit(&path, vec![Rewrite::in_editor(before, after)]).await;
                self.watch_reviewed_files();
                self.store_journal(operation.ledger).await.map_err(Error::Unrecorded)
            }
            (Ok(Landed::Yes(_)), false) => {
                let take_back = |text: &Rope| {
                    let text = text.to_string();
                    line_edits(&text, &merge_yielding(&after, &before, &text))
                };
                self.buffers.edit(&path, take_back).await.map(drop)
            }
            // It is known not to be in the buffer, so making it now does not make it twice.
            (Ok(Landed::Stale), true) => {
                let change =
                    FileChange { path, base: Some(before), text: Some(after), ..FileChange::default() };
                self.change(&[change], Way::Apply, &[], operation)
                    .await
                    .map(drop)
                    .map_err(|failure| failure.error)
            }
            (Err(error), true) => Err(error),
            (_, false) => Ok(()),
        }
    }
}
