//! Brings the review up to what happened outside of it: a checkout, a commit, a rename.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pillion_text::{HunkKind, line_edits, with_endings_of};

use super::diff::Diff;
use super::file_review::FileReview;
use super::load::load;
use super::reviewed_file::ReviewedFile;
use super::reviews::Reviews;
use super::step::{Cause, Step};
use crate::blocking::off_thread;
use crate::files::access::Files;
use crate::files::disk::Raw;
use crate::files::platform;
use crate::git;

/// A file whose hunks are no longer the same ones.
#[derive(Debug)]
pub struct Refreshed {
    pub path: PathBuf,
    /// The file is gone, and its hunks are set aside.
    pub is_set_aside: bool,
}

/// Moves the hunks of these files, or of all, to the files as they are now.
pub(crate) async fn refresh(files: &Files, reviews: &Reviews, only: Option<&[PathBuf]>) -> Vec<Refreshed> {
    let mut refreshed = Vec::new();
    let paths = match only {
        Some(only) => only.iter().filter(|path| reviews.contains(path)).cloned().collect(),
        None => reviews.paths(),
    };
    for path in paths {
        let _changing = reviews.lock_changes().await;
        let shown = |review: &FileReview| {
            review
                .is_pending()
                .then(|| review.hunks.iter().map(|hunk| (hunk.id, hunk.conflicted)).collect::<Vec<_>>())
        };
        let before = shown(&reviews.get(&path));
        match load(files, reviews, &path).await {
            Ok(draft) => {
                let is_set_aside = draft.review.is_set_aside();
                refreshed
                    .extend((shown(&draft.review) != before).then_some(Refreshed { path, is_set_aside }));
                reviews.keep(draft.review);
            }
            Err(error) => {
                tracing::warn!(path = %path.display(), %error, "cannot refresh a reviewed file")
            }
        }
    }
    if !refreshed.is_empty() || only.is_none() {
        reviews.watch_files();
    }
    refreshed
}

/// Drops the applied hunks that have been committed to git, and returns their files.
pub(crate) async fn settle_committed(files: &Files, reviews: &Reviews) -> Vec<PathBuf> {
    let applied = reviews.pending().into_iter().filter(|file| file.has(HunkKind::Applied));
    let applied: Vec<_> = applied.map(|file| (file.path, file.applied_at)).collect();
    let encodings = files.buffers.encodings.clone();
    let committed = off_thread(move || {
        let mut by_work_tree = BTreeMap::<PathBuf, Vec<_>>::new();
        for (path, time) in applied {
            let Some(top) = git::work_tree(&path) else { continue };
            by_work_tree.entry(top.to_owned()).or_default().push((path, time));
        }
        let committed = by_work_tree.into_iter().flat_map(|(top, files)| git::committed_since(&top, files));
        let with_text = |(path, bytes): (PathBuf, Option<Vec<u8>>)| {
            let mode = platform::look_at(&path).map_or(0, |found| found.mode);
            let text = bytes.map(|bytes| encodings.decode(&path, Raw { bytes: bytes.into(), mode }).text);
            (path, text)
        };
        committed.map(with_text).collect::<Vec<_>>()
    });
    let committed = committed.await;
    let mut settled = Vec::new();
    if committed.is_empty() {
        return settled;
    }
    let _changing = reviews.lock_changes().await;
    for (path, committed) in committed {
        let mut review = reviews.get(&path);
        review.catch_up(&files.buffers, &path);
        if committed.is_some() != review.exists {
            continue;
        }
        let text = review.hunks.text().to_string();
        let uncommitted = line_edits(&text, &with_endings_of(&text, &committed.unwrap_or_default()));
        let dropped = review.file.hunks.remove(|hunk| {
            let differs = |span| hunk.span.collides(span) || hunk.span.is_empty() && hunk.span.touches(span);
            let below = &uncommitted[uncommitted.partition_point(|edit| edit.span.end < hunk.span.start)..];
            let mut touching = below.iter().take_while(|edit| edit.span.start <= hunk.span.end);
            hunk.kind == HunkKind::Applied && !touching.any(|edit| differs(edit.span))
        });
        if !dropped.is_empty() {
            reviews.keep(FileReview { pristine: None, last_intact: None, ..review });
            settled.push(path);
        }
    }
    reviews.watch_files();
    settled
}

/// The user has renamed a file: its hunks and its steps go along.
pub(crate) async fn renamed(files: &Files, reviews: &Reviews, from: &Path, to: &Path) {
    let _changing = reviews.lock_changes().await;
    let mut review = reviews.get(from);
    let other = reviews.get(to);
    if other.is_pending() {
        return;
    }
    review.catch_up(&files.buffers, from);
    let file = ReviewedFile { path: from.to_owned(), ..ReviewedFile::default() };
    reviews.keep(FileReview { file, ..FileReview::default() });
    review.file.path = to.to_owned();
    review.cursor = None;
    review.exists = true;
    reviews.keep(review);
    let Ok(draft) = load(files, reviews, to).await else { return };
    let path = to.to_owned();
    let from = Some(from.to_owned());
    let text = draft.old_view;
    reviews.journal.add_steps([Step::new(
        reviews.journal.turn(),
        Cause::Rename,
        Diff { path, from, old: text.clone(), new: text },
        None,
    )]);
    reviews.keep(draft.review);
}
