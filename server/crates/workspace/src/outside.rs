//! Brings the review up to what happened outside of it: a checkout, a commit, a rename.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pillion_text::{HunkKind, line_edits, same_text, with_endings_of};

use crate::disk::Raw;
use crate::review::FileReview;
use crate::{Cause, Diff, ReviewedFile, Step, Workspace, blocking, git};

/// A file whose hunks are no longer the same ones.
#[derive(Debug)]
pub struct Refreshed {
    pub path: PathBuf,
    /// The file is gone, and its hunks are set aside.
    pub is_set_aside: bool,
}

impl Workspace {
    /// Moves the hunks of these files, or of all, to the files as they are now.
    pub async fn refresh(&self, only: Option<&[PathBuf]>) -> Vec<Refreshed> {
        let mut refreshed = Vec::new();
        let paths = match only {
            Some(only) => only.iter().filter(|path| self.is_in_review(path)).cloned().collect(),
            None => self.reviewed_paths(),
        };
        for path in paths {
            let _turn = self.turnstile.lock().await;
            let shown = |review: &FileReview| {
                review
                    .is_pending()
                    .then(|| review.hunks.iter().map(|hunk| (hunk.id, hunk.conflicted)).collect::<Vec<_>>())
            };
            let before = shown(&self.review_of(&path));
            match self.load(&path).await {
                Ok(draft) => {
                    let is_set_aside = draft.review.is_set_aside();
                    refreshed
                        .extend((shown(&draft.review) != before).then_some(Refreshed { path, is_set_aside }));
                    self.keep_review(draft.review);
                }
                Err(error) => {
                    tracing::warn!(path = %path.display(), %error, "cannot refresh a reviewed file")
                }
            }
        }
        if !refreshed.is_empty() || only.is_none() {
            self.watch_reviewed_files();
        }
        refreshed
    }

    /// Drops the applied hunks that have been committed to git, and returns their files.
    pub async fn settle_committed(&self) -> Vec<PathBuf> {
        let applied = self.review().into_iter().filter(|file| file.has(HunkKind::Applied));
        let applied: Vec<_> = applied.map(|file| (file.path, file.applied_at)).collect();
        let encodings = self.buffers.encodings.clone();
        let committed = blocking(move || {
            let mut by_work_tree = BTreeMap::<PathBuf, Vec<_>>::new();
            for (path, time) in applied {
                let Some(top) = git::work_tree(&path) else { continue };
                by_work_tree.entry(top.to_owned()).or_default().push((path, time));
            }
            let files = by_work_tree.into_iter().flat_map(|(top, files)| git::committed_since(&top, files));
            let with_text = |(path, bytes): (PathBuf, Option<Vec<u8>>)| {
                let mode = crate::platform::look_at(&path).map_or(0, |found| found.mode);
                let text = bytes.map(|bytes| encodings.decode(&path, Raw { bytes: bytes.into(), mode }).text);
                (path, text)
            };
            files.map(with_text).collect::<Vec<_>>()
        });
        let (committed, mut settled) = (committed.await, Vec::new());
        if committed.is_empty() {
            return settled;
        }
        let _turn = self.turnstile.lock().await;
        for (path, committed) in committed {
            let mut review = self.review_of(&path);
            review.catch_up(&self.buffers, &path);
            if committed.is_some() != review.exists {
                continue;
            }
            let text = review.hunks.text().to_string();
            let uncommitted = line_edits(&text, &with_endings_of(&text, &committed.unwrap_or_default()));
            let dropped = review.file.hunks.remove(|hunk| {
                let differs =
                    |span| hunk.span.collides(span) || hunk.span.is_empty() && hunk.span.touches(span);
                let below =
                    &uncommitted[uncommitted.partition_point(|edit| edit.span.end < hunk.span.start)..];
                let mut touching = below.iter().take_while(|edit| edit.span.start <= hunk.span.end);
                hunk.kind == HunkKind::Applied && !touching.any(|edit| differs(edit.span))
            });
            if !dropped.is_empty() {
                self.keep_review(FileReview { pristine: None, last_intact: None, ..review });
                settled.push(path);
            }
        }
        self.watch_reviewed_files();
        settled
    }

    /// The user has renamed a file: its hunks and its steps go along.
    pub async fn renamed(&self, from: &Path, to: &Path) {
        let _turn = self.turnstile.lock().await;
        let (mut review, other) = (self.review_of(from), self.review_of(to));
        if other.is_pending() {
            return;
        }
        review.catch_up(&self.buffers, from);
        let file = ReviewedFile { path: from.to_owned(), ..ReviewedFile::default() };
        self.keep_review(FileReview { file, ..FileReview::default() });
        (review.file.path, review.cursor, review.exists) = (to.to_owned(), None, true);
        self.keep_review(review);
        let Ok(draft) = self.load(to).await else { return };
        let (path, from, text) = (to.to_owned(), Some(from.to_owned()), draft.old_view);
        self.add_steps([Step::new(
            self.turn(),
            Cause::Rename,
            Diff { path, from, old: text.clone(), new: text },
            None,
        )]);
        self.keep_review(draft.review);
    }

    /// The missing file that this one evidently is, since it has the very text that its hunks stood in.
    pub fn former_name(&self, path: &Path) -> Option<PathBuf> {
        let (files, text) = (self.review.lock(), self.buffers.text(path)?);
        let is_it = |review: &&FileReview| {
            let is_missing =
                || FileReview { exists: review.path.exists(), ..(*review).clone() }.is_set_aside();
            review.hunks.text().len_lines().abs_diff(text.len_lines()) <= 1
                && same_text(&review.hunks.text().to_string(), &text.to_string())
                && self.buffers.text(&review.path).is_none_or(|open| open == *review.hunks.text())
                && is_missing()
        };
        let mut others = files.values().filter(|review| review.path != path && text.len_bytes() > 2);
        others.find(is_it).map(|review| review.path.clone())
    }

    /// Whether `reviewed_paths` has any.
    pub fn has_review(&self) -> bool {
        !self.review.lock().is_empty()
    }

    /// Whether a file is among `reviewed_paths`.
    pub fn is_in_review(&self, path: &Path) -> bool {
        self.review.lock().contains_key(path)
    }

    /// Those with hunks that are set aside, or may come back, too.
    pub fn reviewed_paths(&self) -> Vec<PathBuf> {
        self.review.lock().keys().cloned().collect()
    }
}
