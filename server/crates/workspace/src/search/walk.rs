//! Walks over a folder, with the ignore files that git would apply there.
//!
//! Those are the ones from the top of the repository down, or with no repository from the workspace's root down.
//! A folder that they ignore can still be walked, by naming it. Only its own ignore files count then.

use std::collections::VecDeque;
use std::fs::FileType;
use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};

use crate::git::work_tree;

/// How many entries are looked at, to explain why something was not found.
pub(super) const MOST_ENTRIES_LOOKED_AT: usize = 100_000;

/// A walk over `place`. It starts further up, so that the ignore files on the way count.
#[derive(Clone)]
pub(super) struct Walk {
    start: PathBuf,
    place: PathBuf,
    is_in_repository: bool,
    takes_ignored: bool,
    /// Whether ignore files further up name the place.
    pub is_ignored_place: bool,
}

/// The top of the repository that `folder` is part of. One that ignores the whole folder does not count, as when
/// a home folder is a repository that ignores `*`.
pub fn repository_of(folder: &Path) -> Option<&Path> {
    work_tree(folder).filter(|top| Walk::from_top(top, folder, true).arrives())
}

impl Walk {
    pub fn new(root: &Path, place: &Path, takes_ignored: bool) -> Self {
        let is_inside = place.starts_with(root);
        let repository = match work_tree(place) {
            Some(top) if is_inside && !top.starts_with(root) => repository_of(root),
            top => top,
        };
        let top = repository.unwrap_or(if is_inside { root } else { place });
        let walk = Self::from_top(top, place, repository.is_some());
        let is_ignored_place = !walk.arrives();
        let start = if is_ignored_place || takes_ignored { place } else { top };
        Self { start: start.to_owned(), takes_ignored, is_ignored_place, ..walk }
    }

    fn from_top(top: &Path, place: &Path, is_in_repository: bool) -> Self {
        Self {
            start: top.to_owned(),
            place: place.to_owned(),
            is_in_repository,
            takes_ignored: false,
            is_ignored_place: false,
        }
    }

    fn arrives(&self) -> bool {
        self.start == self.place || self.builder(Some(0)).build().flatten().any(|entry| self.holds(&entry))
    }

    /// `depth` counts from the place. The entries include the folders on the way there, but nothing beside those.
    pub fn builder(&self, depth: Option<usize>) -> WalkBuilder {
        let steps = self.steps();
        let place = self.place.clone();
        let mut builder = WalkBuilder::new(&self.start);
        builder.standard_filters(!self.takes_ignored).hidden(false).parents(false);
        builder.require_git(self.is_in_repository).current_dir(&self.start);
        builder.max_depth(depth.map(|depth| steps + depth)).filter_entry(move |entry| {
            !entry.file_name().eq_ignore_ascii_case(".git")
                && (entry.depth() > steps || place.starts_with(entry.path()))
        });
        builder
    }

    /// How many folders lie on the way from the start to the place.
    fn steps(&self) -> usize {
        self.place.components().count() - self.start.components().count()
    }

    fn holds(&self, entry: &DirEntry) -> bool {
        entry.depth() >= self.steps()
    }

    /// All under the place, each with its depth. If the place is a file, that is all.
    pub fn entries(&self, depth: Option<usize>) -> impl Iterator<Item = (DirEntry, usize)> + use<> {
        self.below_place(self.builder(depth).build())
    }

    /// The same in the order of their names, so that a list which is cut short is always the same.
    pub fn sorted_entries(&self, depth: Option<usize>) -> impl Iterator<Item = (DirEntry, usize)> + use<> {
        self.below_place(self.builder(depth).sort_by_file_name(Ord::cmp).build())
    }

    fn below_place(&self, walk: ignore::Walk) -> impl Iterator<Item = (DirEntry, usize)> + use<> {
        let steps = self.steps();
        walk.flatten().filter_map(move |entry| {
            let depth = entry.depth().checked_sub(steps)?;
            (depth > 0 || !is_folder(&entry)).then_some((entry, depth))
        })
    }
}

pub(super) fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}

/// What is under `folder`, ignored or not, but for `.git`. The shallow entries come first, and the number is bounded.
pub(super) fn everything_under(folder: &Path) -> Vec<(PathBuf, FileType)> {
    let mut all = Vec::new();
    let mut folders = VecDeque::from([folder.to_owned()]);
    while let Some(folder) = folders.pop_front().filter(|_| all.len() < MOST_ENTRIES_LOOKED_AT) {
        let entries = entries_of(&folder);
        folders.extend(entries.iter().filter(|(_, kind)| kind.is_dir()).map(|(path, _)| path.clone()));
        all.extend(entries);
    }
    all
}

/// A folder's own entries by name, ignored or not, but for `.git`.
pub(super) fn entries_of(folder: &Path) -> Vec<(PathBuf, FileType)> {
    let entries = folder.read_dir().into_iter().flatten().flatten().take(MOST_ENTRIES_LOOKED_AT);
    let entries = entries.filter(|entry| !entry.file_name().eq_ignore_ascii_case(".git"));
    let mut entries: Vec<_> =
        entries.filter_map(|entry| Some((entry.path(), entry.file_type().ok()?))).collect();
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    entries
}
