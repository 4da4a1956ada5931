//! Copies a conversation into a new session.

use std::collections::BTreeSet;
use std::io;
use std::path::{MAIN_SEPARATOR, Path};

use pillion_process::system::private;
use pillion_store::TreeEntry;
use pillion_store::record::Entry;
use serde_json::Value;

use super::timeline::starts_turn;

/// The keys of the subagents that a log names.
pub fn subagents_in(entries: &[Entry]) -> BTreeSet<String> {
    entries
        .iter()
        .filter_map(|entry| if let Entry::Agent(agent) = entry { Some(agent.key.clone()) } else { None })
        .collect()
}

/// The entries that a fork gets: the session's own up to the end of `turn`, or of the last turn that has ended, and all
/// those of the subagents that these name. Also returns the subagents' branches, each after its parent's.
pub(super) fn entries_through(
    mut entries: Vec<TreeEntry>,
    turn: Option<u32>,
) -> Option<(Vec<TreeEntry>, BTreeSet<String>)> {
    let length = length_through(&entries, turn)?;
    let later = entries.split_off(length);
    entries.extend(later.into_iter().filter(|later| !later.branch.is_empty()));
    let mut branches = BTreeSet::new();
    entries.retain(|TreeEntry { branch, entry }| {
        let is_kept = branch.is_empty() || branches.contains(branch);
        if let (true, Entry::Agent(agent)) = (is_kept, entry) {
            branches.insert(format!("{branch}.{}", agent.key));
        }
        is_kept
    });
    Some((entries, branches))
}

fn length_through(entries: &[TreeEntry], turn: Option<u32>) -> Option<usize> {
    let mut number = 0;
    let mut length = None;
    for (index, TreeEntry { entry, .. }) in
        entries.iter().enumerate().filter(|(_, own)| own.branch.is_empty())
    {
        number += u32::from(starts_turn(entry));
        // A rewind is a turn with no end of its own.
        let is_end = matches!(entry, Entry::End { .. } | Entry::Rewind { .. });
        if is_end && turn.is_none_or(|turn| turn == number) {
            length = Some(index + 1);
        }
    }
    length
}

/// Copies the files of oversized results. Returns whether there were any.
pub(super) fn copy_results(from: &Path, to: &Path) -> io::Result<bool> {
    if !from.exists() {
        return Ok(false);
    }
    private::create_folder(to)?;
    for file in std::fs::read_dir(from)? {
        let file = file?;
        std::fs::copy(file.path(), to.join(file.file_name()))?;
    }
    Ok(true)
}

/// Makes the entries name the fork's copies of oversized results in place of the source's.
pub(super) fn point_to_own_results(entries: &mut [TreeEntry], source_id: &str, fork_id: &str) {
    let old = format!("results{MAIN_SEPARATOR}{source_id}");
    let new = format!("results{MAIN_SEPARATOR}{fork_id}");
    let mut changed_branches = BTreeSet::new();
    for TreeEntry { branch, entry } in entries {
        let mut json = serde_json::to_value(&*entry).expect("plain data");
        if replace_in_strings(&mut json, &old, &new) {
            *entry = serde_json::from_value(json).expect("only strings have changed");
            changed_branches.insert(branch.clone());
        }
        // A provider binds its reasoning to the exact text that came before it.
        if changed_branches.contains(branch)
            && let Entry::Reply(reply) = entry
        {
            reply.replay = None;
        }
    }
}

/// Returns whether any string had `old` in it.
fn replace_in_strings(value: &mut Value, old: &str, new: &str) -> bool {
    let inner: Vec<&mut Value> = match value {
        Value::String(text) if text.contains(old) => {
            *text = text.replace(old, new);
            return true;
        }
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => return false,
    };
    let mut has_changed = false;
    for value in inner {
        has_changed |= replace_in_strings(value, old, new);
    }
    has_changed
}
