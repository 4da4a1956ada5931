//! Brings a session's layers up to the agent's view of the files, before each trial.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pillion_process::Layers;
use pillion_text::Rope;

use super::findings::{Finder, Findings};
use super::freshness::{LookBudget, forget_compiled_python, forget_outdated};
use super::output::{IgnoreCache, Sorter};
use super::placed::{LayerFiles, Placed, file_status, put, real_identity};
use super::wanted::WantedFiles;
use crate::commands::scope::Scope;
use crate::error::{Error, Failure};
use crate::files::disk::{DiskStamp, Encodings, nanoseconds_now, read_raw};
use crate::files::platform::{self, FileStatus, LINK_MODE};
use crate::limits::MOST_FILE_BYTES;

/// All that is known of one session's layers. Its methods block.
#[derive(Default)]
pub struct Stage {
    files: LayerFiles,
    ignore_cache: IgnoreCache,
    look_budget: LookBudget,
    /// The open files' texts when the layers were last prepared, and when that began, in nanoseconds since 1970.
    open_texts: BTreeMap<PathBuf, Rope>,
    prepared_at: i64,
}

/// How the layers stand as a trial is to start.
pub enum Occasion {
    /// No command runs in them, so they are mounted anew, over these folders.
    Idle {
        folders: Vec<PathBuf>,
        /// Work has gone on in the real folders since the last trial, so the newer of two files of output counts.
        follows_real_work: bool,
    },
    /// A command runs in them, such as a server, and the trial shares its mounts.
    InUse,
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> Failure {
    move |error| Error::from(error).at(path)
}

impl Stage {
    pub fn note_duration_of_trial(&mut self, duration: Duration) {
        self.look_budget.note_trial(duration);
    }

    /// Call `find_changes` first if a command has run since its last call. After a failure the layers are of no more use.
    pub fn prepare(
        &mut self,
        layers: &dyn Layers,
        scope: &Scope,
        wanted: WantedFiles,
        occasion: Occasion,
    ) -> Result<(), Failure> {
        let root = &scope.roots[0];
        let began_at = nanoseconds_now();
        let mut real_paths: BTreeSet<PathBuf> = self.files.placed.keys().cloned().collect();
        match occasion {
            Occasion::Idle { folders, follows_real_work } => {
                self.clear_away(layers, follows_real_work)
                    .and_then(|()| layers.mount(&folders))
                    .map_err(at(root))?;
            }
            Occasion::InUse => {
                layers.refresh().map_err(at(root))?;
                let overtaken =
                    self.files.left_out.extract_if(.., |path, own| own.real != real_identity(path));
                real_paths.extend(overtaken.map(|(path, _)| path));
                // The mounts may still show the old text of a file that a command holds open.
                let mut sorter = Sorter { cache: &mut self.ignore_cache, scope, layers: Some(layers) };
                let changed = sorter.real_files_changed_after(self.prepared_at).files;
                real_paths.extend(changed.into_iter().map(|(path, _)| path));
            }
        }
        for path in real_paths.iter().filter(|path| !wanted.files.contains_key(*path)) {
            self.copy_real(layers, path).map_err(at(path))?;
        }
        self.place(layers, &wanted)?;
        self.open_texts = wanted.open.into_iter().map(|(path, (_, text))| (path, text)).collect();
        self.prepared_at = began_at;
        Ok(())
    }

    /// What commands have changed in the layers since the last call.
    pub fn find_changes(&mut self, layers: &dyn Layers, scope: &Scope, encodings: &Encodings) -> Findings {
        let sorter = Sorter { cache: &mut self.ignore_cache, scope, layers: Some(layers) };
        let open_texts = &self.open_texts;
        Finder {
            layers,
            sorter,
            files: &mut self.files,
            encodings,
            open_texts,
            prepared_at: self.prepared_at,
        }
        .find()
    }

