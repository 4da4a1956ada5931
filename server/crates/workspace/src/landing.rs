//! Sends an edit to the editor and finds out what became of it.
//!
//! The editor's answer is not proof: Neovim skips a stale edit and says that it applied it. An edit
//! has landed when the editor's own changes have produced the expected text.

use std::path::Path;
use std::time::Duration;

use futures_util::future::BoxFuture;
use pillion_text::{Edit, Rope, Span, distance, fine_edits, same_text};
use tokio::time::{Instant, sleep_until};

use crate::buffers::Buffer;
use crate::{Buffers, Cursor, Error};

/// How long after its answer an editor may take to report the change.
const REPORT_LIMIT: Duration = Duration::from_secs(3);
/// How long an edit is merged and sent again while the user types.
pub(crate) const RETRY_LIMIT: Duration = Duration::from_secs(60);

pub trait Editor: Send + Sync {
    /// Asks for a batch to be applied to `text`, which is the document at `version`.
    fn apply(
        &self,
        path: &Path,
        version: i32,
        text: &Rope,
        batch: &[Edit],
    ) -> BoxFuture<'static, EditorReply>;

    /// Asks the editor to save a document, unless it has moved past `version`. `None` if it has no way to.
    fn save(&self, path: &Path, version: i32) -> Option<BoxFuture<'static, Result<(), String>>>;
}

pub enum EditorReply {
    Applied,
    /// From an editor that says "applied" of a stale edit too.
    AppliedUnlessStale,
    Refused(String),
}

pub(crate) enum Landed {
    /// The cursor just after the batch.
    Yes(Cursor),
    /// Nothing was changed, because the document had moved on or was closed.
    Stale,
}

/// An edit on its way. Meanwhile the editor's changes are held back from the journal, so that ours
/// can be entered as the exact batch that we sent, however the editor describes it.
pub(crate) struct Landing {
    pub before: Rope,
    version: i32,
    batch: Vec<Edit>,
    expected: Rope,
    /// How far the length can be from `expected` through line endings alone.
    slack: usize,
    arrived: bool,
    /// Changes since `before`, or once the batch has arrived, since `expected`.
    held: Vec<Edit>,
}

impl Landing {
    fn new(buffer: &Buffer, batch: Vec<Edit>) -> Self {
        let (before, mut expected) = (buffer.text.clone(), buffer.text.clone());
        batch.iter().rev().for_each(|edit| edit.apply(&mut expected));
        let slack = 2 + batch.iter().map(|edit| edit.text.matches('\n').count()).sum::<usize>();
        Self { before, version: buffer.version, batch, expected, slack, arrived: false, held: Vec::new() }
    }

    pub fn saw(&mut self, edit: Edit, text: &Rope) {
        self.held.push(edit);
        // An editor may have its own way with line endings and the final newline.
        let near = !self.arrived && text.len_bytes().abs_diff(self.expected.len_bytes()) <= self.slack;
        if near && same_text(&text.to_string(), &self.expected.to_string()) {
            self.arrive(text);
        }
    }

    fn arrive(&mut self, text: &Rope) {
        self.arrived = true;
        self.held = fine_edits(&self.expected.to_string(), &text.to_string()).into_iter().rev().collect();
    }

    /// Whether a change that cannot be part of ours came first.
    fn was_overtaken(&self) -> bool {
        let near =
            |ours: &Edit| Span::new(ours.span.start.saturating_sub(1), ours.span.end).to_lines(&self.before);
        let Some(first) = self.held.first() else { return false };
        let beside: Vec<&Edit> = self.batch.iter().filter(|ours| near(ours).touches(first.span)).collect();
        // However the editor cuts our edit up, it inserts nothing but what those lines will hold.
        let could_be_ours = |typed: char| {
            let holds = |ours: &&Edit| {
                ours.text.contains(typed)
                    || self.before.byte_slice(near(ours).range()).chars().any(|old| old == typed)
            };
            matches!(typed, '\r' | '\n') || beside.iter().any(holds)
        };
        beside.is_empty() || first.text.chars().next().is_some_and(|typed| !could_be_ours(typed))
    }

    /// For editors that adjust an edit or merge it with typing: did most of it arrive?
    fn judge_by_content(&mut self, text: &Rope) {
        let current = text.to_string();
        if distance(&self.expected.to_string(), &current) < distance(&self.before.to_string(), &current) {
            self.arrive(text);
        }
    }
}

