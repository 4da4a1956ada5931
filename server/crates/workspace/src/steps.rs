//! The record that a rewind runs backwards: each change to the agent's view of a file, and whose it was.

use std::path::PathBuf;

use pillion_text::{Edit, HunkKind, Rope, line_edits};

use crate::draft::Draft;
use crate::{Decided, Diff, Form, Workspace};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Edit,
    /// The user rejected or reverted an edit, or accepted one over their own text.
    Decision,
    Command,
    /// A rewind dropped proposals.
    Withdrawal,
    Rewind,
    /// The user renamed the file.
    Rename,
}

#[derive(Clone, Debug)]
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
    /// Of a file that is deleted.
    pub form: Option<Form>,
    /// The file had applied hunks.
    pub was_in_review: bool,
}

impl Step {
    pub(crate) fn new(
        turn: u32,
        cause: Cause,
        Diff { path, from, old, new }: Diff,
        form: Option<Form>,
    ) -> Self {
        let edits = line_edits(old.as_deref().unwrap_or_default(), new.as_deref().unwrap_or_default());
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
            form: form.filter(|_| !exists),
            was_in_review: false,
        }
    }

    pub(crate) fn of(turn: u32, cause: Cause, draft: &Draft, old_end: Option<&Draft>) -> Vec<Self> {
        let step = |draft: &Draft, old_end: Option<&Draft>| {
            let diff =
                Some(Diff::of(draft, old_end)).filter(|diff| diff.old != diff.new || diff.from.is_some())?;
            let (mut step, old) = (Self::new(turn, cause, diff, draft.form()), old_end.unwrap_or(draft));
            step.was_in_review = old.had_applied;
            // Typing that was replaced by the original is not the agent's work to bring back.
            let owner = |one: &Decided| {
                if one.hunk.conflicted && one.hunk.kind == HunkKind::Applied { 0 } else { one.hunk.turn }
            };
            step.owner = old.decided.iter().map(owner).min().unwrap_or(turn);
            for (edit, turn) in &mut step.edits {
                let nearest = old.decided.iter().min_by_key(|one| one.offset.abs_diff(edit.span.start));
                *turn = nearest.map_or(*turn, owner);
            }
            Some(step)
        };
        match old_end {
            Some(old) if old.old_view.is_some() && old.view().is_none() && draft.old_view.is_none() => {
                step(draft, old_end).into_iter().collect()
            }
            _ => old_end.into_iter().chain([draft]).filter_map(|draft| step(draft, None)).collect(),
        }
    }

    /// The text that it leaves, which is empty for a file that is gone.
    pub fn after(&self) -> Rope {
        let mut text = self.before.clone().unwrap_or_default();
        self.edits.iter().rev().for_each(|(edit, _)| edit.apply(&mut text));
        text
    }
}

#[derive(Default)]
pub(crate) struct Journal {
    turn: u32,
    steps: Vec<Step>,
}

impl Workspace {
    /// From here on, hunks and steps belong to this turn.
    pub fn set_turn(&self, turn: u32) {
        self.journal.lock().turn = turn;
    }

    pub(crate) fn turn(&self) -> u32 {
        self.journal.lock().turn
    }

    /// The steps since the last call.
    pub fn take_steps(&self) -> Vec<Step> {
        std::mem::take(&mut self.journal.lock().steps)
    }

    pub(crate) fn record(&self, draft: &Draft, old_end: Option<&Draft>, cause: Cause) {
        self.add_steps(Step::of(self.turn(), cause, draft, old_end));
    }

    pub(crate) fn add_steps(&self, steps: impl IntoIterator<Item = Step>) {
        self.journal.lock().steps.extend(steps);
    }
}
