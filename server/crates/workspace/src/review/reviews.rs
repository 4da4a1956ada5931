//! The reviews of all of one session's files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use pillion_text::{HunkId, HunkKind, Rope, same_text};

use super::file_review::FileReview;
use super::journal::Journal;
use super::ledger::{Ledger, Records};
use super::reviewed_file::{Fate, ReviewedFile};
use crate::error::LedgerError;
use crate::files::access::Files;
use crate::files::buffers::Buffers;
use crate::files::spelling::{are_alike, is_listed, listed_otherwise};
use crate::files::watcher::{Noticed, Watch};
use crate::git;

pub(crate) struct Reviews {
    buffers: Arc<Buffers>,
    is_enabled: AtomicBool,
    /// Whether the reviewed files are watched on disk, which is only of use in a session of editors.
    is_watched: bool,
    files: Mutex<BTreeMap<PathBuf, FileReview>>,
    /// Edits and decisions take turns, since each may wait on the editor.
    change_lock: tokio::sync::Mutex<()>,
    watch: Watch,
    pub journal: Journal,
}

impl Reviews {
    pub fn new(files: &Files, is_enabled: bool) -> Self {
        let buffers = files.buffers.clone();
        Self {
            watch: Watch::new(buffers.watcher.clone(), files.root.clone()),
            is_watched: buffers.has_editor(),
            buffers,
            is_enabled: is_enabled.into(),
            files: Mutex::default(),
            change_lock: tokio::sync::Mutex::default(),
            journal: Journal::default(),
        }
    }

    /// Whether somebody can decide on hunks. Without that, no review is kept.
    pub fn is_enabled(&self) -> bool {
        self.is_enabled.load(Ordering::Relaxed)
    }

