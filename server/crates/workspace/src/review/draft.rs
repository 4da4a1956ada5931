//! One file's next state, worked out on a copy of its review. Nothing here touches the file.

use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use pillion_text::{
    Edit, EditShape, Hunk, HunkId, HunkKind, Hunks, Rope, Span, line_edits, same_text, without_ending,
};

use super::diff::Diff;
use super::file_review::FileReview;
use super::reviewed_file::{Fate, ReviewedFile};
use super::step::Cause;
use crate::error::Error;
use crate::files::buffers::SyncState;
use crate::files::disk::{DiskFile, Form, Format, stand_in};
use crate::files::source::Source;

/// A hunk that the user has decided on.
#[derive(Clone, Debug)]
pub struct Decided {
    pub path: PathBuf,
    pub hunk: Hunk,
    pub fate: Option<Fate>,
    /// The hunk's first line, counted from one.
    pub line: usize,
}

pub(crate) struct Draft {
    pub path: PathBuf,
    /// The file's next review. Its `exists` and its text are what the real file is to be.
    pub review: FileReview,
    pub source: Source,
    pub existed: bool,
    pub old_text: Rope,
    pub old_view: Option<String>,
    /// The proposals from before, each with where it stood in the old view.
    pub old_proposals: Vec<(Span, Hunk)>,
    pub had_applied: bool,
    /// Turns the old text into the new.
    pub batch: Vec<Edit>,
    /// The file whose place this one takes, in a move.
    pub comes_from: Option<PathBuf>,
    /// The encoding and mode that come back with an earlier text, or come along with another file's.
    pub takes_form: Option<Form>,
    pub decided: Vec<Decided>,
    /// What an ACP client's formatter has made of the new text.
    pub formatted: Option<String>,
    /// The hunks that the draft began with.
    old_hunks: Hunks,
}

fn is_blank(text: &Rope) -> bool {
    text.len_bytes() <= 2 && without_ending(&text.to_string()).is_empty()
}

impl Draft {
    pub fn new(path: &Path, review: FileReview, source: Source) -> Self {
        let mut draft = Self {
            path: path.to_owned(),
            existed: review.exists,
            old_text: review.hunks.text().clone(),
            old_view: None,
            old_proposals: review
                .hunks
                .proposals_in_view()
                .map(|(span, hunk)| (span, hunk.clone()))
                .collect(),
            had_applied: review.has(HunkKind::Applied),
            old_hunks: review.hunks.clone(),
            formatted: None,
            review,
            source,
            batch: Vec::new(),
            comes_from: None,
            takes_form: None,
            decided: Vec::new(),
        };
        draft.old_view = draft.view();
        draft
    }

    /// Puts the disk's text in place of a buffer that is untrusted or out of date. Such a draft is only for reading.
    pub fn into_readable(mut self) -> Self {
        let is_behind = matches!(self.source.buffer, Some((_, SyncState::Behind)));
        match &self.source.disk {
            Some(disk) if is_behind || self.source.is_untrusted => {
                self.review.anchor(&Rope::from_str(&disk.text));
                Self::new(&self.path, self.review, self.source)
            }
            _ => self,
        }
    }

    /// The file with its proposals in place, or `None` if it then does not exist.
    pub fn view(&self) -> Option<String> {
        let is_intact = self.review.hunks.of_kind(HunkKind::Proposed).iter().all(|hunk| !hunk.conflicted);
        let proposed = self.review.swap_makes_file(HunkKind::Proposed).filter(|_| is_intact);
        (proposed.unwrap_or(self.review.exists) && !self.review.is_set_aside())
            .then(|| self.review.hunks.view())
    }

    /// What the draft does to the file as the agent sees it. `old_end` is the draft of the place that a move leaves.
    pub fn view_diff(&self, old_end: Option<&Self>) -> Diff {
        Diff {
            path: self.path.clone(),
            from: old_end.map(|old| old.path.clone()),
            old: old_end.unwrap_or(self).old_view.clone(),
            new: self.view(),
        }
    }

    /// What the draft does to the real file, without what is only proposed.
    pub fn real_diff(&self, old_end: Option<&Self>) -> Diff {
        Diff {
            path: self.path.clone(),
            from: old_end.map(|old| old.path.clone()),
            old: old_end.unwrap_or(self).old_real(),
            new: self.review.exists.then(|| self.review.hunks.text().to_string()),
        }
    }

    /// The real file before the change, without what is only proposed.
    pub fn old_real(&self) -> Option<String> {
        self.existed.then(|| self.old_text.to_string())
    }

    pub fn form(&self) -> Option<Form> {
        self.source.disk.as_ref().map(DiskFile::form).or(self.review.form)
    }

    pub fn is_removed(&self) -> bool {
        self.existed && !self.review.exists
    }

    pub fn is_made(&self) -> bool {
        !self.existed && self.review.exists
    }

    pub fn is_written(&self) -> bool {
        self.is_made() || self.review.exists && (!self.batch.is_empty() || self.changes_form())
    }

