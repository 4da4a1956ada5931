//! Writes files through an ACP client, and notices when it has loaded a command's changes.

use std::time::Duration;

use pillion_text::same_text;

use crate::blocking::off_thread;
use crate::error::Error;
use crate::files::access::Files;
use crate::files::client::Client;
use crate::files::disk::writing::Content;
use crate::review::draft::Draft;
use crate::review::load::load;
use crate::review::reviews::Reviews;

const CATCH_UP_LIMIT: Duration = Duration::from_secs(1);

pub(crate) enum Written {
    AsGiven,
    /// The client has saved this text instead.
    Formatted(String),
}

/// Without `may_format`, a file that the client saves in another form gets the very text on disk.
pub(crate) async fn write_to_client(
    files: &Files,
    client: &Client,
    draft: &Draft,
    text: &str,
    may_format: bool,
) -> Result<Written, Error> {
    let path = &draft.path;
    let served = draft.source.client.clone().unwrap_or_default();
    client.write(path, &served, text).await?;

    let encodings = files.buffers.encodings.clone();
    let owned = path.clone();
    let Ok(now) = off_thread(move || encodings.read_text_file(&owned)).await else {
        return Ok(Written::AsGiven);
    };
    let before = draft.source.disk.as_ref();
    let was_saved = now.as_ref().map(|now| &now.raw) != before.map(|before| &before.raw);
    let was_clean = before.zip(served.own_text).is_some_and(|(disk, own)| same_text(&disk.text, &own));
    client.note_disk_text(path, now.as_ref().map_or(text, |now| &now.text));
    if was_saved {
        files.buffers.known_writes.add(path, now.as_ref().map(|now| now.raw.clone()));
    }
    let needs_disk_write = match &now {
        Some(now) if now.text == text => false,
        Some(now) if may_format && was_saved => return Ok(Written::Formatted(now.text.clone())),
        Some(_) => !may_format && (was_saved || was_clean),
        // The disk says whether a file exists.
        None => true,
    };
    if needs_disk_write {
        let content = Content { bytes: draft.new_format().encode(text)?, mode: None };
        files.replace_on_disk(path, now.map(|now| now.raw), Some(content)).await?;
    }
    Ok(Written::AsGiven)
}

/// Notes which of the commands' changes an ACP client has loaded by now. Whatever the user types in those
/// files from here on is built on them, and is no conflict.
pub(crate) async fn catch_up_with_client(files: &Files, reviews: &Reviews) {
    let Some(client) = files.client() else { return };
    let changed = client.served_files_changed_by_commands();
    let read_again = async {
        for path in changed {
            let _ = load(files, reviews, &path).await;
        }
    };
    let _ = tokio::time::timeout(CATCH_UP_LIMIT, read_again).await;
}
