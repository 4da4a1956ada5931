//! Which old cell each cell of an edited text is, so that it keeps its id, metadata and outputs.
//!
//! The numbers in the headers cannot decide that alone. A model leaves them out, counts them anew, or takes them
//! from an earlier read. So the source counts most, then the number, and then the place.

use std::collections::{HashMap, HashSet};

use crate::cells_text::TextCell;

/// Sources that are this alike are one cell's, wherever they stand. In one place, less will do.
const ALIKE_ANYWHERE: f64 = 0.5;
const ALIKE_IN_PLACE: f64 = 0.2;
/// What the same number, place and type add to the likeness of two sources, which is between 0 and 1.
const SAME_NUMBER: f64 = 0.3;
const SAME_PLACE: f64 = 0.25;
const SAME_KIND: f64 = 0.1;

/// For each cell of `new`, its index in `old`, or None if it was added.
pub(crate) fn origins(old: &[&TextCell], new: &[TextCell]) -> Vec<Option<usize>> {
    let mut matching = Matching { old, new, origins: vec![None; new.len()] };
    matching.pair_unique_sources();
    matching.pair_alike();
    matching.pair_rewritten();
    matching.order_equal_sources();
    matching.origins
}

struct Matching<'a> {
    old: &'a [&'a TextCell],
    new: &'a [TextCell],
    origins: Vec<Option<usize>>,
}

/// A cell that has no partner yet, and the nearest cells on its two sides that have. Those are given by their old index.
struct Unpaired {
    index: usize,
    above: Option<usize>,
    below: Option<usize>,
}

impl Matching<'_> {
    /// Pairs the cells whose source stands once in each text.
    fn pair_unique_sources(&mut self) {
        let old = by_source(self.old.iter().copied());
        for (source, indices) in by_source(self.new.iter()) {
            if let ([index], Some([origin])) = (&indices[..], old.get(source).map(Vec::as_slice))
                && !source.trim().is_empty()
            {
                self.origins[*index] = Some(*origin);
            }
        }
    }

    /// Pairs edited and repeated cells, the most alike first.
    fn pair_alike(&mut self) {
        let numbers_hold = (0..self.new.len()).all(|index| !self.has_other_number(index));
        let (old, new) = self.unpaired();
        let old_words: Vec<_> = old.iter().map(|from| words(&self.old[from.index].source)).collect();
        let mut candidates = Vec::new();
        for to in &new {
            let cell = &self.new[to.index];
            let new_words = words(&cell.source);
            for (from, old_words) in old.iter().zip(&old_words) {
                let was = self.old[from.index];
                let likeness = match cell.source == was.source {
                    true if cell.source.trim().is_empty() => ALIKE_IN_PLACE,
                    true => 1.0,
                    // Sources with the same words must still count for less than equal ones.
                    false => shared_part(old_words, &new_words) * 0.9,
                };
                let same_number = numbers_hold && cell.number == was.number;
                let same_place = from.above == to.above || from.below == to.below;
                if same_number || likeness >= if same_place { ALIKE_IN_PLACE } else { ALIKE_ANYWHERE } {
                    let score = likeness
                        + f64::from(same_number) * SAME_NUMBER
                        + f64::from(same_place) * SAME_PLACE
                        + f64::from(cell.kind == was.kind) * SAME_KIND;
                    candidates.push((score, to.index, from.index));
                }
            }
        }
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut taken = HashSet::new();
        for (_, index, origin) in candidates {
            if self.origins[index].is_none() && taken.insert(origin) {
                self.origins[index] = Some(origin);
            }
        }
    }

    /// Pairs cells that were written anew: between the same two neighbours there are as many of them as before.
    fn pair_rewritten(&mut self) {
        let (old, new) = self.unpaired();
        for run in new.chunk_by(|a, b| a.above == b.above) {
            let is_there = |from: &&Unpaired| (from.above, from.below) == (run[0].above, run[0].below);
            let replaced: Vec<_> = old.iter().filter(is_there).collect();
            for (to, from) in run.iter().zip(&replaced).filter(|_| run.len() == replaced.len()) {
                if self.new[to.index].kind == self.old[from.index].kind {
                    self.origins[to.index] = Some(from.index);
                }
            }
        }
    }

    /// Cells that cannot be told apart keep their order, unless all of their numbers say otherwise.
    fn order_equal_sources(&mut self) {
        for mut indices in by_source(self.new.iter()).into_values() {
            indices.retain(|&index| self.origins[index].is_some());
            let is_one_kind = indices.iter().all(|&index| self.new[index].kind == self.new[indices[0]].kind);
            if is_one_kind && indices.iter().any(|&index| self.has_other_number(index)) {
                let mut origins: Vec<_> = indices.iter().map(|&index| self.origins[index]).collect();
                origins.sort();
                for (index, origin) in indices.into_iter().zip(origins) {
                    self.origins[index] = origin;
                }
            }
        }
    }

    /// Whether a new cell's header has a number that is not its partner's.
    fn has_other_number(&self, index: usize) -> bool {
        self.new[index].number.zip(self.origins[index]).is_some_and(|(number, origin)| number != origin + 1)
    }

    /// The old cells and the new cells that have no partner.
    fn unpaired(&self) -> (Vec<Unpaired>, Vec<Unpaired>) {
        let mut paired = vec![None; self.old.len()];
        for &origin in self.origins.iter().flatten() {
            paired[origin] = Some(origin);
        }
        (gaps(&paired), gaps(&self.origins))
    }
}

fn gaps(origins: &[Option<usize>]) -> Vec<Unpaired> {
    let nearest = |index: usize| Unpaired {
        index,
        above: origins[..index].iter().rev().find_map(|origin| *origin),
        below: origins[index..].iter().find_map(|origin| *origin),
    };
    (0..origins.len()).filter(|&index| origins[index].is_none()).map(nearest).collect()
}

fn by_source<'a>(cells: impl Iterator<Item = &'a TextCell>) -> HashMap<&'a str, Vec<usize>> {
    let mut indices: HashMap<_, Vec<_>> = HashMap::new();
    for (index, cell) in cells.enumerate() {
        indices.entry(cell.source.as_str()).or_default().push(index);
    }
    indices
}

fn words(source: &str) -> HashSet<&str> {
    source.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect()
}

/// How much two sets of words have in common, from 0 to 1.
fn shared_part(a: &HashSet<&str>, b: &HashSet<&str>) -> f64 {
    (2 * a.intersection(b).count()) as f64 / (a.len() + b.len()).max(1) as f64
}