    pub fn is_renamed_to(&self, new_end: &Self) -> bool {
        self.is_removed() && self.source.disk.is_some() && new_end.is_made()
    }

    pub fn changes_form(&self) -> bool {
        self.takes_form.zip(self.source.disk.as_ref()).is_some_and(|(form, disk)| form != disk.form())
    }

    /// Whether the file's present form could not be told from the file afterwards. A guessed encoding
    /// leaves no trace in a text that is all ASCII.
    pub fn loses_form(&self) -> bool {
        let is_guessed = self.source.disk.as_ref().is_some_and(|disk| disk.is_guessed);
        self.changes_form() || is_guessed && self.review.hunks.text().chunks().all(str::is_ascii)
    }

    /// The encoding that the new text is written in.
    pub fn new_format(&self) -> Format {
        let form = self.takes_form.or(self.form());
        form.map(|form| form.format).or(self.source.declared).unwrap_or_default()
    }

    /// A file that comes back must have its encoding and mode, which an editor would not give it. Nor can
    /// a buffer hold a binary file.
    pub fn goes_to_buffer(&self) -> bool {
        let comes_back = self.is_made() && self.review.form.is_some();
        self.source.buffer.is_some() && !comes_back && !stand_in::is_rope(self.review.hunks.text())
    }

    /// The draft, if its file is one that such a change can be made to.
    pub fn fit_for(self, cause: Cause) -> Result<Self, Error> {
        if !cause.takes_back() {
            self.source.require_text()?;
        }
        let is_decided = matches!(cause, Cause::Acceptance | Cause::Reversion);
        if is_decided && self.review.is_set_aside() { Err(Error::Gone) } else { Ok(self) }
    }

    /// The review as it is once the draft has been carried out.
    pub fn review_to_keep(&self, cause: Cause) -> FileReview {
        let mut review = self.review.clone();
        if self.goes_to_buffer() && !self.batch.is_empty() {
            review.removed_hunks.forget_text(review.file.hunks.text());
            let can_be_undone = matches!(cause, Cause::Acceptance | Cause::Reversion | Cause::Rewind);
            if can_be_undone && self.existed && review.exists {
                review.removed_hunks.note(&self.old_hunks, &review.file.hunks);
            }
        }
        review
    }

    /// The review, about to be changed on purpose. What only an outside change could bring back is gone.
    pub fn file(&mut self) -> &mut ReviewedFile {
        if self.review.is_set_aside() {
            self.old_text = self.source.buffer_text.clone().unwrap_or_default();
            self.review.file.hunks = Hunks::new(self.old_text.clone());
        }
        self.review.pristine = None;
        self.review.last_intact = None;
        let file = &mut self.review.file;
        if self.review.exists && !file.has(HunkKind::Proposed) && !file.has(HunkKind::Applied) {
            file.form = None;
        }
        (file.proposed, file.applied) =
            (file.fate(HunkKind::Proposed).cloned(), file.fate(HunkKind::Applied).cloned());
        if !file.has(HunkKind::Applied) {
            file.applied_at = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        }
        file
    }

    fn drop_all(&mut self, kind: HunkKind) -> Vec<Hunk> {
        let dropped = self.file().hunks.remove(|hunk| hunk.kind == kind);
        self.file();
        dropped
    }

    /// Makes `view()` what is wanted and leaves the file alone.
    pub fn propose(&mut self, wanted: Option<&str>, turn: u32, together: bool) {
        let exists = self.review.exists;
        let fate = self.file().proposed.clone();
        let mut turn = turn;
        if fate.is_some() || wanted.is_some() != exists {
            turn = self.drop_all(HunkKind::Proposed).iter().map(|hunk| hunk.turn).fold(turn, u32::min);
        }
        let file = self.file();
        match wanted {
            None if !exists => {}
            Some(wanted) if exists => {
                let view = file.hunks.view();
                let batch = line_edits(&view, wanted);
                match batch.first().zip(batch.last()).filter(|_| together) {
                    Some((first, last)) => {
                        let new = &wanted[first.span.start..wanted.len() - (view.len() - last.span.end)];
                        file.hunks.propose_together(
                            Edit::new(Span::new(first.span.start, last.span.end), new),
                            turn,
                        );
                    }
                    None => file.hunks.propose(&batch, turn),
                }
            }
            _ => {
                file.hunks.cover(HunkKind::Proposed, wanted.unwrap_or_default(), turn);
                let created = fate.filter(|fate| matches!(fate, Fate::Created { .. }));
                file.proposed = Some(match exists {
                    true => Fate::Deleted { to: None },
                    false => created.unwrap_or(Fate::Created { from: None }),
                });
            }
        }
    }

