//! Hunks that have left the review with their text, and come back if the editor's undo or redo brings
//! that text back.

use std::collections::{HashSet, VecDeque};
use std::path::Path;

use pillion_text::{Hunk, HunkKind, Hunks, Rope};

use super::diff::Diff;
use super::step::{Cause, Step};

/// How many undos in a row can bring their hunks back.
const MOST_REMOVALS: usize = 50;

#[derive(Clone, Default)]
pub(crate) struct RemovedHunks {
    /// The latest comes first. Each has the hunks that left, and the whole text that they stood in.
    removals: VecDeque<(Rope, Vec<Hunk>)>,
    /// Applied hunks that have come back and have no step yet.
    returned: Vec<Hunks>,
}

impl RemovedHunks {
    pub fn is_empty(&self) -> bool {
        self.removals.is_empty() && self.returned.is_empty()
    }

    pub fn clear(&mut self) {
        self.removals.clear();
    }

    /// Notes the hunks that a decision or a rewind has taken out.
    pub fn note(&mut self, before: &Hunks, after: &Hunks) {
        self.note_those(before.iter(), before.text(), after);
    }

    /// Notes the applied hunks that the user's undo has taken out.
    pub fn note_applied(&mut self, before: &Hunks, after: &Hunks) {
        self.note_those(before.of_kind(HunkKind::Applied).iter(), before.text(), after);
    }

    fn note_those<'a>(&mut self, before: impl Iterator<Item = &'a Hunk>, text: &Rope, after: &Hunks) {
        let staying: HashSet<_> = after.iter().map(|hunk| hunk.id).collect();
        let has_left = |hunk: &&Hunk| !staying.contains(&hunk.id) && !hunk.conflicted && !hunk.is_whole_file;
        let hunks: Vec<_> = before.filter(has_left).cloned().collect();
        if !hunks.is_empty() {
            self.removals.push_front((text.clone(), hunks));
            self.removals.truncate(MOST_REMOVALS);
        }
    }

    /// Pillion itself has given the file this text again, with whatever hunks that calls for.
    pub fn forget_text(&mut self, text: &Rope) {
        self.removals.retain(|(old, _)| old != text);
    }

    /// Puts back the hunks that stood in the very text that the file has now.
    pub fn bring_back(&mut self, hunks: &mut Hunks) {
        let Some(at) = self.removals.iter().position(|(text, _)| text == hunks.text()) else { return };
        let mut returned = Hunks::new(hunks.text().clone());
        for hunk in self.removals.remove(at).into_iter().flat_map(|(_, left)| left) {
            if hunks.reinstate(hunk.clone()) && hunk.kind == HunkKind::Applied {
                returned.reinstate(hunk);
            }
        }
        self.returned.extend((!returned.is_empty()).then_some(returned));
    }

    /// The steps that make the returned hunks' edits once more, as work of the turns that first made them.
    pub fn take_steps(&mut self, path: &Path, turn: u32) -> Vec<Step> {
        let step = |hunks: Hunks| {
            let diff = Diff {
                path: path.to_owned(),
                from: None,
                old: Some(hunks.before()),
                new: Some(hunks.text().to_string()),
            };
            let mut step = Step::new(turn, Cause::Edit, diff, None);
            step.owner = hunks.iter().map(|hunk| hunk.turn).fold(turn, u32::min);
            step.edits.iter_mut().for_each(|(_, owner)| *owner = step.owner);
            step
        };
        self.returned.drain(..).map(step).collect()
    }
}
