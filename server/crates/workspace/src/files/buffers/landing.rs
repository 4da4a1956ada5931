//! Sends an edit to the editor and waits to learn what became of it.
//!
//! The editor's answer is not proof: Neovim skips a stale edit and says that it applied it, and Emacs
//! applies one to text that it has yet to report. An edit has landed when the editor's own changes have
//! produced the expected text.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use pillion_text::{Edit, Rope, refined};
use tokio::time::{Instant, sleep_until};

use super::arrival::Landing;
use super::buffer::{Buffer, Cursor, Landed, LandingOutcome};
use super::documents::Buffers;
use super::editor::EditorReply;
use super::misplaced::Repair;
use crate::error::Error;

/// How long an editor may take to report an edit, once it has answered and has begun to report.
const REPORT_LIMIT: Duration = Duration::from_secs(3);
/// How long an editor that has said "applied" may report nothing at all. Emacs is silent while its user types.
const SILENCE_LIMIT: Duration = Duration::from_secs(120);
/// How long a caller waits for a silent editor. Its report is still taken up after that.
const WAIT_LIMIT: Duration = Duration::from_secs(15);
/// How long an edit is merged and sent again while the user types.
pub(crate) const RETRY_LIMIT: Duration = Duration::from_secs(60);

/// An edit that has been sent. Dropping it stops looking for the edit in the editor's changes.
pub(crate) struct SentEdit {
    buffers: Arc<Buffers>,
    path: PathBuf,
    cursor: Cursor,
    reply: BoxFuture<'static, EditorReply>,
    /// When a caller stops waiting for the answer of an editor that has not sent the prompt, and may be suspended.
    answer_by: Option<Instant>,
    /// The editor's answer, and when it came.
    answer: Option<(EditorReply, Instant)>,
    /// When the editor first reported any change.
    first_report: Option<Instant>,
    /// The edit went to the wrong place, and this takes it out again.
    repair: Option<Repair>,
}

pub(crate) enum Sent {
    Pending(Box<SentEdit>),
    /// There was nothing to send, or the document is not the one that the batch was made for.
    Settled(Landed),
}

impl SentEdit {
    /// `None` once the document was closed or the landing has ended.
    fn with<T>(&self, look: impl FnOnce(&mut Buffer) -> T) -> Option<T> {
        let mut open = self.buffers.open.lock();
        open.get_mut(&self.path)?.iter_mut().find(|buffer| buffer.cursor == self.cursor).map(look)
    }

    /// When the editor's time to report is up. It has no limit for its answer, since it may be asking its user.
    fn deadline(&self) -> Option<Instant> {
        let (answer, answered_at) = self.answer.as_ref()?;
        Some(match (answer, self.first_report) {
            (EditorReply::Applied, None) => *answered_at + SILENCE_LIMIT,
            (_, first_report) => first_report.unwrap_or(*answered_at).max(*answered_at) + REPORT_LIMIT,
        })
    }

    /// Waits for the outcome. The future may be dropped, and this called again.
    pub async fn outcome(&mut self) -> Result<Landed, Error> {
        let mut changed = self.buffers.watch();
        while self.repair.is_none() {
            if self.first_report.is_none() && self.with(|buffer| buffer.has_reported()) == Some(true) {
                self.first_report = Some(Instant::now());
            }
            let deadline = self.deadline();
            let has_expired = deadline.is_some_and(|deadline| Instant::now() >= deadline);
            let answer = self.answer.as_ref().map(|(answer, _)| answer);
            match self.with(|buffer| buffer.landing_outcome(answer, has_expired)) {
                None => return Ok(Landed::Stale),
                Some(Some(LandingOutcome::Ended(outcome))) => return outcome,
                Some(Some(LandingOutcome::Misplaced(repair))) => self.repair = Some(repair),
                Some(None) => tokio::select! {
                    answer = &mut self.reply, if self.answer.is_none() => {
                        self.answer = Some((answer, Instant::now()));
                    }
                    _ = changed.changed() => {}
                    () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => {}
                },
            }
        }
        self.take_out_misplaced().await.map(|()| Landed::Stale)
    }

    /// The outcome, or `None` if the editor has said "applied" and then nothing for a long time, or is stuck.
    pub async fn outcome_unless_silent(&mut self) -> Option<Result<Landed, Error>> {
        loop {
            let look_again =
                self.answer.as_ref().map_or_else(Instant::now, |(_, answered_at)| *answered_at) + WAIT_LIMIT;
            let answer_by = self.answer_by.filter(|_| self.answer.is_none());
            let look_again = answer_by.unwrap_or(look_again);
            let is_silent = (self.answer.is_some() || answer_by.is_some()) && self.first_report.is_none();
            if is_silent && Instant::now() >= look_again {
                return None;
            } else if self.first_report.is_some() {
                return Some(self.outcome().await);
            }
            if let Ok(outcome) = tokio::time::timeout_at(look_again, self.outcome()).await {
                return Some(outcome);
            }
        }
    }

    pub fn was_misplaced(&self) -> bool {
        self.repair.is_some()
    }

