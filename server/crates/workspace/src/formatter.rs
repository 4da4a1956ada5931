//! What a formatter does as the editor saves. In a save that Pillion has asked for, that is the agent's change.

use std::path::Path;
use std::time::Duration;

use pillion_text::{HunkKind, Rope, apply_all, line_edits, same_text, with_endings_of};

use crate::baseline::Standing;
use crate::buffers::Buffer;
use crate::credit::Rewrite;
use crate::disk::DiskFile;
use crate::disk::writing::Content;
use crate::saving::SAVE_LIMIT;
use crate::{Diff, Error, SaveReply, Workspace};

/// For a change that a plugin has named by its version to be reported too.
const REPORT_LIMIT: Duration = Duration::from_secs(2);

/// Whether a file has lost too much of what was saved to have only been formatted. A formatter that works in
/// the background empties the file for a moment as it writes it again.
fn is_half_written(on_disk: &str, saved: &str) -> bool {
    let solid = |text: &str| text.chars().filter(|c| !c.is_whitespace()).count();
    solid(on_disk) * 2 < solid(saved)
}

impl Workspace {
    pub(crate) async fn credit_formatter(&self, path: &Path, old: String, new: String) -> Diff {
        let rewrite = Rewrite::in_editor(old, new);
        let diff = rewrite.diff(path);
        self.credit(path, vec![rewrite]).await;
        diff
    }

    /// Returns what a formatter has done, or `None` if the editor has no way to save.
    pub(crate) async fn have_editor_save(
        &self,
        path: &Path,
        may_format: bool,
    ) -> Option<Result<Vec<Diff>, Error>> {
        let (version, saves, before, old_disk) = self.buffers.open.lock().get(path).map(|buffer| {
            (buffer.version, buffer.saves, buffer.text.to_string(), buffer.baseline.disk().to_string())
        })?;
        let answer = self.buffers.editor.as_ref()?.save(path, version, may_format)?;
        let versions = match tokio::time::timeout(SAVE_LIMIT, answer).await {
            Ok(SaveReply::Saved(versions)) => versions,
            Ok(SaveReply::Failed(why)) => return Some(Err(Error::Client(why))),
            Err(_) => return Some(Err(Error::Client("nothing".to_owned()))),
        };
        let as_saved = self.buffers.open.lock().get(path).map_or(before.clone(), |buffer| {
            if buffer.saves > saves { buffer.last_saved.to_string() } else { buffer.text.to_string() }
        });
        let mut changes = Vec::from_iter(match versions {
            Some((from, to)) => self.texts_at(path, from, to).await,
            None => Some((before.clone(), as_saved.clone())),
        });
        // A formatter may also run on the file once it is written.
        let disk = self.read_disk_text(path).await.ok().flatten();
        let is_rewritten = |disk: &&DiskFile| {
            disk.format.is_utf8()
                && !same_text(&disk.text, &as_saved)
                && !same_text(&disk.text, &old_disk)
                && !is_half_written(&disk.text, &as_saved)
        };
        changes.extend(disk.as_ref().filter(is_rewritten).map(|disk| (as_saved.clone(), disk.text.clone())));
        changes.retain(|(old, new)| old != new);
        let is_only_formatted = changes.first().is_some_and(|(old, _)| *old == before);
        if !may_format && is_only_formatted && self.undo_formatting(path, disk, &old_disk, &before).await {
            return Some(Ok(Vec::new()));
        }
        let mut formatted = Vec::new();
        for (old, new) in changes {
            formatted.push(self.credit_formatter(path, old, new).await);
        }
        self.watch_reviewed_files();
        Some(Ok(formatted))
    }

    /// A text that was taken back must be the old one, also where the editor cannot save without formatting.
    /// Returns whether the file has that text again.
    async fn undo_formatting(&self, path: &Path, disk: Option<DiskFile>, old_disk: &str, text: &str) -> bool {
        let is_clean = |buffer: &mut Buffer| {
            let standing = buffer.standing(disk.as_ref().map(|disk| disk.text.as_str()));
            matches!(standing, Standing::Same | Standing::Behind)
        };
        let is_clean = self.buffers.open.lock().get_mut(path).is_none_or(is_clean);
        let Some(disk) = disk.filter(|_| is_clean) else { return false };
        let Ok(bytes) = disk.format.encode(&with_endings_of(old_disk, text)) else { return false };
        let content = Content { bytes, mode: None };
        if !matches!(self.replace_on_disk(path, Some(disk.raw), Some(content)).await, Ok(true)) {
            return false;
        }
        let _ = tokio::time::timeout(SAVE_LIMIT, self.reload(path)).await;
        let mut review = self.review_of(path);
        review.catch_up(&self.buffers, path);
        review.rewind_to(&Rope::from_str(text));
        self.keep_review(review);
        true
    }

    /// A document's texts at two versions, if those are still kept.
    async fn texts_at(&self, path: &Path, from: i32, to: i32) -> Option<(String, String)> {
        let mut changed = self.buffers.watch();
        let reported = changed.wait_for(|()| self.buffers.version(path).is_none_or(|version| version >= to));
        let _ = tokio::time::timeout(REPORT_LIMIT, async { reported.await.is_ok() }).await;
        let open = self.buffers.open.lock();
        let buffer = open.get(path)?;
        Some((buffer.text_at(from)?.to_string(), buffer.text_at(to)?.to_string()))
    }

    /// A formatter has made a document's changes between two versions, in a save that the user or the editor
    /// began. What it has done to the agent's lines stays the agent's. Returns that, which is yet to be stored.
    pub async fn formatted(&self, path: &Path, from: i32, to: i32) -> Option<Diff> {
        let (old, new) = self.texts_at(path, from, to).await?;
        let _turn = self.turnstile.lock().await;
        let mut review = self.review_of(path);
        review.catch_up(&self.buffers, path);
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
        Some(self.credit_formatter(path, apply_all(&old, &others), new).await)
    }
}
