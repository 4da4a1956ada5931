//! Commands see only the disk, so this saves the buffers that differ from it.
//!
//! A save may run the user's formatter. So that it never sees half of a reply's edits, saves are made only
//! once those have all landed.

use std::path::Path;

use super::client::{Written, write_to_client};
use super::formatter::{SAVE_LIMIT, attribute_formatting, have_editor_save};
use crate::error::{Error, Failure, LedgerError};
use crate::files::access::Files;
use crate::review::diff::Diff;
use crate::review::ledger::Ledger;
use crate::review::load::load;
use crate::review::reviews::Reviews;

/// What came of saving.
#[derive(Default)]
pub struct Saved {
    /// What formatters have done.
    pub formatted: Vec<Diff>,
    /// Files whose held edits an ACP client has not taken.
    pub failures: Vec<Failure>,
    /// Why the formatters' changes could not be stored yet.
    pub unrecorded: Option<LedgerError>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SavedBy {
    Editor,
    /// Behind the editor's back, so that it takes the file for changed.
    Pillion,
}

/// Saves a buffer whatever it holds. Also returns what a formatter has done, which is yet to be stored.
pub(crate) async fn save(
    files: &Files,
    reviews: &Reviews,
    path: &Path,
) -> Result<(SavedBy, Vec<Diff>), Error> {
    let _changing = reviews.lock_changes().await;
    files.buffers.disk_reads.finished().await;
    match have_editor_save(files, reviews, path, true).await {
        Some(formatted) => Ok((SavedBy::Editor, formatted?)),
        None => files.write_buffer(path).await.map(|()| (SavedBy::Pillion, Vec::new())),
    }
}

/// Sends an ACP client the edits that were held back. A plugin is asked to save each buffer that Pillion
/// has changed, unless the user has typed something there that is unsaved.
pub(crate) async fn save_edits(files: &Files, reviews: &Reviews, ledger: &dyn Ledger) -> Saved {
    let _changing = reviews.lock_changes().await;
    let mut saved = Saved::default();
    for path in files.held_paths() {
        match send_held(files, reviews, &path).await {
            Ok(formatted) => saved.formatted.extend(formatted),
            Err(error) => saved.failures.push(error.at(&path)),
        }
    }
    let due = files.due_saves.take();
    for (path, may_format) in due {
        files.buffers.disk_reads.finished().await;
        let is_untyped = files.buffers.with(&path, |buffer| {
            buffer.baseline.holds_agent_edit && buffer.baseline.is_free_of_typing(&buffer.text)
        });
        let outcome = if is_untyped == Some(true) {
            have_editor_save(files, reviews, &path, may_format).await
        } else {
            None
        };
        match outcome {
            Some(Ok(formatted)) => saved.formatted.extend(formatted),
            Some(Err(error)) => tracing::debug!(path = %path.display(), %error, "an edit stays unsaved"),
            None => {}
        }
    }
    if !saved.formatted.is_empty() {
        saved.unrecorded = reviews.store(ledger).await.err();
    }
    saved
}

async fn send_held(files: &Files, reviews: &Reviews, path: &Path) -> Result<Option<Diff>, Error> {
    let Some(client) = &files.client() else { return Ok(None) };
    let loaded = load(files, reviews, path).await;
    client.forget_held(path);
    let draft = loaded?;
    let text = draft.old_real().ok_or(Error::Gone)?;
    let written = tokio::time::timeout(SAVE_LIMIT, write_to_client(files, client, &draft, &text, true)).await;
    let Written::Formatted(formatted) = written.map_err(|_| Error::Unanswered)?? else {
        return Ok(None);
    };
    Ok(Some(attribute_formatting(files, reviews, path, text, formatted).await))
}
