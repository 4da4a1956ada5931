//! What a formatter does as the editor saves. In a save that Pillion has asked for, that is the agent's change.

use std::path::Path;
use std::time::Duration;

use pillion_text::{HunkKind, Rope, apply_all, line_edits, same_text, with_endings_of};

use super::attribution::{Rewrite, attribute_to_agent};
use crate::error::Error;
use crate::files::access::Files;
use crate::files::buffers::{Buffer, SaveReply, SyncState};
use crate::files::disk::DiskFile;
use crate::files::disk::writing::Content;
use crate::review::diff::Diff;
use crate::review::reviews::Reviews;

/// How long a save may take. It is long enough for a formatter that starts cold.
pub(crate) const SAVE_LIMIT: Duration = Duration::from_secs(20);

/// Whether a file has lost too much of what was saved to have only been formatted. A formatter that works in
/// the background empties the file for a moment as it writes it again.
fn is_half_written(on_disk: &str, saved: &str) -> bool {
    let solid = |text: &str| text.chars().filter(|c| !c.is_whitespace()).count();
    solid(on_disk) * 2 < solid(saved)
}

pub(crate) async fn attribute_formatting(
    files: &Files,
    reviews: &Reviews,
    path: &Path,
    old: String,
    new: String,
) -> Diff {
    let rewrite = Rewrite::in_editor(old, new);
    let diff = rewrite.diff(path);
    attribute_to_agent(files, reviews, path, vec![rewrite]).await;
    diff
}

/// Returns what a formatter has done, or `None` if the editor has no way to save.
pub(crate) async fn have_editor_save(
    files: &Files,
    reviews: &Reviews,
    path: &Path,
    may_format: bool,
) -> Option<Result<Vec<Diff>, Error>> {
    let (version, saves, before, old_disk) = files.buffers.with(path, |buffer| {
        (buffer.version, buffer.saves, buffer.text.to_string(), buffer.baseline.disk().to_string())
    })?;
    let answer = files.buffers.editor_of(path)?.save(path, version, may_format)?;
    let versions = match tokio::time::timeout(SAVE_LIMIT, answer).await {
        Ok(SaveReply::Saved(versions)) => versions,
        Ok(SaveReply::Failed(why)) => return Some(Err(Error::Client(why))),
        Err(_) => return Some(Err(Error::Unanswered)),
    };
    let as_saved = files.buffers.with(path, |buffer| {
        if buffer.saves > saves { buffer.last_saved.to_string() } else { buffer.text.to_string() }
    });
    let as_saved = as_saved.unwrap_or_else(|| before.clone());
    let mut changes = Vec::from_iter(match versions {
        Some((from, to)) => files.texts_at(path, from, to).await,
        None => Some((before.clone(), as_saved.clone())),
    });
    // A formatter may also run on the file once it is written.
    let disk = files.read_disk_text(path).await.ok().flatten();
    let is_rewritten = |disk: &&DiskFile| {
        disk.format.is_utf8()
            && !same_text(&disk.text, &as_saved)
            && !same_text(&disk.text, &old_disk)
            && !is_half_written(&disk.text, &as_saved)
    };
    changes.extend(disk.as_ref().filter(is_rewritten).map(|disk| (as_saved.clone(), disk.text.clone())));
    changes.retain(|(old, new)| old != new);
    let is_only_formatted = changes.first().is_some_and(|(old, _)| *old == before);
    if !may_format
        && is_only_formatted
        && undo_formatting(files, reviews, path, disk, &old_disk, &before).await
    {
        return Some(Ok(Vec::new()));
    }
    let mut formatted = Vec::new();
    for (old, new) in changes {
        formatted.push(attribute_formatting(files, reviews, path, old, new).await);
    }
    reviews.watch_files();
    Some(Ok(formatted))
}

/// A text that was taken back must be the old one, also where the editor cannot save without formatting.
/// Returns whether the file has that text again.
async fn undo_formatting(
    files: &Files,
    reviews: &Reviews,
    path: &Path,
    disk: Option<DiskFile>,
    old_disk: &str,
    text: &str,
) -> bool {
    let is_clean = |buffer: &mut Buffer| {
        let sync_state = buffer.sync_state(disk.as_ref().map(|disk| disk.text.as_str()));
        matches!(sync_state, SyncState::Same | SyncState::Behind)
    };
    let is_clean = files.buffers.with(path, is_clean).unwrap_or(true);
    let Some(disk) = disk.filter(|_| is_clean) else { return false };
    let Ok(bytes) = disk.format.encode(&with_endings_of(old_disk, text)) else { return false };
    let content = Content { bytes, mode: None };
    if !matches!(files.replace_on_disk(path, Some(disk.raw), Some(content)).await, Ok(true)) {
        return false;
    }
    let _ = tokio::time::timeout(SAVE_LIMIT, files.reload(path)).await;
    let mut review = reviews.get(path);
    review.catch_up(&files.buffers, path);
    review.rewind_to(&Rope::from_str(text));
    reviews.keep(review);
    true
}

/// A formatter has made a document's changes between two versions, in a save that the user or the editor
/// began. What it has done to the agent's lines stays the agent's. Returns that, which is yet to be stored.
pub(crate) async fn formatted(
    files: &Files,
    reviews: &Reviews,
    path: &Path,
    from: i32,
    to: i32,
) -> Option<Diff> {
    let (old, new) = files.texts_at(path, from, to).await?;
    let _changing = reviews.lock_changes().await;
    let mut review = reviews.get(path);
    review.catch_up(&files.buffers, path);
    review.rewind_to(&Rope::from_str(&old));
    let agents: Vec<_> =
        review.hunks.of_kind(HunkKind::Applied).iter().filter(|hunk| !hunk.conflicted).collect();
    let (ours, others): (Vec<_>, Vec<_>) = line_edits(&old, &new).into_iter().partition(|edit| {
        let below = &agents[agents.partition_point(|hunk| hunk.span.end < edit.span.start)..];
        below.iter().take(2).any(|hunk| hunk.span.collides(edit.span))
    });
    if ours.is_empty() {
        return None;
    }
    // The formatter's other changes are the user's, as if they had come first.
    Some(attribute_formatting(files, reviews, path, apply_all(&old, &others), new).await)
}