    async fn take_out_misplaced(&mut self) -> Result<(), Error> {
        let Some(repair) = &self.repair else { return Ok(()) };
        Box::pin(self.buffers.edit(&self.path, |text| repair.batch_for(text))).await?;
        if let Some((editor, line)) = self.buffers.editor_of(&self.path).zip(repair.doubtful_line) {
            let name = self.path.file_name().unwrap_or_default().display();
            editor.warn(&format!("Check {name}:{line}: an edit replaced some of your typing there."));
        }
        Ok(())
    }
}

impl Drop for SentEdit {
    fn drop(&mut self) {
        self.with(Buffer::end_landing);
        self.buffers.changed.send_replace(());
    }
}

/// An edit that the editor has taken is looked for even once nobody waits for it, since it may have gone to
/// the wrong place and have to be taken out.
struct Followed(Option<Box<SentEdit>>);

impl Followed {
    async fn outcome(mut self) -> Result<Landed, Error> {
        let sent_edit = self.0.as_mut().expect("only a drop takes it");
        let outcome = match sent_edit.answer_by {
            Some(_) => sent_edit.outcome_unless_silent().await.ok_or(Error::EditorBehind)?,
            None => sent_edit.outcome().await,
        };
        self.0 = None;
        outcome
    }
}

impl Drop for Followed {
    fn drop(&mut self) {
        if let Some(mut sent_edit) =
            self.0.take().filter(|sent_edit| sent_edit.answer.is_some() || sent_edit.answer_by.is_some())
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn(async move { drop(sent_edit.outcome().await) });
        }
    }
}

impl Buffers {
    /// Changes an open document. `plan` gives the batch for its current text, and is asked again
    /// whenever typing gets there first. Returns false if the document is not open.
    pub async fn edit(
        self: &Arc<Self>,
        path: &Path,
        mut plan: impl FnMut(&Rope) -> Vec<Edit>,
    ) -> Result<bool, Error> {
        let started = Instant::now();
        while started.elapsed() < RETRY_LIMIT {
            let Some((text, cursor)) = self.with(path, |open| (open.settled().clone(), open.cursor)) else {
                return Ok(false);
            };
            if let Landed::Yes(_) = self.land(path, cursor, plan(&text)).await? {
                return Ok(true);
            }
        }
        Err(Error::KeptChanging)
    }

    /// One attempt to apply a batch that was made for the text at `cursor`.
    pub(crate) async fn land(
        self: &Arc<Self>,
        path: &Path,
        cursor: Cursor,
        batch: Vec<Edit>,
    ) -> Result<Landed, Error> {
        match self.send(path, cursor, batch).await? {
            Sent::Pending(sent_edit) => Followed(Some(sent_edit)).outcome().await,
            Sent::Settled(landed) => Ok(landed),
        }
    }

    /// Sends a batch that was made for the text at `cursor`, once no other is on its way to that document.
    pub(crate) async fn send(
        self: &Arc<Self>,
        path: &Path,
        cursor: Cursor,
        batch: Vec<Edit>,
    ) -> Result<Sent, Error> {
        let mut changed = self.watch();
        let deadline = Instant::now() + WAIT_LIMIT;
        loop {
            if let Some(sent) = self.send_if_free(path, cursor, &batch)? {
                return Ok(sent);
            }
            let _ = tokio::time::timeout_at(deadline, changed.changed())
                .await
                .map_err(|_| Error::EditorBehind)?;
        }
    }

    fn send_if_free(
        self: &Arc<Self>,
        path: &Path,
        cursor: Cursor,
        batch: &[Edit],
    ) -> Result<Option<Sent>, Error> {
        let mut open = self.open.lock();
        let current = open
            .get_mut(path)
            .and_then(|buffers| self.pick(buffers))
            .filter(|buffer| buffer.cursor == cursor);
        let editor = current.as_ref().and_then(|buffer| self.editor(buffer.owner));
        let (Some(editor), Some(buffer)) = (editor, current) else {
            return Ok(Some(Sent::Settled(Landed::Stale)));
        };
        if !buffer.trusted {
            return Err(Error::Untrusted);
        } else if buffer.landing.is_some() {
            return Ok(None);
        }
        // The smallest edits disturb the user's cursor and marks the least.
        let smallest: Vec<_> = batch.iter().flat_map(|edit| refined(edit, &buffer.text)).collect();
        if smallest.is_empty() {
            return Ok(Some(Sent::Settled(Landed::Yes(cursor))));
        }
        if !buffer.takes_edits {
            return Err(Error::Unsaved);
        }
        let reply = editor.apply(path, buffer.version, &buffer.text, &smallest);
        let answer_by = (buffer.owner != self.client()).then(|| Instant::now() + WAIT_LIMIT);
        buffer.landing = Some(Landing::new(&buffer.text, buffer.version, batch.to_vec(), smallest));
        Ok(Some(Sent::Pending(Box::new(SentEdit {
            buffers: self.clone(),
            path: path.to_owned(),
            cursor,
            reply,
            answer_by,
            answer: None,
            first_report: None,
            repair: None,
        }))))
    }
}
