//! Keeps builds from going stale by their files' times.
//!
//! A trial sees the user's own build output wherever the layer has none. If the user has built since a proposal was
//! placed, that output is newer than the proposal, and make or cargo would take it for up to date.

use std::path::{Path, PathBuf};
use std::time::Duration;

use pillion_process::{LayerKind, Layers};

use super::output::real_names;
use crate::files::disk::nanoseconds_now;
use crate::files::platform::{self, Kind, OpenFolder};

/// How many files are looked at before a trial, to spare it a rebuild: this many in any case, and this many more for each
/// millisecond that the longest trial has taken. That keeps the look to a few percent of what it can save.
const LEAST_LOOKS: usize = 1000;
const LOOKS_PER_MILLISECOND: usize = 20;
const SECOND: i64 = 1_000_000_000;

/// Decides how long it is worth looking for changes in the real folders.
#[derive(Default)]
pub(super) struct LookBudget {
    longest_trial: Duration,
    /// The real folders are known to have more files than this.
    too_few_looks: usize,
}

impl LookBudget {
    pub fn note_trial(&mut self, duration: Duration) {
        self.longest_trial = self.longest_trial.max(duration);
    }

    /// Whether anything in the real folders may have changed at or after this time.
    pub fn may_have_changed(&mut self, folders: Vec<PathBuf>, time: i64) -> bool {
        let most = LEAST_LOOKS + LOOKS_PER_MILLISECOND * self.longest_trial.as_millis() as usize;
        if most < self.too_few_looks * 2 {
            return true;
        }
        has_changed(folders, time, most).unwrap_or_else(|| {
            self.too_few_looks = most;
            true
        })
    }
}

/// `None` if `most_looks` are not enough to tell.
fn has_changed(mut waiting: Vec<PathBuf>, time: i64, most_looks: usize) -> Option<bool> {
    let mut looks_left = most_looks;
    while let Some(folder) = waiting.pop() {
        let Some(open) = OpenFolder::open(&folder) else { continue };
        for name in real_names(&folder).into_iter().filter(|name| name != ".git") {
            looks_left = looks_left.checked_sub(1)?;
            match open.look_at(&name) {
                Some(found) if found.kind == Kind::Folder => waiting.push(folder.join(name)),
                Some(found) if found.identity.changed_at >= time => return Some(true),
                _ => {}
            }
        }
    }
    Some(false)
}

/// Drops what the layer holds in a folder wherever the real file is newer, as if both had been built in one place.
pub(super) fn forget_outdated(
    layers: &dyn Layers,
    folder: &Path,
    is_placed: &dyn Fn(&Path) -> bool,
) -> std::io::Result<()> {
    for (name, own) in layers.own_folder(folder).entries {
        let path = folder.join(name);
        let Some(real) = platform::look_at(&path).filter(|_| !is_placed(&path)) else { continue };
        let is_outdated = match (own.kind, real.kind) {
            (LayerKind::Folder, Kind::Folder) if !layers.own_folder(&path).hides_real => {
                forget_outdated(layers, &path, is_placed)?;
                false
            }
            (_, Kind::Folder) => has_changed(vec![path.clone()], own.changed_at, usize::MAX) == Some(true),
            _ => real.identity.changed_at >= own.changed_at,
        };
        if is_outdated {
            layers.forget(&path)?;
        }
    }
    Ok(())
}

/// Python knows a source by its length and the second of its last change. So when a source has just been given a new
/// time, its compiled forms must go if they may come from another text of the same second: the layer's own, which had
/// the time `before`, or the real file's.
pub(super) fn forget_compiled_python(layers: &dyn Layers, path: &Path, before: Option<i64>) {
    let (Some(folder), Some(stem)) = (path.parent(), path.file_stem()) else { return };
    if path.extension().is_none_or(|extension| extension != "py") {
        return;
    }
    let latest = before.max(platform::look_at(path).map(|real| real.identity.changed_at));
    if latest.is_none_or(|latest| latest / SECOND + 1 < nanoseconds_now() / SECOND) {
        return;
    }
    let cache = folder.join("__pycache__");
    let start = [stem.as_encoded_bytes(), b"."].concat();
    for name in layers.names_in(&cache).iter().filter(|name| name.as_encoded_bytes().starts_with(&start)) {
        let _ = layers.remove(&cache.join(name));
    }
}
