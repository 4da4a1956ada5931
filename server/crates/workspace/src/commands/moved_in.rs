//! Finds the files that seem new, and were only moved in from where nothing is kept.
//!
//! A rewind deletes a new file. If a command has moved an ignored or secret file to a name that is watched,
//! that would delete its only copy.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::rewrites::Rewrites;
use super::scan::{FileChanges, Scan};
use crate::changes::attribution::Rewrite;
use crate::files::disk::tick_of;
use crate::files::platform;
use crate::files::spelling::ignores_case;

/// Takes such files out of the rewrites, and names them as not kept. It also names the ignored files that have
/// come along in a folder. `last_scan_at` is in nanoseconds since 1970.
pub(super) fn exclude(rewrites: &mut Rewrites, scan: &Scan, last_scan_at: i64) {
    let recorded: HashSet<&Path> = rewrites.files.iter().map(|(path, _)| &**path).collect();
    let is_recorded = |changes: &&FileChanges| recorded.contains(&*changes.path);
    let old_versions = scan.changes.iter().filter(is_recorded).flat_map(|changes| &changes.transitions);
    let coming_back: HashSet<u64> =
        old_versions.filter_map(|(old, _)| Some(old.as_ref()?.stamp.identity?.inode)).collect();
    // Few commands move a file in, so most need not pay for hashing every text that they have changed.
    let with_old_text = LazyCell::new(|| files_with_an_old_text(&rewrites.files));

    let mut moved_in = BTreeSet::<PathBuf>::new();
    let mut moved_folders = BTreeSet::new();
    let is_new = |changes: &&FileChanges| changes.transitions.first().is_some_and(|(old, _)| old.is_none());
    for changes in scan.changes.iter().filter(is_new).filter(is_recorded) {
        let Some(birth) =
            platform::birth(&changes.path).filter(|birth| birth.at < last_scan_at - tick_of(birth.at))
        else {
            continue;
        };
        // The disks that ignore case include those on which a file's inode does not last.
        let comes_back = coming_back.contains(&birth.inode)
            || with_old_text.contains(&changes.path) && changes.path.parent().is_some_and(ignores_case);
        if !birth.has_other_names && !comes_back {
            moved_in.insert(changes.path.clone());
        }
        moved_folders.extend(changes.path.ancestors().skip(1).take(changes.made_folders));
    }
    drop(with_old_text);
    let watched: HashSet<&Path> = scan.changes.iter().flat_map(|changes| changes.path.ancestors()).collect();
    let entries =
        moved_folders.into_iter().flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
    let came_along = entries.map(|entry| entry.path()).filter(|path| !watched.contains(&**path));
    rewrites.not_kept.extend(came_along);
    rewrites.files.retain(|(path, _)| !moved_in.contains(path));
    rewrites.not_kept.extend(moved_in);
}

/// The files that now hold a text which one of the files held before.
fn files_with_an_old_text(files: &[(PathBuf, Vec<Rewrite>)]) -> HashSet<&PathBuf> {
    let old_texts: HashSet<&str> =
        files.iter().filter_map(|(_, of_file)| of_file.first()?.old.as_deref()).collect();
    let has_old_text = |(_, of_file): &&(PathBuf, Vec<Rewrite>)| {
        of_file.last().and_then(|last| last.new.as_deref()).is_some_and(|text| old_texts.contains(text))
    };
    files.iter().filter(has_old_text).map(|(path, _)| path).collect()
}