    /// Takes out of the layers whatever could hide a newer real file.
    fn clear_away(&mut self, layers: &dyn Layers, follows_real_work: bool) -> io::Result<()> {
        let LayerFiles { placed, left_out, hiding_folders, removals } = &mut self.files;
        for (path, _) in left_out.extract_if(.., |path, left_out| left_out.real != real_identity(path)) {
            layers.forget(&path)?;
        }
        // No copy can stand for a link, or for a file that is too large.
        let has_no_copy = |real: FileStatus| real.mode == LINK_MODE || real.identity.length > MOST_FILE_BYTES;
        for (path, _) in placed.extract_if(.., |path, _| platform::look_at(path).is_some_and(has_no_copy)) {
            layers.forget(&path)?;
        }
        hiding_folders.drain(..).try_for_each(|folder| layers.uncover(&folder))?;
        removals
            .drain(..)
            .filter(|path| !left_out.contains_key(path))
            .try_for_each(|path| layers.forget(&path))?;
        if follows_real_work {
            self.ignore_cache = IgnoreCache::default();
            let is_placed = |path: &Path| placed.contains_key(path) || left_out.contains_key(path);
            layers.folders().iter().try_for_each(|folder| forget_outdated(layers, folder, &is_placed))?;
        }
        Ok(())
    }

    /// Makes the layer's file the same as the real one.
    fn copy_real(&mut self, layers: &dyn Layers, path: &Path) -> io::Result<()> {
        let stamp = DiskStamp::of(path);
        let placed = self.files.placed.get(path);
        let is_current = placed.is_some_and(|placed| {
            placed.copy_of.is_some_and(|copied| copied.still_holds(stamp))
                && placed.status == file_status(layers, path)
        });
        if is_current || self.files.left_out.contains_key(path) {
            return Ok(());
        }
        let raw = match read_raw(path) {
            Ok(Some(raw)) if raw.is_link() => return Ok(()),
            Ok(raw) => raw,
            Err(Error::Folder) => None,
            Err(_) => return Ok(()),
        };
        let has_real_mode =
            file_status(layers, path).map(|found| found.mode) == raw.as_ref().map(|raw| raw.mode);
        // A file that comes back must be newer than what was built without it.
        let comes_back = raw.is_some() && placed.is_some_and(|placed| placed.raw.is_none());
        if comes_back || !has_real_mode || !self.files.holds(layers, path, raw.as_ref()) {
            put(layers, path, raw.as_ref())?;
        } else if placed.is_none() {
            return Ok(());
        }
        let placed = Placed { raw, text: None, status: file_status(layers, path), copy_of: Some(stamp) };
        self.files.placed.insert(path.to_owned(), placed);
        Ok(())
    }

    /// Puts the wanted files in place, each newer than all that the user has built.
    fn place(&mut self, layers: &dyn Layers, wanted: &WantedFiles) -> Result<(), Failure> {
        let (unchanged, mut changed): (Vec<_>, Vec<_>) = wanted.files.iter().partition(|(path, file)| {
            self.files.placed.contains_key(*path) && self.files.holds(layers, path, file.raw.as_ref())
        });
        // They keep their order, since one may be built from another.
        let mut by_age: Vec<_> = unchanged
            .iter()
            .filter_map(|(path, _)| Some((file_status(layers, path)?.modified_at, *path)))
            .collect();
        by_age.sort();
        if by_age
            .first()
            .is_some_and(|(oldest, _)| self.look_budget.may_have_changed(layers.folders(), *oldest))
        {
            for (_, path) in by_age {
                layers.touch(path).map_err(at(path))?;
                // What was compiled from the layer's own file still fits its text.
                forget_compiled_python(layers, path, None);
            }
        }
        // The deletions come first, since a file may take the name of a folder whose files go.
        changed.sort_by_key(|(_, file)| file.raw.is_some());
        changed.iter().try_for_each(|(path, file)| put(layers, path, file.raw.as_ref()).map_err(at(path)))?;
        for (path, file) in &wanted.files {
            let status = file_status(layers, path);
            let placed = Placed { raw: file.raw.clone(), text: file.text.clone(), status, copy_of: None };
            self.files.placed.insert(path.clone(), placed);
            self.files.left_out.remove(path);
        }
        Ok(())
    }
}
