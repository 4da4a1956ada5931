//! Decides whether a file that the model has only glimpsed may be edited.
//!
//! Pillion does not have the text that the model saw, so it cannot merge the edit over what the user has typed since.
//! The edit could then match the user's new text in place of what the model means.

use std::path::Path;
use std::time::SystemTime;

use pillion_workspace::off_thread;

use super::notebooks::text_as_read;
use crate::thread::glimpses::Glimpse;

/// Whether the file cannot have changed since the glimpse, or else the edit from `old` to `new` changes only lines
/// that were shown.
pub(super) async fn allows(glimpse: &Glimpse, path: &Path, old: &str, new: &str) -> bool {
    if glimpse.has_shown_all_that_changes(&text_as_read(path, old), &text_as_read(path, new)) {
        return true;
    }
    let Some(seen_at) = glimpse.last_at else { return false };
    let path = path.to_owned();
    let saved = off_thread(move || bytes_if_saved_before(&path, seen_at)).await;
    saved.is_some_and(|bytes| bytes == old.as_bytes())
}

fn bytes_if_saved_before(path: &Path, time: SystemTime) -> Option<Vec<u8>> {
    let bytes = std::fs::read(path).ok()?;
    (path.metadata().ok()?.modified().ok()? <= time).then_some(bytes)
}
