//! The agent's view of a file: its current text, with the proposals in place.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use pillion_text::{HunkId, Rope, Span};

use super::load::load;
use super::reviews::Reviews;
use crate::blocking::off_thread;
use crate::error::Error;
use crate::files::access::Files;
use crate::files::buffers::{Cursor, SyncState};
use crate::files::disk::DiskStamp;
use crate::files::source::Source;
use crate::files::spelling::as_planned;

/// A file as the agent sees it.
pub struct View {
    pub text: String,
    /// Something about the text that the model should know.
    pub remark: Option<&'static str>,
    /// The buffer and the disk have both changed.
    pub is_diverged: bool,
    pub stamp: Stamp,
}

/// Tells without reading a file that the agent's view of it is the same. It cannot see an ACP client's
/// unsaved text.
#[derive(Clone, Debug)]
pub struct Stamp {
    disk: DiskStamp,
    cursor: Option<Cursor>,
    proposals: Vec<HunkId>,
}

impl Stamp {
    pub fn still_holds(&self, now: &Self) -> bool {
        self.disk.still_holds(now.disk) && (self.cursor, &self.proposals) == (now.cursor, &now.proposals)
    }
}

/// `None` if the file does not exist, or will not once its proposals are accepted.
pub(crate) async fn read(files: &Files, reviews: &Reviews, path: &Path) -> Result<Option<View>, Error> {
    let draft = load(files, reviews, path).await?.into_readable();
    draft.source.require_text()?;
    let Source { buffer, is_untrusted, stamp, client, .. } = draft.source;
    let is_diverged =
        matches!(buffer, Some((_, SyncState::Diverged))) || client.is_some_and(|client| client.is_diverged);
    let remark = match () {
        () if is_untrusted => Some("This is the saved file; the editor's buffer may differ."),
        () if is_diverged => {
            Some("Conflict: this is the user's unsaved buffer, and the file also changed on disk.")
        }
        () => None,
    };
    let stamp = stamp_of(files, reviews, path, stamp.expect("a loaded file has one"));
    Ok(draft.old_view.map(|text| View { text, remark, is_diverged, stamp }))
}

/// The agent's view of a file, and the part of it that stands for these lines of the user's, which
/// count from one. Lines past the end are left out.
pub(crate) async fn read_lines(
    files: &Files,
    reviews: &Reviews,
    path: &Path,
    lines: RangeInclusive<usize>,
) -> Result<Option<(String, Span)>, Error> {
    let draft = load(files, reviews, path).await?;
    draft.source.require_text()?;
    let hunks = &draft.review.hunks;
    let text = &draft.old_text;
    let [start, end] = [lines.start().saturating_sub(1), *lines.end()]
        .map(|line| text.line_to_byte(line.min(text.len_lines())));
    let span = hunks.span_in_view(Span::new(start.min(end), end));
    Ok(draft.old_view.map(|view| (view, span)))
}

pub(crate) async fn shown_text(files: &Files, reviews: &Reviews, path: &Path) -> Result<Option<Rope>, Error> {
    if let Some(text) = shown_text_if_known(files, reviews, path) {
        return Ok(Some(text));
    }
    let draft = load(files, reviews, path).await?;
    draft.source.require_text()?;
    // The file may have been opened while the disk was read.
    Ok(shown_text_if_known(files, reviews, path).or(draft.existed.then_some(draft.old_text)))
}

pub(crate) fn shown_text_if_known(files: &Files, reviews: &Reviews, path: &Path) -> Option<Rope> {
    let in_buffer =
        || files.buffers.with(path, |buffer| (!buffer.counts_as_closed()).then(|| buffer.settled().clone()));
    reviews.proposed_new_file(path).or_else(|| in_buffer().flatten())
}

/// A resolved path as the agent's view spells it. That differs from the disk's spelling for a file that is only
/// proposed or only in a buffer, and after a proposed move that changes only the spelling.
pub(crate) fn spelling_of(files: &Files, reviews: &Reviews, path: PathBuf) -> PathBuf {
    let planned = || [reviews.proposed_new_paths(), files.buffers.paths()].concat();
    reviews.proposed_spelling(&path).unwrap_or_else(|| as_planned(path, planned))
}

pub(crate) async fn stamps(files: &Files, reviews: &Reviews, paths: Vec<PathBuf>) -> Vec<Stamp> {
    let on_disk: Vec<_> =
        off_thread(|| paths.into_iter().map(|path| (DiskStamp::of(&path), path)).collect()).await;
    on_disk.into_iter().map(|(disk, path)| stamp_of(files, reviews, &path, disk)).collect()
}

fn stamp_of(files: &Files, reviews: &Reviews, path: &Path, disk: DiskStamp) -> Stamp {
    let cursor = files.buffers.with(path, |buffer| buffer.cursor);
    Stamp { disk, cursor, proposals: reviews.proposal_ids(path) }
}
