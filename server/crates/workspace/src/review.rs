//! The session's edits as hunks: proposing, applying, and the user's decisions.

use std::path::{Path, PathBuf};

use pillion_text::{Hunk, HunkId, HunkKind, Hunks, Rope, merge};

use crate::files::Effect;
use crate::{Buffers, Cursor, Error, Workspace};

/// What the agent wants a file to be. It is merged over whatever has changed since `base`.
#[derive(Clone, Debug, PartialEq)]
pub struct FileChange {
    pub path: PathBuf,
    /// `None` for a new file.
    pub base: Option<String>,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// Accept a proposed hunk, or revert an applied one. Passes over conflicted hunks.
    Swap,
    /// The same, replacing what the user typed in the hunk.
    SwapOverTyping,
    /// Reject a proposed hunk, or keep an applied one.
    Drop,
}

pub struct Decided {
    pub hunk: Hunk,
    /// From one.
    pub line: usize,
}

#[derive(Clone)]
pub struct ReviewedFile {
    pub path: PathBuf,
    pub hunks: Hunks,
    /// The agent made this file, or proposes to.
    pub is_new: bool,
}

#[derive(Clone, Default)]
pub(crate) struct FileReview {
    pub hunks: Hunks,
    is_new: bool,
    /// How far the hunks have followed the file's buffer, while it is open.
    pub cursor: Option<Cursor>,
}

impl FileReview {
    /// Follows the typing since the last look, if the file is open.
    pub fn catch_up(&mut self, buffers: &Buffers, path: &Path) {
        let open = buffers.open.lock();
        let Some(buffer) = open.get(path) else { return };
        match self.cursor.and_then(|cursor| buffer.edits_since(cursor)) {
            Some(edits) => edits.for_each(|edit| self.hunks.follow(edit)),
            None => self.anchor(buffer.settled()),
        }
        self.cursor = Some(buffer.cursor);
    }

    /// Moves the hunks to a text that came about in an unknown way.
    pub fn anchor(&mut self, text: &Rope) {
        let blank = |text: &Rope| ["", "\n", "\r\n"].iter().any(|blank| text == blank);
        // Editors open a missing file as one empty line, which is not the user's typing.
        let is_proposed = self.is_new && self.hunks.iter().any(|hunk| hunk.kind == HunkKind::Proposed);
        if is_proposed && self.hunks.text() != text && blank(self.hunks.text()) && blank(text) {
            self.hunks = Hunks::whole(text.clone(), &self.hunks.view());
        }
        self.hunks.follow_to(text);
        self.cursor = None;
    }

    fn merged(&self, change: &FileChange) -> Result<String, Error> {
        let view = self.hunks.view();
        let base = change.base.as_deref().unwrap_or(if view.trim().is_empty() { &view } else { "" });
        let merged = merge(base, &change.text, &view)?;
        // As when the model writes again what the user has just rejected.
        if merged == view && merged != change.text { Err(Error::NoEffect) } else { Ok(merged) }
    }
}

impl Workspace {
    /// Adds a change to the review and leaves the file alone.
    pub async fn propose(&self, change: &FileChange) -> Result<(), Error> {
        self.commit(&change.path, |review, exists| {
            let wanted = review.merged(change)?;
            review.hunks.propose(&wanted);
            if !exists {
                review.is_new = true;
                review.hunks.mark(HunkKind::Proposed);
            }
            Ok((Effect::None, ()))
        })
        .await
    }

    /// Makes a change in the buffer, through the client or on disk, whichever holds the file.
    pub async fn apply(&self, change: &FileChange) -> Result<(), Error> {
        self.commit(&change.path, |review, exists| {
            let wanted = review.merged(change)?;
            let batch = review.hunks.apply(&wanted);
            if !exists {
                review.is_new = true;
                review.hunks.mark(HunkKind::Applied);
            }
            Ok((if batch.is_empty() && exists { Effect::None } else { Effect::Write(batch) }, ()))
        })
        .await
    }

    /// Decides the chosen hunks of one kind in one file, and returns those that were still there.
    pub async fn decide(
        &self,
        path: &Path,
        kind: HunkKind,
        decision: Decision,
        chosen: impl Fn(HunkId) -> bool,
    ) -> Result<Vec<Decided>, Error> {
        let select = |hunks: &Hunks| -> (Vec<HunkId>, Vec<Decided>) {
            let eligible = |hunk: &&Hunk| {
                hunk.kind == kind && chosen(hunk.id) && !(hunk.conflicted && decision == Decision::Swap)
            };
            let decided = |hunk: &Hunk| Decided {
                hunk: hunk.clone(),
                line: hunks.text().byte_to_line(hunk.span.start) + 1,
            };
            hunks.iter().filter(eligible).map(|hunk| (hunk.id, decided(hunk))).unzip()
        };
        if decision == Decision::Drop {
            // Needs nothing of the file, so it works even if that can no longer be read.
            let _turn = self.turnstile.lock().await;
            let Some(mut review) = self.review.lock().get(path).cloned() else { return Ok(Vec::new()) };
            review.catch_up(&self.buffers, path);
            let (ids, decided) = select(&review.hunks);
            review.hunks.remove(&ids);
            self.keep_review(path, review);
            return Ok(decided);
        }
        self.commit(path, |review, exists| {
            let (ids, decided) = select(&review.hunks);
            if !exists && !review.is_new && !ids.is_empty() {
                return Err(Error::Gone);
            }
            let batch = review.hunks.swap(&ids);
            let undone = kind == HunkKind::Applied && review.is_new && review.hunks.text().len_bytes() == 0;
            let effect = match batch {
                batch if batch.is_empty() => Effect::None,
                batch if undone => Effect::Remove(batch),
                batch => Effect::Write(batch),
            };
            // Once the user has accepted a file, it is theirs.
            review.is_new &= kind == HunkKind::Applied || ids.is_empty();
            Ok((effect, decided))
        })
        .await
    }

    /// Every file that has hunks, by path.
    pub fn review(&self) -> Vec<ReviewedFile> {
        let mut files = self.review.lock();
        files.retain(|path, review| {
            review.catch_up(&self.buffers, path);
            !review.hunks.is_empty()
        });
        let reviewed = |(path, review): (&PathBuf, &FileReview)| ReviewedFile {
            path: path.clone(),
            hunks: review.hunks.clone(),
            is_new: review.is_new,
        };
        files.iter().map(reviewed).collect()
    }

    /// Moves the hunks of closed files to what is on disk now.
    pub async fn refresh(&self) {
        for file in self.review().into_iter().filter(|file| self.buffers.text(&file.path).is_none()) {
            if let Err(error) = self.commit(&file.path, |_, _| Ok((Effect::None, ()))).await {
                tracing::warn!(path = %file.path.display(), %error, "cannot refresh a reviewed file");
            }
        }
    }

    /// Brings back proposals that were stored. `refresh` then moves them to the file as it is now.
    pub fn restore(&self, change: &FileChange) {
        let mut hunks = Hunks::new(Rope::from_str(change.base.as_deref().unwrap_or_default()));
        hunks.propose(&change.text);
        hunks.mark(HunkKind::Proposed);
        self.keep_review(&change.path, FileReview { hunks, is_new: change.base.is_none(), cursor: None });
    }

    pub(crate) fn keep_review(&self, path: &Path, review: FileReview) {
        let mut files = self.review.lock();
        if review.hunks.is_empty() || !self.is_reviewed() {
            files.remove(path);
        } else {
            files.insert(path.to_owned(), review);
        }
    }
}
