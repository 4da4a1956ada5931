//! Finds what commands have changed in a layer, and makes of it the changes to propose.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use pillion_process::{LayerKind, LayerStatus, Layers};
use pillion_text::{EditShape, Rope, with_endings_of};

use super::output::{FolderRules, Sorter, real_names};
use super::placed::{LayerFiles, LeftOut, Placed, file_status, read_file, real_identity};
use super::wanted::NEW_FILE_MODE;
use crate::changes::plan::FileChange;
use crate::files::disk::{DiskFile, Encodings, Form, Raw, read_raw};
use crate::files::platform::{self, Kind};

/// More new files than this from one command are output that the project has not said to ignore.
const MOST_NEW_FILES: usize = 1000;
const EXECUTABLE: u32 = 0o111;

#[derive(Default)]
pub struct Findings {
    pub changes: Vec<FileChange>,
    /// These have changed in a way that no proposal can hold, and stay so for later trials.
    pub left_out: Vec<PathBuf>,
    /// These have also changed on disk meanwhile, so the trial's change is dropped.
    pub overtaken: Vec<PathBuf>,
    /// The layers hold a change that has been left out, now or earlier.
    pub holds_left_out: bool,
}

pub(super) struct Finder<'a> {
    pub layers: &'a dyn Layers,
    pub sorter: Sorter<'a>,
    pub files: &'a mut LayerFiles,
    pub encodings: &'a Encodings,
    /// The open files' texts, and the time, when the layers were last prepared.
    pub open_texts: &'a BTreeMap<PathBuf, Rope>,
    pub prepared_at: i64,
}

/// A file as the trial found it.
enum Before {
    Missing,
    File {
        file: DiskFile,
        text_in_view: String,
    },
    /// It could not be read, or is too large.
    Unreadable,
    /// It has changed on disk since, and its old text is not known.
    Overtaken,
}

