//! Carries one draft out: in the editor's buffer, through an ACP client, or on disk.

use std::time::Duration;

use pillion_text::{merge, with_endings_of};

use super::{Transaction, Unit};
use crate::baseline::Baseline;
use crate::client::Written;
use crate::disk::stand_in::{self, StandIn};
use crate::disk::writing::{self, Content};
use crate::disk::{LINK_MODE, Raw};
use crate::draft::Draft;
use crate::landing::{Landed, Sent};
use crate::late::LateEdit;
use crate::review::FileReview;
use crate::{Cause, Cursor, Diff, Error, Failure, Step, blocking};

/// How long a cancel waits for an edit that is already on its way to the editor.
const CANCEL_GRACE: Duration = Duration::from_secs(1);

impl Transaction<'_> {
    /// Returns false, with nothing lost, if a file changed first.
    pub(super) async fn put(&mut self, unit: &mut Unit, cause: Cause) -> Result<bool, Failure> {
        let Unit { draft, old_end, steps } = unit;
        let path = draft.path.clone();
        if draft.is_made() {
            self.workspace.made_folders.note_missing(&path);
        }
        let outcome = match old_end.as_mut().filter(|old| old.is_renamed_to(draft)) {
            Some(old_end) => self.rename(draft, old_end).await,
            None => self.put_one(draft, cause).await,
        };
        if !matches!(outcome, Ok(true)) {
            self.workspace.made_folders.remove_above(&path);
        }
        if let Some(formatted) = draft.formatted.clone() {
            let written = draft.review.hunks.text().to_string();
            let diff = Diff { path: path.clone(), from: None, old: Some(written), new: Some(formatted) };
            steps.push(Step::new(self.workspace.turn(), Cause::Edit, diff, None));
        }
        outcome.map_err(|error| error.at(&path))
    }

    async fn rename(&self, draft: &mut Draft, old_end: &mut Draft) -> Result<bool, Error> {
        let Some(disk) = old_end.source.disk.clone() else { return Ok(false) };
        if self.has_moved_on(old_end) || self.has_moved_on(draft) {
            return Ok(false);
        }
        let (from, to) = (old_end.path.clone(), draft.path.clone());
        let text = old_end.as_on_disk(with_endings_of(&disk.text, &draft.review.hunks.text().to_string()));
        let bytes = if text == disk.text { disk.raw.bytes.to_vec() } else { disk.format.encode(&text)? };
        self.workspace.buffers.note_move(&from, &to);
        let moved = Raw { bytes: bytes.as_slice().into(), mode: disk.raw.mode };
        let is_moved = blocking(move || writing::rename(&from, &disk.raw, &to, bytes)).await?;
        if is_moved {
            self.workspace.buffers.known_writes.add(&draft.path, Some(moved));
            self.removed(old_end);
        }
        draft.review.cursor = None;
        Ok(is_moved)
    }

    /// Whether the file was opened, closed or typed in since it was loaded.
    fn has_moved_on(&self, draft: &Draft) -> bool {
        let open = self.workspace.buffers.open.lock();
        let buffer = open.get(&draft.path).filter(|buffer| {
            let is_passed_over = draft.source.is_binary() && !buffer.baseline.has_changed(&buffer.text);
            !buffer.counts_as_closed() && !is_passed_over
        });
        buffer.map(|buffer| buffer.cursor) != draft.source.buffer.map(|(cursor, _)| cursor)
    }

    async fn put_one(&mut self, draft: &mut Draft, cause: Cause) -> Result<bool, Error> {
        if !draft.is_written() && !draft.is_removed() {
            return Ok(true);
        }
        // A new file that was never saved has only its buffer to be taken out of.
        let is_on_disk_only = draft.is_removed() && draft.source.disk.is_some();
        if let Some((cursor, _)) = draft.source.buffer.filter(|_| draft.goes_to_buffer() && !is_on_disk_only)
        {
            return self.put_in_buffer(draft, cursor, cause).await;
        }
        if self.has_moved_on(draft) {
            return Ok(false);
        }
        draft.review.cursor = None;
        let content = match draft.is_removed() {
            true => None,
            false => match self.write_through_client(draft, cause).await? {
                Some(text) => Some(self.content(draft, &text, cause).await?),
                None => return Ok(true),
            },
        };
        let expected = draft.source.disk.as_ref().map(|disk| disk.raw.clone());
        let is_replaced = self.workspace.replace_on_disk(&draft.path, expected, content).await?;
        if is_replaced && draft.is_removed() {
            self.removed(draft);
        }
        Ok(is_replaced)
    }

    async fn put_in_buffer(
        &mut self,
        draft: &mut Draft,
        cursor: Cursor,
        cause: Cause,
    ) -> Result<bool, Error> {
        let (workspace, path) = (self.workspace, draft.path.clone());
        // Or the editor could not save a new file in a new folder.
        if let Some(folder) = path.parent().filter(|_| draft.is_made()) {
            std::fs::create_dir_all(folder)?;
        }
        let Landed::Yes(cursor) = self.land(draft, cursor).await? else { return Ok(false) };
        let new_text = draft.review.hunks.text();
        workspace.buffers.disk_reads.finished().await;
        workspace.buffers.update(&path, |buffer| buffer.baseline.agent_edited(&draft.old_text, new_text));
        draft.review.cursor = Some(cursor);
        if let Some(form) = draft.takes_form.filter(|_| draft.changes_form()) {
            std::fs::set_permissions(&path, crate::platform::permissions(form.mode))?;
        }
        workspace.due_saves.add(path, !cause.takes_back());
        Ok(true)
    }

    async fn land(&mut self, draft: &Draft, cursor: Cursor) -> Result<Landed, Error> {
        let cancel = self.operation.cancel;
        let cancelled = || async {
            cancel.cancelled().await;
            tokio::time::sleep(CANCEL_GRACE).await;
        };
        let mut review_before = self.workspace.review_of(&draft.path);
        review_before.catch_up(&self.workspace.buffers, &draft.path);
        let sent = tokio::select! {
            sent = self.workspace.buffers.send(&draft.path, cursor, draft.batch.clone()) => sent?,
            () = cancelled() => return Err(Error::Cancelled),
        };
        let mut flight = match sent {
            Sent::Flying(flight) => flight,
            Sent::Settled(landed) => return Ok(landed),
        };
        let error = tokio::select! {
            outcome = flight.outcome_unless_silent() => match outcome {
                Some(outcome) => {
                    if flight.was_misplaced() {
                        // The hunks have followed the edit and its repair as if they were typing.
                        self.workspace.keep_review(FileReview { cursor: None, ..review_before });
                    }
                    return outcome;
                }
                None => Error::Unreported,
            },
            () = cancelled() => Error::Cancelled,
        };
        if !self.is_undoing {
            let (before, after) = (draft.old_text.to_string(), draft.review.hunks.text().to_string());
            *self.late.get_mut() =
                Some(LateEdit { flight, path: draft.path.clone(), before, after, is_wanted: false });
        }
        Err(error)
    }

    /// Gives the text for the disk instead, unless an ACP client takes it.
    async fn write_through_client(&self, draft: &mut Draft, cause: Cause) -> Result<Option<String>, Error> {
        let text = draft.review.hunks.text().to_string();
        let needs_own_form = draft.is_made() && draft.review.form.is_some() || draft.changes_form();
        let is_plain_text = !needs_own_form && draft.new_format().is_utf8() && !stand_in::is_in(&text);
        let client = self.workspace.client_for(&draft.path, draft.source.disk.as_ref());
        let Some(client) = client.filter(|_| is_plain_text) else { return Ok(Some(text)) };
        if !client.takes_writes() {
            // A client that only reads may have shown unsaved typing, which must not reach the disk.
            let on_disk = draft.source.disk.as_ref().map_or("", |disk| &disk.text);
            let [old, new] = [draft.old_text.to_string(), text].map(|text| with_endings_of(on_disk, &text));
            return Ok(Some(merge(&old, &new, on_disk)?));
        }
        if self.edited_again.contains(&draft.path) && !self.is_undoing {
            client.hold(&draft.path, draft.source.client.as_ref(), text);
            return Ok(None);
        }
        let written = self.workspace.write_to_client(client, draft, &text, !cause.takes_back());
        let cancelled = async {
            self.operation.cancel.cancelled().await;
            tokio::time::sleep(CANCEL_GRACE).await;
        };
        tokio::select! {
            written = written => if let Written::Formatted(formatted) = written? {
                draft.formatted = Some(formatted);
            },
            // It has been sent, so it counts as made: a step too many does a rewind no harm.
            () = cancelled => {}
        }
        Ok(None)
    }

    /// The bytes and the mode that a text stands for.
    async fn content(&self, draft: &Draft, text: &str, cause: Cause) -> Result<Content, Error> {
        let form = if draft.is_made() { draft.review.form } else { draft.takes_form };
        let mode = form.map(|form| form.mode).filter(|mode| *mode != LINK_MODE);
        Ok(match stand_in::parse(text).filter(|_| cause.takes_back()) {
            Some(StandIn::Link { target }) => Content { bytes: target.into(), mode: Some(LINK_MODE) },
            Some(StandIn::Binary { hash }) => {
                let bytes = self.operation.ledger.content(hash).await.map_err(Error::Unrecorded)?;
                Content { bytes: bytes.ok_or(Error::Expired)?, mode }
            }
            None => Content { bytes: draft.new_format().encode(text)?, mode },
        })
    }

    /// An editor would close the buffer and move the user's cursor, so the buffer is left as it is.
    fn removed(&self, draft: &mut Draft) {
        draft.review.cursor = None;
        let buffers = &self.workspace.buffers;
        buffers.known_writes.add(&draft.path, None);
        self.workspace.client.iter().for_each(|client| client.forget_held(&draft.path));
        if draft.source.buffer.is_some() {
            buffers
                .update(&draft.path, |buffer| buffer.baseline = Baseline::left_over(draft.old_text.clone()));
        }
        self.workspace.made_folders.remove_above(&draft.path);
    }
}
