//! The record that a rewind runs backwards: each change to a file or to its proposals, and whose it was.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use pillion_text::{Edit, Hunk, HunkId, Rope, line_edits};

use crate::disk::{DiskFile, stand_in};
use crate::draft::Draft;
use crate::{Diff, Form, folders};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Each of its edits has the turn of the oldest proposal that it revises, if that is an earlier one.
    Proposal,
    /// Its edits change nothing, and only say where the accepted hunks are. An `Edit` follows it.
    Acceptance,
    Rejection,
    /// A rewind dropped proposals.
    Withdrawal,
    /// An edit of the agent's, or what a formatter made of one.
    Edit,
    Reversion,
    Command,
    /// A change that came while a command ran, and that somebody else may have made.
    Unsure,
    Rewind,
    /// The user renamed the file.
    Rename,
}

impl Cause {
    /// Whether its steps are of the agent's view, and not of the real file.
    pub(crate) fn is_of_view(self) -> bool {
        matches!(self, Self::Proposal | Self::Acceptance | Self::Rejection | Self::Withdrawal)
    }

    /// Whether it gives files a text that they had before.
    pub(crate) fn takes_back(self) -> bool {
        matches!(self, Self::Reversion | Self::Rewind)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// The latest turn to have begun. Turns count from one, and a rewind is a turn of its own.
    pub turn: u32,
    pub cause: Cause,
    pub path: PathBuf,
    /// Where a moved file was.
    pub from: Option<PathBuf>,
    /// `None` if there was no such file.
    pub before: Option<Rope>,
    pub exists: bool,
    /// Whole lines, each with the turn whose work it makes or unmakes. 0 is the user's own.
    pub edits: Vec<(Edit, u32)>,
    /// The same for making, moving or deleting the file.
    pub owner: u32,
    /// The form from before, if the file is deleted or moved, or has another form afterwards.
    pub form: Option<Form>,
    /// The file had applied hunks.
    pub was_in_review: bool,
    /// How many of the folders above a new file were made with it.
    pub made_folders: usize,
    /// The hash and the bytes of a binary file that it replaces. A step that is read back lacks them.
    pub replaced_binary: Option<(String, Arc<[u8]>)>,
}

impl Step {
    pub(crate) fn new(
        turn: u32,
        cause: Cause,
        Diff { path, from, old, new }: Diff,
        form: Option<Form>,
    ) -> Self {
        let edits = line_edits(old.as_deref().unwrap_or_default(), new.as_deref().unwrap_or_default());
        let form = form.filter(|_| new.is_none() || from.is_some());
        let (before, exists) = (old.as_deref().map(Rope::from_str), new.is_some());
        let edits = edits.into_iter().map(|edit| (edit, turn)).collect();
        Self {
            turn,
            cause,
            path,
            from,
            before,
            exists,
            edits,
            owner: turn,
            form,
            was_in_review: false,
            made_folders: 0,
            replaced_binary: None,
        }
    }

    /// Takes along what only the old file has, and what its text does not.
    pub(crate) fn replacing(mut self, old: Option<&DiskFile>, loses_form: bool) -> Self {
        let Some(old) = old else { return self };
        if let Some(stand_in::StandIn::Binary { hash }) = stand_in::parse(&old.text) {
            self.replaced_binary = Some((hash.to_owned(), old.raw.bytes.clone()));
        }
        self.form = self.form.or(loses_form.then(|| old.form()));
        self
    }

    pub(crate) fn all_of(turn: u32, cause: Cause, draft: &Draft, old_end: Option<&Draft>) -> Vec<Self> {
        let ends = || old_end.into_iter().chain([draft]);
        if cause == Cause::Acceptance {
            return ends()
                .filter_map(|end| Self::marking(turn, end))
                .chain(Self::all_of(turn, Cause::Edit, draft, old_end))
                .collect();
        }
        let diff = |draft: &Draft, old_end: Option<&Draft>| {
            if cause.is_of_view() { Diff::of(draft, old_end) } else { Diff::real(draft, old_end) }
        };
        let has_left = |old: &&Draft| {
            matches!(diff(old, None), Diff { old: Some(_), new: None, .. }) && diff(draft, None).old.is_none()
        };
        match old_end.filter(has_left) {
            Some(old) => Self::of(turn, cause, diff(draft, old_end), draft, old).into_iter().collect(),
            None => ends().filter_map(|end| Self::of(turn, cause, diff(end, None), end, end)).collect(),
        }
    }

