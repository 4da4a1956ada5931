//! The record that a rewind runs backwards: each change to the agent's view of a file, and whose it was.

use std::path::PathBuf;

use pillion_text::{Edit, Rope, line_edits};

use crate::draft::Draft;
use crate::{Decided, Diff, Form, Workspace};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Each of its edits has the turn of the oldest proposal that it revises, if that is an earlier one.
    Proposal,
    /// It starts from the view as it would be without the accepted hunks.
    Acceptance,
    Rejection,
    Edit,
    Reversion,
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
    /// Of a file that is deleted or moved.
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
        let form = form.filter(|_| new.is_none() || from.is_some());
        let (before, exists) = (old.as_deref().map(Rope::from_str), new.is_some());
        let edits = edits.into_iter().map(|edit| (edit, turn)).collect();
        Self { turn, cause, path, from, before, exists, edits, owner: turn, form, was_in_review: false }
    }

    pub(crate) fn of(turn: u32, cause: Cause, draft: &Draft, old_end: Option<&Draft>) -> Vec<Self> {
        let old_view = |draft: &Draft| draft.unaccepted.clone().unwrap_or(draft.old_view.clone());
        let step = |draft: &Draft, old_end: Option<&Draft>| {
            let source = old_end.unwrap_or(draft);
            let mut diff = Diff { old: old_view(source), ..Diff::of(draft, old_end) };
            if diff.new.is_none() {
                diff.old = diff.old.map(|text| draft.as_on_disk(text));
            }
            let diff = Some(diff).filter(|diff| diff.old != diff.new || diff.from.is_some())?;
            let mut step =
                Self { was_in_review: source.had_applied, ..Self::new(turn, cause, diff, draft.form()) };
            // Typing that was replaced by the original is not the agent's work to bring back.
            let owner = |one: &Decided| {
                if one.hunk.conflicted && cause == Cause::Reversion { 0 } else { one.hunk.turn }
            };
            let revised = || source.old_proposals.iter().filter(|_| cause == Cause::Proposal);
            let owners = source
                .decided
                .iter()
                .chain(&draft.decided)
                .map(owner)
                .chain(revised().map(|(_, turn)| *turn));
            step.owner = owners.min().unwrap_or(turn);
            for (edit, turn) in &mut step.edits {
                let nearest = source.decided.iter().min_by_key(|one| one.offset.abs_diff(edit.span.start));
                let touched = revised().filter(|(span, _)| span.touches(edit.span)).map(|(_, turn)| *turn);
                *turn = if old_end.is_some() {
                    step.owner
                } else {
                    nearest.map_or(touched.fold(*turn, u32::min), owner)
                };
            }
            Some(step)
        };
        match old_end {
            Some(old) if old_view(old).is_some() && old.view().is_none() && old_view(draft).is_none() => {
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
