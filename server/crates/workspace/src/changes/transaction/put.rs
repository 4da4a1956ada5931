//! Carries one draft out: in the editor's buffer, through an ACP client, or on disk.

use std::path::PathBuf;
use std::time::Duration;

use parking_lot::Mutex;
use pillion_text::{merge, with_endings_of};

use super::unit::Unit;
use crate::blocking::off_thread;
use crate::changes::client::{Written, write_to_client};
use crate::changes::operation::Operation;
use crate::error::{Error, Failure};
use crate::files::access::Files;
use crate::files::buffers::{Baseline, Cursor, Landed, Sent};
use crate::files::disk::Raw;
use crate::files::disk::stand_in::{self, StandIn};
use crate::files::disk::writing::{self, Content};
use crate::files::platform::{self, LINK_MODE};
use crate::files::spelling::listed_otherwise;
use crate::files::unsaved::LateEdit;
use crate::review::diff::Diff;
use crate::review::draft::Draft;
use crate::review::file_review::FileReview;
use crate::review::reviews::Reviews;
use crate::review::step::{Cause, Step};

/// How long a cancel waits for an edit that is already on its way to the editor.
const CANCEL_GRACE: Duration = Duration::from_secs(1);

/// What a transaction lends out for carrying out one unit.
pub(super) struct Writer<'a> {
    pub files: &'a Files,
    pub reviews: &'a Reviews,
    pub operation: Operation<'a>,
    /// Whether the transaction is taking its changes back.
    pub is_undoing: bool,
    /// The files that an ACP client is not sent yet, since more edits of the same reply follow.
    pub edited_again: &'a [PathBuf],
    /// Where an edit is left that the editor has not reported in time.
    pub late: &'a Mutex<Option<LateEdit>>,
}

