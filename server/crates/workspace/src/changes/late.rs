//! Settles an edit that the editor had not reported when its transaction gave up waiting.

use pillion_text::{Rope, line_edits, merge_yielding};

use super::attribution::{Rewrite, attribute_to_agent};
use super::edit::change;
use super::operation::Operation;
use super::plan::{FileChange, Way};
use crate::error::Error;
use crate::files::access::Files;
use crate::files::buffers::Landed;
use crate::files::unsaved::LateEdit;
use crate::review::reviews::Reviews;

/// Waits for the editor's report. The edit is then in the review if it is wanted, and otherwise gone.
pub(crate) async fn settle_late_edit(
    files: &Files,
    reviews: &Reviews,
    late: LateEdit,
    operation: Operation<'_>,
) -> Result<(), Error> {
    let LateEdit { mut sent_edit, path, before, after, is_wanted } = late;
    let landed = operation.cancel.run_until_cancelled(sent_edit.outcome()).await.ok_or(Error::Cancelled)?;
    drop(sent_edit);
    match (landed, is_wanted) {
        (Ok(Landed::Yes(_)), true) => {
            let _changing = reviews.lock_changes().await;
            let texts = [&before, &after].map(|text| Rope::from_str(text));
            files.buffers.disk_reads.finished().await;
            files.buffers.update(&path, |buffer| buffer.baseline.agent_edited(&texts[0], &texts[1]));
            attribute_to_agent(files, reviews, &path, vec![Rewrite::in_editor(before, after)]).await;
            reviews.watch_files();
            reviews.store(operation.ledger).await.map_err(Error::Unrecorded)
        }
        (Ok(Landed::Yes(_)), false) => {
            let take_back = |text: &Rope| {
                let text = text.to_string();
                line_edits(&text, &merge_yielding(&after, &before, &text))
            };
            files.buffers.edit(&path, take_back).await.map(drop)
        }
        // It is known not to be in the buffer, so making it now does not make it twice.
        (Ok(Landed::Stale), true) => {
            let again = FileChange { path, base: Some(before), text: Some(after), ..FileChange::default() };
            change(files, reviews, &[again], Way::Apply, &[], operation)
                .await
                .map(drop)
                .map_err(|failure| failure.error)
        }
        (Err(error), true) => Err(error),
        (_, false) => Ok(()),
    }
}