impl Finder<'_> {
    pub fn find(mut self) -> Findings {
        self.files.hiding_folders.clear();
        self.files.removals.clear();
        let mut paths: BTreeSet<PathBuf> =
            self.files.placed.keys().chain(self.files.left_out.keys()).cloned().collect();
        for root in &self.sorter.scope.roots {
            let rules = self.sorter.at_root(root);
            self.walk(root, &rules, false, &mut paths);
        }
        let layers = self.layers;
        let mut changed: Vec<_> = paths.into_iter().map(|path| (file_status(layers, &path), path)).collect();
        changed.retain(|(status, path)| {
            let placed = self.files.placed.get(path).map(|placed| placed.status);
            placed.or(self.files.left_out.get(path).map(|left_out| left_out.status)) != Some(*status)
        });
        let is_new = |files: &LayerFiles, path: &Path| {
            !files.placed.contains_key(path) && real_identity(path).is_none()
        };
        let has_too_many =
            changed.iter().filter(|(_, path)| is_new(self.files, path)).count() > MOST_NEW_FILES;
        let mut findings = Findings::default();
        for (status, path) in changed {
            if has_too_many && is_new(self.files, &path) {
                self.leave_out(path, status, &mut findings);
            } else {
                self.examine(path, status, &mut findings);
            }
        }
        findings.holds_left_out =
            self.files.left_out.values().any(|own| own.status.is_some() || own.real.is_some());
        findings
    }

    /// Adds the reviewed files in a folder that the layer has, or hides. `is_hiding` says that a folder above hides its real one.
    fn walk(&mut self, folder: &Path, rules: &FolderRules, is_hiding: bool, paths: &mut BTreeSet<PathBuf>) {
        let own = self.layers.own_folder(folder);
        let mut hidden = Vec::new();
        if is_hiding || own.hides_real {
            let own_names: BTreeSet<_> = own.entries.iter().map(|(name, _)| name).collect();
            for name in real_names(folder).iter().filter(|name| !own_names.contains(name)) {
                self.sorter.real_files(rules, &folder.join(name), &mut hidden);
            }
        }
        self.files.hiding_folders.extend(own.hides_real.then(|| folder.to_owned()));
        for (name, status) in &own.entries {
            let path = folder.join(name);
            let is_folder = status.kind == LayerKind::Folder;
            let is_real_folder = platform::look_at(&path).map(|real| real.kind == Kind::Folder);
            if status.kind == LayerKind::Removal || is_real_folder == Some(!is_folder) {
                self.sorter.real_files(rules, &path, &mut hidden);
            }
            match status.kind {
                LayerKind::Folder => {
                    let Some(within) = self.sorter.within(rules, &path) else { continue };
                    self.walk(&path, &within, is_hiding || own.hides_real, paths);
                }
                LayerKind::Removal
                    if self.is_reviewed_removal(rules, &path, is_real_folder == Some(true)) =>
                {
                    self.files.removals.push(path)
                }
                LayerKind::File | LayerKind::Link if self.sorter.is_reviewed(rules, &path) => {
                    paths.insert(path);
                }
                _ => {}
            }
        }
        // A real file that has come since was not there for the command to remove.
        hidden.retain(|(_, real)| real.identity.changed_at <= self.prepared_at);
        paths.extend(hidden.into_iter().map(|(path, _)| path));
    }

    fn is_reviewed_removal(&mut self, rules: &FolderRules, path: &Path, is_folder: bool) -> bool {
        match is_folder {
            true => self.sorter.within(rules, path).is_some(),
            false => self.files.placed.contains_key(path) || self.sorter.is_reviewed(rules, path),
        }
    }

    fn has_changed_on_disk(&self, path: &Path) -> bool {
        real_identity(path).is_some_and(|real| real.changed_at > self.prepared_at)
    }

    fn before(&self, path: &Path) -> Before {
        let of_raw = |raw: Option<Raw>, text_in_view: Option<String>| match raw {
            Some(raw) => {
                let file = self.encodings.decode(path, raw);
                Before::File { text_in_view: text_in_view.unwrap_or_else(|| file.text.clone()), file }
            }
            None => Before::Missing,
        };
        if let Some(placed) = self.files.placed.get(path) {
            return of_raw(placed.raw.clone(), placed.text.as_deref().map(str::to_owned));
        }
        let is_newer = self.has_changed_on_disk(path);
        match (read_raw(path), self.open_texts.get(path)) {
            (Ok(Some(raw)), Some(text)) if is_newer => {
                let file = self.encodings.decode(path, raw);
                let text = text.to_string();
                Before::File { file: DiskFile { text: text.clone(), ..file }, text_in_view: text }
            }
            (Ok(Some(_)), None) if is_newer => Before::Overtaken,
            (Ok(raw), _) => of_raw(raw, None),
            (Err(crate::Error::Folder), _) => Before::Missing,
            (Err(_), _) => Before::Unreadable,
        }
    }

    fn examine(&mut self, path: PathBuf, status: Option<LayerStatus>, findings: &mut Findings) {
        let raw = status.and_then(|status| read_file(self.layers, &path, status));
        if status.is_some() && raw.is_none() {
            return self.leave_out(path, status, findings);
        }
        // The user's own change to a file may show through the layer.
        let was_as_real = self.files.placed.get(&path).is_some_and(|placed| placed.copy_of.is_some());
        if (was_as_real || self.has_changed_on_disk(&path)) && read_raw(&path).is_ok_and(|real| real == raw) {
            return self.note_placed(path, raw, status);
        }
        let old = match self.before(&path) {
            Before::Missing => None,
            Before::File { file, text_in_view } => Some((file, text_in_view)),
            Before::Unreadable => return self.leave_out(path, status, findings),
            Before::Overtaken => {
                findings.overtaken.push(path.clone());
                return self.note_placed(path, raw, status);
            }
        };
        let declared = old.as_ref().map(|(old, _)| old.format).or_else(|| self.encodings.of(&path));
        let new = raw.clone().map(|raw| DiskFile::of(raw, declared));
        let [old_file, new_file] = [old.as_ref().map(|(old, _)| old), new.as_ref()];
        let [old_text, new_text] = [old_file, new_file].map(|file| file.map(|file| &file.text));
        let [was_executable, is_executable] =
            [old_file, new_file].map(|file| file.is_some_and(|file| file.raw.mode & EXECUTABLE != 0));
        let has_new_mode = new.is_some() && was_executable != is_executable;
        // Only the proposal of a new file holds a mode.
        let can_take_mode = real_identity(&path).is_none();
        if old_file.into_iter().chain(new_file).any(|file| file.lack_of_text().is_some()) {
            return match old_text == new_text {
                true => self.keep_as_left_out(path, status),
                false => self.leave_out(path, status, findings),
            };
        } else if has_new_mode
            && !can_take_mode
            && old_text == new_text
            && !self.files.placed.contains_key(&path)
        {
            return self.leave_out(path, status, findings);
        }
        findings.left_out.extend((has_new_mode && !can_take_mode).then(|| path.clone()));
        if old_text != new_text || has_new_mode && can_take_mode {
            let in_view = |new: &String| match &old {
                Some((old, text_in_view)) if old.text != *text_in_view => with_endings_of(text_in_view, new),
                _ => new.clone(),
            };
            let mode = if is_executable { NEW_FILE_MODE | EXECUTABLE } else { NEW_FILE_MODE };
            findings.changes.push(FileChange {
                path: path.clone(),
                from: None,
                base: old.as_ref().map(|(_, text_in_view)| text_in_view.clone()),
                text: new_text.map(in_view),
                form: new_file
                    .filter(|new| can_take_mode && (has_new_mode || !new.format.is_utf8()))
                    .map(|new| Form { format: new.format, mode }),
                shape: EditShape::WholeFile,
            });
        }
        self.note_placed(path, raw, status);
    }

    /// The next trial gives this file the agent's text, whatever has become of the proposal by then.
    fn note_placed(&mut self, path: PathBuf, raw: Option<Raw>, status: Option<LayerStatus>) {
        self.files.left_out.remove(&path);
        self.files.placed.insert(path, Placed { raw, text: None, status, copy_of: None });
    }

    fn leave_out(&mut self, path: PathBuf, status: Option<LayerStatus>, findings: &mut Findings) {
        // A build that makes the same file again is no news.
        if status.is_some() || real_identity(&path).is_some() {
            findings.left_out.extend((!self.files.left_out.contains_key(&path)).then(|| path.clone()));
        }
        self.keep_as_left_out(path, status);
    }

    fn keep_as_left_out(&mut self, path: PathBuf, status: Option<LayerStatus>) {
        self.files.placed.remove(&path);
        self.files.left_out.insert(path.clone(), LeftOut { status, real: real_identity(&path) });
    }
}