    /// Makes the file what is wanted, as applied hunks.
    pub fn apply(&mut self, wanted: Option<&str>, turn: u32) {
        if self.file().proposed.is_some() || wanted.is_none() {
            self.drop_all(HunkKind::Proposed);
        }
        let existed = self.review.exists;
        let form = self.form();
        let before = self.file().hunks.before();
        let was_typed_in = self.is_typed_in();
        let before = self.as_on_disk(before);
        let file = self.file();
        let stood_before = file.applied.as_ref().map_or(existed, |fate| matches!(fate, Fate::Deleted { .. }));
        let first_turn = file.hunks.iter().map(|hunk| hunk.turn).fold(turn, u32::min);
        let batch = file.hunks.apply(&line_edits(&file.hunks.view(), wanted.unwrap_or_default()), turn);
        match wanted {
            Some(_) if existed => {}
            Some(_) if stood_before => {
                file.hunks.remove(|hunk| hunk.is_whole_file);
                file.applied = None;
            }
            Some(_) => {
                if !file.has(HunkKind::Applied) {
                    file.hunks.cover(HunkKind::Applied, "", turn);
                }
                file.applied = Some(Fate::Created { from: None });
            }
            None if !existed => {}
            None if stood_before || !without_ending(&before).is_empty() => {
                file.hunks.cover(HunkKind::Applied, &before, first_turn);
                file.applied = Some(Fate::Deleted { to: None });
                file.form = form;
            }
            None => drop(file.hunks.remove(|_| true)),
        }
        self.batch = batch;
        self.review.exists = wanted.is_some();
        self.cover_move(was_typed_in, first_turn);
        if self.loses_form() {
            self.review.file.form = self.review.form.or(form);
        }
    }

    /// Links the hunks that the draft has made, where they make no sense alone.
    pub fn link_parts(&mut self, kind: HunkKind, shape: EditShape) {
        self.review.file.hunks.link_parts(kind, &self.old_hunks, shape);
    }

    fn is_typed_in(&self) -> bool {
        self.review.hunks.of_kind(HunkKind::Applied).iter().any(|hunk| hunk.conflicted)
    }

    /// Keeps a moved file one hunk, so that reverting never parts it from what the user has added.
    fn cover_move(&mut self, is_typed_in: bool, turn: u32) {
        if let Some(Fate::Created { from: Some(_) }) = self.review.fate(HunkKind::Applied) {
            let hunk = self.file().hunks.cover(HunkKind::Applied, "", turn);
            hunk.conflicted = is_typed_in;
            hunk.is_orphaned = is_typed_in;
        }
    }

    /// Makes its creation or deletion, if it has one, one end of a move.
    pub fn link(&mut self, kind: HunkKind, other_end: PathBuf) {
        let file = self.file();
        let fate = if kind == HunkKind::Proposed { &mut file.proposed } else { &mut file.applied };
        *fate = fate.as_ref().map(|fate| fate.with(Some(other_end)));
        self.cover_move(self.is_typed_in(), u32::MAX);
    }

    /// The disk's own form of a text, if the two differ only as an editor makes them.
    pub fn as_on_disk(&self, text: String) -> String {
        self.source
            .disk
            .as_ref()
            .filter(|disk| same_text(&disk.text, &text))
            .map_or(text, |disk| disk.text.clone())
    }

    /// Makes the real file what is wanted, whatever is proposed for it. Unless `for_review`, no new hunk is made.
    pub fn take_back(&mut self, wanted: Option<&str>, turn: u32, for_review: bool) {
        if let Some(wanted) = wanted.filter(|_| self.existed) {
            let batch = line_edits(&self.old_text.to_string(), wanted);
            let was_typed_in = self.is_typed_in();
            self.file().hunks.land(&batch, turn, for_review);
            self.batch = batch;
            return self.cover_move(was_typed_in, turn);
        }
        self.apply(wanted, turn);
        if !for_review && (wanted.is_none() || !self.had_applied) {
            self.drop_all(HunkKind::Applied);
        }
    }

    /// A rewind gives the file another mode or encoding, so the hunk that stood only for that goes or comes.
    pub fn take_back_form(&mut self, turn: u32, for_review: bool) {
        let file = self.file();
        if file.applied.is_some() {
            return;
        }
        file.hunks.remove(|hunk| hunk.kind == HunkKind::Applied && hunk.other == hunk.original);
        if for_review && !file.has(HunkKind::Applied) {
            let text = file.hunks.text().to_string();
            file.hunks.cover(HunkKind::Applied, &text, turn);
        }
    }

    /// Accepts proposed hunks, or reverts applied ones.
    pub fn swap(&mut self, kind: HunkKind, ids: &[HunkId]) {
        let makes_file = self.file().swap_makes_file(kind);
        let existed = self.existed;
        let old_form = self.review.form;
        let file = self.file();
        let batch = file.hunks.swap(kind, ids);
        let exists = match makes_file {
            Some(true) => true,
            // What the user has added to a new file keeps it.
            Some(false) => file.has(kind) || !is_blank(file.hunks.text()),
            None => existed,
        };
        if exists != existed {
            file.hunks.remove(|hunk| hunk.kind != kind);
        }
        if kind == HunkKind::Applied && existed && exists && !file.has(kind) {
            self.takes_form = old_form;
        }
        self.batch = batch;
        self.review.exists = exists;
    }
}
