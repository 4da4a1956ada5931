//! Attributes to the agent a change that Pillion did not make itself: a command's, or a formatter's.
//!
//! By the time that this is known, the review may have followed the change as if it were typing. So the
//! hunks are first taken back to the text from before it, and the change is then made in them as an edit
//! of the agent's would be.

use std::path::Path;
use std::time::Duration;

use pillion_text::{
    HunkKind, Rope, distance, has_change, line_edits, merge, merge_yielding, same_text, with_endings_of,
};

use crate::error::Error;
use crate::files::access::Files;
use crate::files::buffers::{Landed, SyncState};
use crate::files::disk::{DiskFile, stand_in};
use crate::files::source::Source;
use crate::review::diff::Diff;
use crate::review::draft::Draft;
use crate::review::file_review::FileReview;
use crate::review::load::load;
use crate::review::reviews::Reviews;
use crate::review::step::{Cause, Step};

/// How long an editor may take over a change that is on disk already.
const EDITOR_LIMIT: Duration = Duration::from_secs(5);

/// How a change shows in the review.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shown {
    Not,
    ByLines,
    AsOneHunk,
}

/// One change of one file.
pub(crate) struct Rewrite {
    pub old: Option<String>,
    pub new: Option<String>,
    pub cause: Cause,
    pub shown: Shown,
    /// The file from before, for its form and its bytes.
    pub old_file: Option<DiskFile>,
    pub changes_form: bool,
    pub made_folders: usize,
}

impl Rewrite {
    /// A change to an open document, which counts as an edit of the agent's.
    pub fn in_editor(old: String, new: String) -> Self {
        Self {
            old: Some(old),
            new: Some(new),
            cause: Cause::Edit,
            shown: Shown::ByLines,
            old_file: None,
            changes_form: false,
            made_folders: 0,
        }
    }

    pub fn diff(&self, path: &Path) -> Diff {
        Diff { path: path.to_owned(), from: None, old: self.old.clone(), new: self.new.clone() }
    }

    /// Whether taking it back needs the old file's form: to restore that, or to know that the file was
    /// read-only all along, and has not been made so to keep it as it is.
    fn needs_old_form(&self) -> bool {
        self.changes_form || self.old_file.as_ref().is_some_and(|old| old.form().is_read_only())
    }

    fn is_binary(&self) -> bool {
        self.old.iter().chain(&self.new).any(|text| stand_in::parse(text).is_some())
    }

    /// Both texts, if a text file stays one.
    fn texts(&self) -> Option<(&str, &str)> {
        self.old.as_deref().zip(self.new.as_deref()).filter(|_| !self.is_binary())
    }
}

/// Records one file's changes, which are in their order, and shows them in the review. The last is
/// brought into the file's buffer first. The caller holds the change lock.
pub(crate) async fn attribute_to_agent(
    files: &Files,
    reviews: &Reviews,
    path: &Path,
    mut rewrites: Vec<Rewrite>,
) {
    let first_old = rewrites.first().and_then(|first| first.old.as_deref());
    let taking_in = first_old.map(|old| files.buffers.take_in_change(path, old));
    if let Some(last) = rewrites.last_mut().filter(|last| last.shown != Shown::Not) {
        match tokio::time::timeout(EDITOR_LIMIT, bring_into_buffer(files, path, last)).await {
            Ok(Ok(())) => {}
            Ok(Err(error)) => tracing::warn!(path = %path.display(), %error, "a buffer lacks a change"),
            Err(_) => tracing::warn!(path = %path.display(), "the editor has not taken a change"),
        }
    }
    drop(taking_in);
    for rewrite in &rewrites {
        let step = Step::new(
            reviews.journal.turn(),
            rewrite.cause,
            rewrite.diff(path),
            rewrite.old_file.as_ref().map(DiskFile::form),
        );
        let step = step.replacing(rewrite.old_file.as_ref(), rewrite.needs_old_form());
        files.made_folders.note(path, rewrite.made_folders);
        reviews.journal.add_steps([Step { made_folders: rewrite.made_folders, ..step }]);
    }
    if let Some((client, old)) = files.client().zip(rewrites.first().and_then(Rewrite::texts)) {
        client.disk_changed_from(path, old.0);
    }
    rewrites.retain(|rewrite| rewrite.shown != Shown::Not);
    if rewrites.is_empty() || !reviews.is_enabled() {
        return;
    }
    let mut review = reviews.get(path);
    review.catch_up(&files.buffers, path);
    for rewrite in rewrites {
        review = with_hunks_for(reviews, review, rewrite);
    }
    reviews.keep(review);
    if let Ok(draft) = load(files, reviews, path).await {
        reviews.keep(draft.review);
    }
    reviews.journal.mark_for_storing([path.to_owned()]);
}