impl Buffer {
    /// `None` while it is too early to tell. `expired` is whether the editor's time to report is up.
    fn landing_outcome(
        &mut self,
        answer: Option<&EditorReply>,
        expired: bool,
    ) -> Option<Result<Landed, Error>> {
        let landing = self.landing.as_mut()?;
        let moved = self.version != landing.version || !landing.held.is_empty();
        let over = match answer {
            _ if landing.arrived => true,
            Some(EditorReply::Refused(_)) if moved => true,
            Some(EditorReply::Refused(reason)) if expired => {
                return Some(Err(Error::Refused(reason.clone())));
            }
            _ if expired && !moved => {
                return Some(Err(Error::Refused("the buffer did not change".to_owned())));
            }
            _ if expired => {
                landing.judge_by_content(&self.text);
                true
            }
            Some(EditorReply::AppliedUnlessStale) => landing.was_overtaken(),
            _ => false,
        };
        over.then(|| Ok(self.end_landing()))
    }

    fn end_landing(&mut self) -> Landed {
        let Some(Landing { batch, arrived, held, .. }) = self.landing.take() else { return Landed::Stale };
        if arrived {
            batch.into_iter().rev().for_each(|edit| self.record(edit));
        }
        let cursor = self.cursor;
        held.into_iter().for_each(|edit| self.record(edit));
        if arrived { Landed::Yes(cursor) } else { Landed::Stale }
    }
}

/// Ends the landing even if its future is dropped.
struct InFlight<'a> {
    buffers: &'a Buffers,
    path: &'a Path,
    cursor: Cursor,
}

impl InFlight<'_> {
    /// `None` once the document was closed or the landing has ended.
    fn with<T>(&self, look: impl FnOnce(&mut Buffer) -> T) -> Option<T> {
        let mut open = self.buffers.open.lock();
        open.get_mut(self.path).filter(|buffer| buffer.cursor == self.cursor).map(look)
    }
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.with(Buffer::end_landing);
        self.buffers.changed.send_replace(());
    }
}

impl Buffers {
    /// Changes an open document. `plan` gives the batch for its current text, and is asked again
    /// whenever typing gets there first. Returns false if the document is not open.
    pub async fn edit(&self, path: &Path, mut plan: impl FnMut(&Rope) -> Vec<Edit>) -> Result<bool, Error> {
        let started = Instant::now();
        while started.elapsed() < RETRY_LIMIT {
            let Some((text, cursor)) =
                self.open.lock().get(path).map(|open| (open.settled().clone(), open.cursor))
            else {
                return Ok(false);
            };
            if let Landed::Yes(_) = self.land(path, cursor, plan(&text)).await? {
                return Ok(true);
            }
        }
        Err(Error::KeptChanging)
    }

    /// One attempt to apply a batch that was made for the text at `cursor`.
    pub(crate) async fn land(&self, path: &Path, cursor: Cursor, batch: Vec<Edit>) -> Result<Landed, Error> {
        let mut changed = self.watch();
        let mut reply = loop {
            {
                let mut open = self.open.lock();
                let current = open.get_mut(path).filter(|buffer| buffer.cursor == cursor);
                let (Some(editor), Some(buffer)) = (&self.editor, current) else { return Ok(Landed::Stale) };
                if !buffer.trusted {
                    return Err(Error::Untrusted);
                }
                if buffer.landing.is_none() {
                    // The smallest edits disturb the user's cursor and marks the least.
                    let smallest: Vec<_> = batch.iter().flat_map(|edit| edit.refined(&buffer.text)).collect();
                    if smallest.is_empty() {
                        return Ok(Landed::Yes(cursor));
                    }
                    let reply = editor.apply(path, buffer.version, &buffer.text, &smallest);
                    buffer.landing = Some(Landing::new(buffer, batch));
                    break reply;
                }
            }
            let _ = changed.changed().await;
        };

        let flight = InFlight { buffers: self, path, cursor };
        let (mut answer, mut deadline, mut expired) = (None, Instant::now(), false);
        loop {
            // No limit on the answer itself: an editor may be asking its user.
            tokio::select! {
                given = &mut reply, if answer.is_none() => {
                    (answer, deadline) = (Some(given), Instant::now() + REPORT_LIMIT);
                }
                _ = changed.changed() => {}
                () = sleep_until(deadline), if answer.is_some() => expired = true,
            }
            match flight.with(|buffer| buffer.landing_outcome(answer.as_ref(), expired)) {
                None => return Ok(Landed::Stale),
                Some(Some(outcome)) => return outcome,
                Some(None) => {}
            }
        }
    }
}
