//! Groups drafts into what is carried out at once, and puts those in order.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use crate::files::spelling::listed_otherwise;
use crate::review::draft::Draft;
use crate::review::step::Step;

/// What is carried out at once: one file, or the new and the old end of a move.
pub(crate) struct Unit {
    pub draft: Draft,
    pub old_end: Option<Draft>,
    pub steps: Vec<Step>,
}

impl Unit {
    /// The old end comes first.
    pub fn drafts(&self) -> impl Iterator<Item = &Draft> {
        self.old_end.iter().chain([&self.draft])
    }

    pub(super) fn touches_files(&self) -> bool {
        self.drafts().any(|draft| draft.is_written() || draft.is_removed())
    }

    /// The ends of a move that is no plain rename are carried out one by one, since either may have to wait.
    pub(super) fn apart_unless_one_step(self) -> Vec<Self> {
        let alone = |draft| Self { draft, old_end: None, steps: Vec::new() };
        match self.old_end {
            Some(old) if !old.is_renamed_to(&self.draft) && (old.is_written() || old.is_removed()) => {
                vec![alone(self.draft), alone(old)]
            }
            _ => vec![self],
        }
    }
}

/// Pairs the new end of each move with its old one.
pub(crate) fn units(drafts: Vec<Draft>) -> Vec<Unit> {
    let (new_ends, others): (Vec<_>, Vec<_>) =
        drafts.into_iter().partition(|draft| draft.comes_from.is_some());
    let places: HashMap<_, _> =
        others.iter().enumerate().map(|(at, draft)| (draft.path.clone(), at)).collect();
    let mut others: Vec<_> = others.into_iter().map(Some).collect();
    let mut units = Vec::new();
    for draft in new_ends {
        let old_end = draft.comes_from.as_ref().and_then(|from| others[*places.get(from)?].take());
        units.push(Unit { draft, old_end, steps: Vec::new() });
    }
    units.extend(others.into_iter().flatten().map(|draft| Unit { draft, old_end: None, steps: Vec::new() }));
    units
}

/// An editor is the likeliest to refuse, and a removal is the hardest to take back. So buffers go first and
/// removals last, but for one that makes way, as a file does for a folder of its name, or for another spelling of it.
pub(super) fn put_in_order(units: &mut [Unit]) {
    let made: BTreeSet<PathBuf> =
        units.iter().filter(|unit| unit.draft.is_made()).map(|unit| unit.draft.path.clone()).collect();
    let places: BTreeSet<&Path> = made.iter().flat_map(|path| path.ancestors()).collect();
    let other_spellings: BTreeSet<PathBuf> = match units.iter().any(|unit| unit.draft.is_removed()) {
        true => places.into_iter().filter_map(listed_otherwise).collect(),
        false => BTreeSet::new(),
    };
    let makes_way = |path: &Path| {
        let is_above_one = made.range(path.to_owned()..).next().is_some_and(|below| below.starts_with(path));
        is_above_one || path.ancestors().any(|above| made.contains(above) || other_spellings.contains(above))
    };
    units.sort_by_cached_key(|Unit { draft, .. }| match draft.is_removed() {
        true if makes_way(&draft.path) => 1,
        true => 3,
        false if draft.goes_to_buffer() => 0,
        false => 2,
    });
}
