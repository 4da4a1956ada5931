//! Tells output from the files that are reviewed, by the ignore files as a trial sees them.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pillion_process::Layers;

use crate::commands::ignoring::{IGNORE_FILE, Rules, is_never_watched, is_output_folder, is_output_marker};
use crate::commands::scope::Scope;
use crate::files::disk::{decode, read_raw};
use crate::files::platform::{self, FileStatus, Kind, OpenFolder};
use crate::git::{self, Indexes};
use crate::limits::MOST_FILE_BYTES;

/// What has been read of the ignore files and of git's index.
#[derive(Default)]
pub(super) struct IgnoreCache {
    /// The rules that hold from outside each root.
    above_roots: HashMap<PathBuf, Arc<Rules>>,
    folders: HashMap<PathBuf, IgnoreFile>,
    indexes: Indexes,
}

/// One folder's ignore file, with the rules that hold around that folder and within it.
struct IgnoreFile {
    bytes: Vec<u8>,
    outer: Arc<Rules>,
    within: Arc<Rules>,
}

pub(super) struct Sorter<'a> {
    pub cache: &'a mut IgnoreCache,
    pub scope: &'a Scope,
    /// `None` to go by the disk alone.
    pub layers: Option<&'a dyn Layers>,
}

/// What holds for the names in one folder.
#[derive(Clone)]
pub(super) struct FolderRules {
    rules: Arc<Rules>,
    /// The folder is output itself, so only the files in it that git tracks are reviewed.
    is_output: bool,
}

/// What a walk of the disk has found.
#[derive(Default)]
pub(super) struct RealFiles {
    pub files: Vec<(PathBuf, FileStatus)>,
    /// All the folders that were searched.
    pub folders: Vec<PathBuf>,
}

pub(super) fn real_names(folder: &Path) -> Vec<OsString> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name()).collect()
}

impl Sorter<'_> {
    pub fn at_root(&mut self, root: &Path) -> FolderRules {
        let above = self.cache.above_roots.entry(root.to_owned()).or_insert_with(|| {
            git::work_tree(root)
                .and_then(|top| Rules::above(root, top))
                .unwrap_or_else(|| Rules::at_top(root))
        });
        let above = above.clone();
        FolderRules { rules: self.with_ignore_file(above, root), is_output: false }
    }

    /// Whether a file is one whose changes the user reviews.
    pub fn is_reviewed(&mut self, around: &FolderRules, path: &Path) -> bool {
        !self.is_out_of_bounds(path)
            && (!around.is_output && !around.rules.ignores(path, false) || self.is_tracked(path))
    }

    /// `None` for a folder that holds nothing but output.
    pub fn within(&mut self, around: &FolderRules, folder: &Path) -> Option<FolderRules> {
        if self.is_out_of_bounds(folder) {
            return None;
        }
        let is_output = around.is_output
            || around.rules.ignores(folder, true)
            || is_output_folder(folder)
            || self.layers.is_some_and(|layers| {
                layers.own_folder(folder).entries.iter().any(|(name, _)| is_output_marker(name))
            });
        match is_output {
            true => self.is_tracked(folder).then(|| FolderRules { is_output, ..around.clone() }),
            false => {
                Some(FolderRules { rules: self.with_ignore_file(around.rules.clone(), folder), is_output })
            }
        }
    }

    /// The reviewed files that the disk has at or below a path.
    pub fn real_files(&mut self, around: &FolderRules, path: &Path, found: &mut Vec<(PathBuf, FileStatus)>) {
        match platform::look_at(path) {
            Some(status) if status.kind == Kind::File && self.is_reviewed(around, path) => {
                found.push((path.to_owned(), status))
            }
            Some(status) if status.kind == Kind::Folder => {
                let Some(rules) = self.within(around, path) else { return };
                real_names(path).iter().for_each(|name| self.real_files(&rules, &path.join(name), found));
            }
            _ => {}
        }
    }

    /// The reviewed files that have changed on disk after this time.
    pub fn real_files_changed_after(&mut self, time: i64) -> RealFiles {
        let mut waiting =
            Vec::from_iter(self.scope.roots.iter().map(|root| (root.clone(), self.at_root(root))));
        let mut found = RealFiles::default();
        while let Some((folder, rules)) = waiting.pop() {
            let open = OpenFolder::open(&folder);
            for name in real_names(&folder) {
                match open.as_ref().and_then(|open| open.look_at(&name)) {
                    Some(status) if status.kind == Kind::Folder => {
                        let path = folder.join(name);
                        waiting.extend(self.within(&rules, &path).map(|rules| (path, rules)));
                    }
                    Some(status) if status.kind == Kind::File && status.identity.changed_at > time => {
                        let path = Some(folder.join(name)).filter(|path| self.is_reviewed(&rules, path));
                        found.files.extend(path.map(|path| (path, status)));
                    }
                    _ => {}
                }
            }
            found.folders.push(folder);
        }
        found
    }

    fn is_out_of_bounds(&self, path: &Path) -> bool {
        path.file_name().is_some_and(is_never_watched) || (self.scope.is_hidden)(path)
    }

    fn is_tracked(&mut self, path: &Path) -> bool {
        // Most output is not on disk at all, which spares reading the index.
        platform::look_at(path).is_some()
            && git::work_tree(path)
                .is_some_and(|top| self.cache.indexes.whole(&top.into()).has_at_or_below(path))
    }

    fn with_ignore_file(&mut self, outer: Arc<Rules>, folder: &Path) -> Arc<Rules> {
        let file = folder.join(IGNORE_FILE);
        // A folder that a trial has removed still has its ignore file on disk.
        let in_layer = self.layers.and_then(|layers| layers.read(&file, MOST_FILE_BYTES).ok());
        let Some(bytes) = in_layer.or_else(|| Some(read_raw(&file).ok()??.bytes.to_vec())) else {
            return outer;
        };
        if let Some(known) = self.cache.folders.get(folder)
            && Arc::ptr_eq(&known.outer, &outer)
            && known.bytes == bytes
        {
            return known.within.clone();
        }
        let rules = outer.clone().with_patterns(folder, &decode(&bytes).unwrap_or_default());
        self.cache.folders.insert(folder.to_owned(), IgnoreFile { bytes, outer, within: rules.clone() });
        rules
    }
}
