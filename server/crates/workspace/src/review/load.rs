//! Loads a file as it is now, from wherever its text lives.

use std::path::Path;

use pillion_text::Rope;

use super::draft::Draft;
use super::reviews::Reviews;
use crate::error::Error;
use crate::files::access::Files;
use crate::files::buffers::SyncState;
use crate::files::source::look_at_disk;

/// The file as it is now, with a copy of its review anchored in that text.
pub(crate) async fn load(files: &Files, reviews: &Reviews, path: &Path) -> Result<Draft, Error> {
    let root = files.root.clone();
    let encodings = files.buffers.encodings.clone();
    let owned = path.to_owned();
    let (mut source, disk) =
        files.buffers.disk_reads.read_after(move || look_at_disk(&root, &encodings, &owned)).await;
    if let Err(gone @ Error::WorkspaceGone(_)) = disk {
        return Err(gone);
    }
    files.buffers.follow_spelling(path, source.listed_as.is_some());
    let is_missing = matches!(disk, Ok(None));
    let is_text = disk.as_ref().is_ok_and(|disk| disk.iter().all(|disk| disk.lack_of_text().is_none()));
    if let (Ok(disk), true) = (&disk, is_text) {
        files.buffers.compare_with_disk(path, disk.as_ref().map(|disk| disk.text.as_str()));
    }
    let sync_state = files.buffers.with(path, |buffer| {
        source.is_untrusted = !buffer.trusted;
        let sync_state = match &disk {
            Ok(disk) if is_text => Some(buffer.sync_state(disk.as_ref().map(|disk| disk.text.as_str()))),
            Ok(_) if !buffer.baseline.has_changed(&buffer.text) => None,
            _ => Some(SyncState::Same),
        };
        sync_state.filter(|_| buffer.takes_edits || !buffer.counts_as_closed())
    });
    if let Some(sync_state) =
        sync_state.flatten().filter(|&sync_state| !(is_missing && sync_state == SyncState::Behind))
    {
        let mut review = reviews.get(path);
        review.exists = !is_missing || sync_state == SyncState::Unsaved;
        review.follow_buffer(&files.buffers, path);
        (source.buffer, source.buffer_text) = files
            .buffers
            .with(path, |buffer| ((buffer.cursor, sync_state), buffer.settled().clone()))
            .unzip();
        source.disk = disk.unwrap_or_default().filter(|_| is_text);
        return Ok(Draft::new(path, review, source));
    }
    source.disk = disk?;
    let mut text = source.disk.as_ref().map(|disk| disk.text.clone());
    // A client would serve the file that has the other spelling.
    if let Some(client) = files.client_for(path, source.disk.as_ref()).filter(|_| source.listed_as.is_none())
    {
        let (served_text, served) = client.read(path, text.as_deref()).await?;
        text = served_text;
        source.client = Some(served);
    }
    let mut review = reviews.get(path);
    review.exists = text.is_some();
    review.anchor(&Rope::from_str(&text.unwrap_or_default()));
    review.removed_hunks.clear();
    Ok(Draft::new(path, review, source))
}