    /// Keeps reviews until the returned guard is dropped, and then forgets them.
    pub fn enable_for_now(&self) -> impl Drop {
        struct Guard<'a>(&'a Reviews);
        impl Drop for Guard<'_> {
            fn drop(&mut self) {
                self.0.is_enabled.store(false, Ordering::Relaxed);
                self.0.files.lock().clear();
            }
        }
        self.is_enabled.store(true, Ordering::Relaxed);
        Guard(self)
    }

    /// Takes the change lock. Whoever changes a file or its hunks holds it throughout.
    pub async fn lock_changes(&self) -> tokio::sync::MutexGuard<'_, ()> {
        self.change_lock.lock().await
    }

    pub fn is_changing(&self) -> bool {
        self.change_lock.try_lock().is_err()
    }

    pub fn proposal_ids(&self, path: &Path) -> Vec<HunkId> {
        let files = self.files.lock();
        let proposals =
            files.get(path).into_iter().flat_map(|review| review.hunks.of_kind(HunkKind::Proposed));
        proposals.map(|hunk| hunk.id).collect()
    }

    /// The text of a file that only a proposal makes.
    pub fn proposed_new_file(&self, path: &Path) -> Option<Rope> {
        let files = self.files.lock();
        let review =
            files.get(path).filter(|review| review.swap_makes_file(HunkKind::Proposed) == Some(true))?;
        Some(Rope::from_str(&review.hunks.view()))
    }

    /// The files that only proposals make.
    pub fn proposed_new_paths(&self) -> Vec<PathBuf> {
        let files = self.files.lock();
        let new = files.values().filter(|review| review.swap_makes_file(HunkKind::Proposed) == Some(true));
        new.map(|review| review.path.clone()).collect()
    }

    /// The name that a proposed move gives a file, if the disk takes it for the present one.
    pub fn proposed_spelling(&self, path: &Path) -> Option<PathBuf> {
        self.files.lock().get(path)?.swap_makes_file(HunkKind::Proposed).filter(|makes_file| !makes_file)?;
        let is_same_file = |new: &PathBuf| {
            are_alike(new, path) && listed_otherwise(new).is_some_and(|listed| listed == path)
        };
        self.proposed_new_paths().into_iter().find(is_same_file)
    }

    pub fn next_noticed(&self) -> impl Future<Output = Option<Noticed>> + Send + use<> {
        // Folders may have come or gone.
        self.watch_files();
        self.watch.next_noticed()
    }

    /// Every file that has hunks, by path.
    pub fn pending(&self) -> Vec<ReviewedFile> {
        self.catch_up_all();
        let files = self.files.lock();
        files.values().filter(|review| review.is_pending()).map(|review| review.file.clone()).collect()
    }

    /// `None` if the file has no hunks.
    pub fn pending_file(&self, path: &Path) -> Option<ReviewedFile> {
        let mut files = self.files.lock();
        let review = files.get_mut(path)?;
        self.catch_up(review);
        review.is_pending().then(|| review.file.clone())
    }

    fn catch_up_all(&self) {
        self.files.lock().values_mut().for_each(|review| self.catch_up(review));
    }

    fn catch_up(&self, review: &mut FileReview) {
        if self.buffers.is_open(&review.path) {
            review.catch_up(&self.buffers, &review.path.clone());
        }
        self.record_returns(review);
    }

    /// An undo that brings the agent's text back is a step, or a rewind would take it for the user's work.
    fn record_returns(&self, review: &mut FileReview) {
        let steps = review.removed_hunks.take_steps(&review.file.path, self.journal.turn());
        if !steps.is_empty() {
            self.journal.add_steps(steps);
            self.journal.mark_for_storing([review.path.clone()]);
        }
    }

    /// The editor with this buffer is leaving. The agent's edits that are only in the buffer become proposals again.
    /// Returns whether there were any.
    pub fn lose_buffer(&self, path: &Path, disk: &Rope) -> bool {
        let mut files = self.files.lock();
        let Some(review) = files.get_mut(path) else { return false };
        self.catch_up(review);
        review.lose_buffer(disk)
    }

    /// Brings back a review that was stored. `refresh` then moves it to the file as it is now.
    pub fn restore(&self, file: ReviewedFile) {
        self.keep(FileReview { file, exists: true, ..FileReview::default() });
    }

    pub fn proposed_deletions(&self) -> Vec<PathBuf> {
        let is_deleted = |file: &ReviewedFile| {
            matches!(file.fate(HunkKind::Proposed), Some(Fate::Deleted { .. }))
                && file.hunks.of_kind(HunkKind::Proposed).iter().all(|hunk| !hunk.conflicted)
        };
        self.pending().into_iter().filter(is_deleted).map(|file| file.path).collect()
    }

    /// A copy of a file's review, which is empty if the file has none. `keep` puts it back.
    pub fn get(&self, path: &Path) -> FileReview {
        let empty = || FileReview {
            file: ReviewedFile { path: path.to_owned(), ..Default::default() },
            ..Default::default()
        };
        self.files.lock().get(path).cloned().unwrap_or_else(empty)
    }

    pub fn keep(&self, mut review: FileReview) {
        self.record_returns(&mut review);
        let is_spent = review.hunks.is_empty()
            && review.pristine.is_none()
            && review.as_in_lost_buffer().is_none()
            && review.removed_hunks.is_empty();
        let mut files = self.files.lock();
        if is_spent || !self.is_enabled() {
            files.remove(&review.path);
        } else {
            files.insert(review.path.clone(), review);
        }
    }

    /// The missing file that this one evidently is, since it has the very text that its hunks stood in.
    pub fn former_name(&self, path: &Path) -> Option<PathBuf> {
        let files = self.files.lock();
        let text = self.buffers.text(path)?;
        let is_it = |review: &&FileReview| {
            let is_missing =
                || FileReview { exists: is_listed(&review.path), ..(*review).clone() }.is_set_aside();
            review.hunks.text().len_lines().abs_diff(text.len_lines()) <= 1
                && same_text(&review.hunks.text().to_string(), &text.to_string())
                && self.buffers.text(&review.path).is_none_or(|open| open == *review.hunks.text())
                && is_missing()
        };
        let mut others = files.values().filter(|review| review.path != path && text.len_bytes() > 2);
        others.find(is_it).map(|review| review.path.clone())
    }

    pub fn is_empty(&self) -> bool {
        self.files.lock().is_empty()
    }

    pub fn contains(&self, path: &Path) -> bool {
        self.files.lock().contains_key(path)
    }

    /// The files that have hunks, including hunks that are set aside or may come back.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.files.lock().keys().cloned().collect()
    }

    /// Brings the watcher up to date, after files have come into the review or left it.
    pub fn watch_files(&self) {
        if self.is_watched {
            let files = self.files.lock().keys().cloned().collect();
            self.watch.follow(files, git::folder);
        }
    }

    /// Stores the journal's steps and the reviews that have changed. The caller holds the change lock.
    pub async fn store(&self, ledger: &dyn Ledger) -> Result<(), LedgerError> {
        self.catch_up_all();
        self.journal.store_steps(ledger).await?;
        let paths = self.journal.take_marked();
        let reviews = self.to_store(paths.iter());
        if reviews.is_empty() {
            return Ok(());
        }
        let stored = ledger.store(Records { reviews, ..Records::default() }).await;
        stored.inspect_err(|_| self.journal.mark_for_storing(paths))
    }

    /// A workspace that keeps no review leaves the stored one to the editor that made it.
    pub fn to_store<'a>(
        &self,
        paths: impl Iterator<Item = &'a PathBuf>,
    ) -> Vec<(PathBuf, Option<ReviewedFile>)> {
        if !self.is_enabled() {
            return Vec::new();
        }
        let as_stored = |path: &PathBuf| {
            let file = self.pending_file(path);
            // An editor may bring its unsaved text back at its next start.
            let lost = self.files.lock().get(path).and_then(FileReview::as_in_lost_buffer);
            let is_unsaved =
                self.buffers.with(path, |buffer| buffer.holds_unsaved_agent_edit()) == Some(true);
            lost.or(file.map(|file| ReviewedFile { is_unsaved: is_unsaved || file.is_unsaved, ..file }))
        };
        paths.map(|path| (path.clone(), as_stored(path))).collect()
    }
}