impl Writer<'_> {
    /// Returns false, with nothing lost, if a file changed first.
    pub(super) async fn put(&self, unit: &mut Unit, cause: Cause) -> Result<bool, Failure> {
        let Unit { draft, old_end, steps } = unit;
        let path = draft.path.clone();
        if draft.is_made() {
            let is_moving_here = |listed: &PathBuf| old_end.as_ref().is_some_and(|old| old.path == *listed);
            if let Some(listed) = listed_otherwise(&path).filter(|listed| !is_moving_here(listed)) {
                return Err(Error::OtherSpelling(listed).at(&path));
            }
            self.files.made_folders.note_missing(&path);
        }
        let outcome = match old_end.as_mut().filter(|old| old.is_renamed_to(draft)) {
            Some(old_end) => self.rename(draft, old_end).await,
            None => self.put_one(draft, cause).await,
        };
        if !matches!(outcome, Ok(true)) {
            self.files.made_folders.remove_above(&path);
        }
        if let Some(formatted) = draft.formatted.clone() {
            let written = draft.review.hunks.text().to_string();
            let diff = Diff { path: path.clone(), from: None, old: Some(written), new: Some(formatted) };
            steps.push(Step::new(self.reviews.journal.turn(), Cause::Edit, diff, None));
        }
        outcome.map_err(|error| error.at(&path))
    }

    async fn rename(&self, draft: &mut Draft, old_end: &mut Draft) -> Result<bool, Error> {
        let Some(disk) = old_end.source.disk.clone() else { return Ok(false) };
        if self.has_moved_on(old_end) || self.has_moved_on(draft) {
            return Ok(false);
        }
        let from = old_end.path.clone();
        let to = draft.path.clone();
        let text = old_end.as_on_disk(with_endings_of(&disk.text, &draft.review.hunks.text().to_string()));
        let bytes = if text == disk.text { disk.raw.bytes.to_vec() } else { disk.format.encode(&text)? };
        self.files.buffers.note_move(&from, &to);
        let moved = Raw { bytes: bytes.as_slice().into(), mode: disk.raw.mode };
        let is_moved = off_thread(move || writing::rename(&from, &disk.raw, &to, bytes)).await?;
        if is_moved {
            self.files.buffers.known_writes.add(&draft.path, Some(moved));
            self.files.buffers.follow_spelling(&draft.path, false);
            self.removed(old_end);
        }
        draft.review.cursor = None;
        Ok(is_moved)
    }

    /// Whether the file was opened, closed or typed in since it was loaded.
    fn has_moved_on(&self, draft: &Draft) -> bool {
        let cursor = self.files.buffers.with(&draft.path, |buffer| {
            let is_passed_over = draft.source.is_binary() && !buffer.baseline.has_changed(&buffer.text);
            (!buffer.counts_as_closed() && !is_passed_over).then_some(buffer.cursor)
        });
        cursor.flatten() != draft.source.buffer.map(|(cursor, _)| cursor)
    }

    async fn put_one(&self, draft: &mut Draft, cause: Cause) -> Result<bool, Error> {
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
        let is_replaced = self.files.replace_on_disk(&draft.path, expected, content).await?;
        if is_replaced && draft.is_removed() {
            self.removed(draft);
        }
        Ok(is_replaced)
    }

    async fn put_in_buffer(&self, draft: &mut Draft, cursor: Cursor, cause: Cause) -> Result<bool, Error> {
        let path = draft.path.clone();
        // Without its folder, the editor could not save a new file.
        if let Some(folder) = path.parent().filter(|_| draft.is_made()) {
            std::fs::create_dir_all(folder)?;
        }
        let Landed::Yes(cursor) = self.land(draft, cursor).await? else { return Ok(false) };
        let new_text = draft.review.hunks.text();
        self.files.buffers.disk_reads.finished().await;
        self.files.buffers.update(&path, |buffer| buffer.baseline.agent_edited(&draft.old_text, new_text));
        self.files.buffers.warn_other_editors(&path);
        draft.review.cursor = Some(cursor);
        if let Some(form) = draft.takes_form.filter(|_| draft.changes_form()) {
            platform::set_mode_at(&path, form.mode)?;
        }
        self.files.due_saves.add(path, !cause.takes_back());
        Ok(true)
    }

    async fn land(&self, draft: &Draft, cursor: Cursor) -> Result<Landed, Error> {
        let cancel = self.operation.cancel;
        let cancelled = || async {
            cancel.cancelled().await;
            tokio::time::sleep(CANCEL_GRACE).await;
        };
        let mut review_before = self.reviews.get(&draft.path);
        review_before.catch_up(&self.files.buffers, &draft.path);
        let sent = tokio::select! {
            sent = self.files.buffers.send(&draft.path, cursor, draft.batch.clone()) => sent?,
            () = cancelled() => return Err(Error::Cancelled),
        };
        let mut sent_edit = match sent {
            Sent::Pending(sent_edit) => sent_edit,
            Sent::Settled(landed) => return Ok(landed),
        };
        let error = tokio::select! {
            outcome = sent_edit.outcome_unless_silent() => match outcome {
                Some(outcome) => {
                    if sent_edit.was_misplaced() {
                        // The hunks have followed the edit and its repair as if they were typing.
                        self.reviews.keep(FileReview { cursor: None, ..review_before });
                    }
                    return outcome;
                }
                None => Error::Unreported,
            },
            () = cancelled() => Error::Cancelled,
        };
        if !self.is_undoing {
            let before = draft.old_text.to_string();
            let after = draft.review.hunks.text().to_string();
            *self.late.lock() =
                Some(LateEdit { sent_edit, path: draft.path.clone(), before, after, is_wanted: false });
        }
        Err(error)
    }

    /// Sends the new text to an ACP client. If no client takes it, this returns the text to write to disk.
    async fn write_through_client(&self, draft: &mut Draft, cause: Cause) -> Result<Option<String>, Error> {
        let text = draft.review.hunks.text().to_string();
        let needs_own_form = draft.is_made() && draft.review.form.is_some() || draft.changes_form();
        let is_plain_text = !needs_own_form && draft.new_format().is_utf8() && !stand_in::is_in(&text);
        let client = self.files.client_for(&draft.path, draft.source.disk.as_ref());
        let Some(client) = &client.filter(|_| is_plain_text) else { return Ok(Some(text)) };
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
        let written = write_to_client(self.files, client, draft, &text, !cause.takes_back());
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
        let buffers = &self.files.buffers;
        buffers.known_writes.add(&draft.path, None);
        self.files.client().iter().for_each(|client| client.forget_held(&draft.path));
        if draft.source.buffer.is_some() {
            buffers
                .update(&draft.path, |buffer| buffer.baseline = Baseline::left_over(draft.old_text.clone()));
        }
        self.files.made_folders.remove_above(&draft.path);
    }
}