fn with_hunks_for(reviews: &Reviews, mut review: FileReview, rewrite: Rewrite) -> FileReview {
    review.exists = rewrite.old.is_some();
    review.rewind_to(&Rope::from_str(rewrite.old.as_deref().unwrap_or_default()));
    let is_binary = rewrite.is_binary();
    let stays = rewrite.old.is_some() && rewrite.new.is_some();
    let old_form = rewrite.old_file.as_ref().map(DiskFile::form).filter(|_| rewrite.needs_old_form());
    let mut draft = Draft::new(&review.path.clone(), review, Source::on_disk(rewrite.old_file));
    draft.take_back(rewrite.new.as_deref(), reviews.journal.turn(), true);
    let file = draft.file();
    let has_only_new_form = rewrite.changes_form && !file.has(HunkKind::Applied);
    if stays && (is_binary && file.has(HunkKind::Applied) || has_only_new_form) {
        let before = file.hunks.before();
        file.hunks.cover(HunkKind::Applied, &before, reviews.journal.turn());
    } else if rewrite.shown == Shown::AsOneHunk {
        file.hunks.join_applied();
    }
    file.form = file.form.or(old_form);
    FileReview { cursor: None, ..draft.review }
}

/// Makes the change in the file's buffer too, unless the editor has. Where the user has typed in the
/// same lines, their text stays. Afterwards the rewrite is one of the buffer's text, with that typing.
async fn bring_into_buffer(files: &Files, path: &Path, rewrite: &mut Rewrite) -> Result<(), Error> {
    let Some((old, new)) = rewrite.texts().filter(|_| files.buffers.is_open(path)) else { return Ok(()) };
    loop {
        let Some(disk) = files.read_disk_text(path).await?.map(|disk| disk.text) else { return Ok(()) };
        let found = files.buffers.with(path, |buffer| {
            let counts = buffer.takes_edits || !buffer.counts_as_closed();
            counts.then(|| (buffer.sync_state(Some(&disk)), buffer.cursor, buffer.settled().clone()))
        });
        let Some((sync_state, cursor, rope)) = found.flatten() else { return Ok(()) };
        let text = rope.to_string();
        let [old, new] = [old, new]
            .map(|side| if same_text(side, &text) { text.clone() } else { with_endings_of(&text, side) });
        let lacks_change = distance(&old, &text) < distance(&new, &text)
            || !has_change(&text, &old, &new) && merge(&old, &new, &text).is_ok_and(|merged| merged != text);
        if sync_state == SyncState::Behind {
            // Typing may get there first, and then has to be merged.
            files.reload(path).await?;
            continue;
        } else if !lacks_change {
            // Edits that have come since must keep their hunks.
            if let Some(without) = merge(&new, &old, &text).ok().filter(|_| text != new) {
                rewrite.old = Some(without);
                rewrite.new = Some(text);
            }
            return Ok(());
        } else if !same_text(&disk, &new) {
            // The user has saved their own text over the change.
            return Ok(());
        }
        let merged = merge_yielding(&old, &new, &text);
        if merged == text {
            rewrite.shown = Shown::Not;
            return Ok(());
        }
        let Landed::Yes(_) = files.buffers.land(path, cursor, line_edits(&text, &merged)).await? else {
            continue;
        };
        let is_whole = merge(&old, &new, &text).is_ok();
        files.buffers.disk_reads.finished().await;
        let has_all_of_disk = files.buffers.update(path, |buffer| {
            let has_all = is_whole && same_text(&buffer.baseline.disk().to_string(), &old);
            if has_all {
                buffer.baseline.merged(&new, &rope, &Rope::from_str(&merged));
            }
            has_all
        });
        if let (Some(editor), Some(true)) = (files.buffers.editor_of(path), has_all_of_disk) {
            editor.merged(path, &disk);
        }
        rewrite.old = Some(text);
        rewrite.new = Some(merged);
        return Ok(());
    }
}
