//! The log only grows, so a rewind is an entry like any other. This finds the conversation that is left.

use pillion_store::record::Entry;

pub(crate) fn starts_turn(entry: &Entry) -> bool {
    matches!(entry, Entry::Prompt { .. } | Entry::Rewind { .. })
}

/// The entries that no rewind has taken back, each with the number of the turn that it belongs to.
pub(crate) fn standing(entries: Vec<Entry>) -> Vec<(u32, Entry)> {
    // The log is a tree: each entry follows the one before it, but for a rewind of the conversation.
    let mut parents: Vec<(Option<usize>, u32)> = Vec::new();
    let mut before_turn = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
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
    let mut stands = vec![false; entries.len()];
    std::iter::successors(entries.len().checked_sub(1), |&index| parents[index].0)
        .for_each(|index| stands[index] = true);
    let numbered = entries.into_iter().zip(parents).map(|(entry, (_, turn))| (turn, entry));
    numbered.zip(stands).filter(|(_, stands)| *stands).map(|(entry, _)| entry).collect()
}
