//! Finds out what a command did to the files that the session knows, so that a rewind can offer it back.

use std::collections::HashMap;
use std::path::PathBuf;

use pillion_text::merge;

use crate::disk::{self, DiskFile, DiskStamp};
use crate::{Cause, Diff, Step, Workspace, blocking};

/// The files past this much text are not covered.
const MOST_BYTES: usize = 32 << 20;

/// Kept from one command to the next, so that only a file that has changed is read again.
#[derive(Default)]
pub(crate) struct Snapshots(HashMap<PathBuf, Snapshot>);

struct Snapshot {
    stamp: DiskStamp,
    file: Option<DiskFile>,
    /// How often the editor had saved it.
    saves: Option<u64>,
}

impl Workspace {
    /// Notes what the disk holds for these files, the most important first.
    pub async fn before_command(&self, paths: Vec<PathBuf>) {
        if paths.is_empty() {
            return;
        }
        let Snapshots(mut known) = std::mem::take(&mut *self.snapshots.lock());
        let mut snapshots: HashMap<_, _> = blocking(move || {
            let mut room = MOST_BYTES;
            let snapshot = |path: PathBuf| {
                let stamp = DiskStamp::of(&path);
                let file = match known.remove(&path).filter(|known| known.stamp.still_holds(stamp)) {
                    Some(known) => known.file,
                    None if room == 0 => return None,
                    None => disk::read(&path).ok()?,
                };
                room = room.saturating_sub(file.as_ref().map_or(0, |file| file.text.len()));
                Some((path, Snapshot { stamp, file, saves: None }))
            };
            paths.into_iter().filter_map(snapshot).collect()
        })
        .await;
        let open = self.buffers.open.lock();
        snapshots
            .iter_mut()
            .for_each(|(path, snapshot)| snapshot.saves = open.get(path).map(|buffer| buffer.saves));
        self.snapshots.lock().0 = snapshots;
    }

    /// One subagent has edited these, perhaps while another's command runs.
    pub fn leave_out_of_command(&self, paths: &[PathBuf]) {
        self.snapshots.lock().0.retain(|path, _| !paths.contains(path));
    }

    /// Records a step for each file that has changed since `before_command`, and returns those files.
    pub async fn after_command(&self) -> Vec<PathBuf> {
        let Snapshots(snapshots) = std::mem::take(&mut *self.snapshots.lock());
        if snapshots.is_empty() {
            return Vec::new();
        }
        let (same, changed): (HashMap<_, _>, HashMap<_, _>) = blocking(|| {
            snapshots.into_iter().partition(|(path, known)| known.stamp.still_holds(DiskStamp::of(path)))
        })
        .await;
        self.snapshots.lock().0 = same;
        let mut paths = Vec::new();
        for (path, Snapshot { file, saves, .. }) in changed {
            let owned = path.clone();
            let Ok(after) = blocking(move || disk::read_text(&owned)).await else { continue };
            let form = file.as_ref().map(DiskFile::form);
            // What the user saved meanwhile is theirs.
            let saved = self.buffers.open.lock().get(&path).and_then(|buffer| {
                (buffer.saves != saves.unwrap_or(0)).then(|| buffer.baseline.disk().to_string())
            });
            let before = saved.or(file.map(|file| file.text));
            if before
                .as_deref()
                .zip(after.as_deref())
                .map_or(before == after, |(a, b)| pillion_text::same_text(a, b))
            {
                continue;
            }
            paths.push(path.clone());
            let Ok(new) = self.load(&path).await.map(|draft| draft.into_readable().old_real()) else {
                continue;
            };
            // A buffer may hold unsaved text besides.
            let old = match (before, &after, &new) {
                (Some(before), Some(after), Some(new)) => {
                    merge(after, &before, new).ok().or(Some(new.clone()))
                }
                (before, after, new) if after.is_some() == new.is_some() => before,
                _ => continue,
            };
            if old != new {
                self.add_steps([Step::new(
                    self.turn(),
                    Cause::Command,
                    Diff { path, from: None, old, new },
                    form,
                )]);
            }
        }
        paths
    }
}
