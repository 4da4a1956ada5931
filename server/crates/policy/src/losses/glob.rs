//! Expands the globs and braces in a path, as the shell would.

use std::path::{Path, PathBuf};

use globset::Glob;

/// The most directory entries that are looked at to expand one path.
const MOST_ENTRIES: usize = 100_000;
const MOST_ALTERNATIVES: usize = 256;

/// The existing paths that the pattern stands for. Quotes are gone by now, so a name that exists as it is
/// written counts too.
pub(super) fn expand(pattern: &Path) -> Vec<PathBuf> {
    let mut entries_left = MOST_ENTRIES;
    let mut found = Vec::new();
    for alternative in without_braces(&pattern.to_string_lossy()) {
        let mut paths = vec![PathBuf::new()];
        for part in Path::new(&alternative) {
            let part = part.to_string_lossy();
            paths = paths.iter().flat_map(|folder| matches_in(folder, &part, &mut entries_left)).collect();
        }
        found.append(&mut paths);
    }
    found
}

fn matches_in(folder: &Path, pattern: &str, entries_left: &mut usize) -> Vec<PathBuf> {
    let literal = pillion_workspace::guarded(folder.join(pattern));
    if literal.symlink_metadata().is_ok() {
        return vec![literal];
    }
    let Some(glob) = Glob::new(pattern).ok().filter(|_| pattern.contains(['*', '?', '['])) else {
        return Vec::new();
    };
    let glob = glob.compile_matcher();
    let mut found = Vec::new();
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten().take(*entries_left) {
        *entries_left -= 1;
        let name = entry.file_name();
        let is_hidden = name.as_encoded_bytes().starts_with(b".") && !pattern.starts_with('.');
        if !is_hidden && glob.is_match(&name) {
            found.push(entry.path());
        }
    }
    found
}

/// `a/{b,c}` gives `a/b` and `a/c`.
fn without_braces(word: &str) -> Vec<String> {
    let mut finished = Vec::new();
    let mut waiting = vec![word.to_owned()];
    while let Some(word) = waiting.pop().filter(|_| finished.len() + waiting.len() < MOST_ALTERNATIVES) {
        let group = word.split_once('}').and_then(|(start, after)| Some((start.rsplit_once('{')?, after)));
        match group {
            Some(((before, choices), after)) if choices.contains(',') => {
                waiting.extend(choices.split(',').map(|choice| format!("{before}{choice}{after}")));
            }
            _ => finished.push(word),
        }
    }
    finished
}
