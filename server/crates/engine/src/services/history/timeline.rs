//! The log only grows, so a rewind is an entry like any other. This finds the conversation that is left.

use pillion_store::record::Entry;

pub(crate) fn starts_turn(entry: &Entry) -> bool {
    matches!(entry, Entry::Prompt { .. } | Entry::Rewind { .. })
}

/// The entries that no rewind has taken back, each with the number of the turn that it belongs to.
pub(crate) fn standing(entries: Vec<Entry>) -> Vec<(u32, Entry)> {
    let turns = standing_turns(&entries);
    turns.into_iter().zip(entries).filter_map(|(turn, entry)| Some((turn?, entry))).collect()
}

/// For each entry, the number of the turn that it belongs to, or `None` if a rewind has taken it back.
pub(crate) fn standing_turns<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Vec<Option<u32>> {
    // The log is a tree: each entry follows the one before it, but for a rewind of the conversation.
    let mut parents: Vec<(Option<usize>, u32)> = Vec::new();
    let mut before_turn = Vec::new();
    for (index, entry) in entries.into_iter().enumerate() {
        let mut parent = index.checked_sub(1);
        if starts_turn(entry) {
            before_turn.push(parent);
        }
        if let Entry::Rewind { to, conversation: true, .. } = entry {
            parent =
                (*to as usize).checked_sub(1).and_then(|at| before_turn.get(at).copied()).unwrap_or(parent);
        }
        parents.push((parent, before_turn.len() as u32));
    }
    let mut turns = vec![None; parents.len()];
    std::iter::successors(parents.len().checked_sub(1), |&index| parents[index].0)
        .for_each(|index| turns[index] = Some(parents[index].1));
    turns
}