    /// `source` is the old end of a move, and otherwise the same draft.
    fn of(turn: u32, cause: Cause, mut diff: Diff, draft: &Draft, source: &Draft) -> Option<Self> {
        if diff.old == diff.new && diff.from.is_none() && !draft.changes_form() {
            return None;
        }
        let stays = diff.from.is_none() && diff.old.is_some() && diff.new.is_some();
        diff.old = diff.old.map(|text| if stays { text } else { source.as_on_disk(text) });
        let mut step =
            Self { was_in_review: source.had_applied, ..Self::new(turn, cause, diff, draft.form()) };
        if !cause.is_of_view() {
            step = step.replacing(source.source.disk.as_ref(), draft.loses_form());
            step.made_folders = if draft.is_made() { folders::count_missing(&draft.path) } else { 0 };
        }
        // Typing that was replaced by the original is not the agent's work to bring back.
        let owner = |hunk: &Hunk| if hunk.conflicted && cause == Cause::Reversion { 0 } else { hunk.turn };
        let decided = || source.decided.iter().chain(&draft.decided).map(|one| &one.hunk);
        let decided_ids: HashSet<HunkId> = decided().map(|hunk| hunk.id).collect();
        let is_concerned =
            |hunk: &Hunk| cause == Cause::Proposal || cause.is_of_view() && decided_ids.contains(&hunk.id);
        let in_view: Vec<_> = source.old_proposals.iter().filter(|(_, hunk)| is_concerned(hunk)).collect();
        step.owner = decided().chain(in_view.iter().map(|(_, hunk)| hunk)).map(owner).min().unwrap_or(turn);
        if stays && !cause.is_of_view() {
            // The very batch, since among repeated lines a diff could put it elsewhere.
            let owners: HashMap<_, _> =
                decided().rev().map(|hunk| (hunk.span.range(), owner(hunk))).collect();
            let owned = |edit: &Edit| (edit.clone(), owners.get(&edit.span.range()).copied().unwrap_or(turn));
            step.edits = draft.batch.iter().map(owned).collect();
            return Some(step);
        }
        for (edit, turn) in &mut step.edits {
            let below = &in_view[in_view.partition_point(|(span, _)| span.end < edit.span.start)..];
            let touched = below.iter().take_while(|(span, _)| span.touches(edit.span));
            *turn = match touched.map(|(_, hunk)| hunk.turn).min() {
                Some(oldest) if stays => oldest,
                None if stays && cause == Cause::Proposal => *turn,
                _ => step.owner,
            };
        }
        Some(step)
    }

    /// Needed only where a later turn may have revised what is accepted.
    fn marking(turn: u32, draft: &Draft) -> Option<Self> {
        let decided: HashSet<HunkId> = draft.decided.iter().map(|one| one.hunk.id).collect();
        let is_accepted = |hunk: &Hunk| hunk.turn < turn && decided.contains(&hunk.id);
        let accepted = draft.old_proposals.iter().filter(|(_, hunk)| is_accepted(hunk));
        let edits: Vec<_> =
            accepted.map(|(span, hunk)| (Edit::new(*span, &*hunk.other), hunk.turn)).collect();
        let diff = Diff {
            path: draft.path.clone(),
            from: None,
            old: draft.old_view.clone(),
            new: draft.old_view.clone(),
        };
        (!edits.is_empty()).then(|| Self { edits, ..Self::new(turn, Cause::Acceptance, diff, None) })
    }

    /// The text that it leaves, which is empty for a file that is gone.
    pub fn after(&self) -> Rope {
        let mut text = self.before.clone().unwrap_or_default();
        self.edits.iter().rev().for_each(|(edit, _)| edit.apply(&mut text));
        text
    }
}
