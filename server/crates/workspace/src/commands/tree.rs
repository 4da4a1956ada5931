//! Every file of a workspace that is not ignored, as it was at the last scan.
//!
//! A scan costs one `stat` for each file, as `git status` does. A folder is listed again only once it has
//! changed, and always by the ignore rules that it was first listed with. So a command that edits
//! `.gitignore` cannot make old build output pass for files that it has created.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::ignoring::{IGNORE_FILE, Rules, is_never_watched, is_output_marker};
use super::scope::Scope;
use super::version::Version;
use crate::files::disk::{self, DiskStamp};
use crate::files::platform::{self, Identity, Kind, OpenFolder};
use crate::files::spelling::{ignores_case, is_within_alike};
use crate::git::{self, Indexes};

/// The folders that are met after this many files are left out.
pub(super) const MOST_FILES: usize = 200_000;
/// Starting a thread pays only for this many files.
const FILES_FOR_A_THREAD: usize = 2000;

pub(super) struct Tree {
    pub scope: Scope,
    folders: BTreeMap<PathBuf, Folder>,
    file_count: usize,
    /// An ignore file or a repository has come, gone or changed, so the tree must be made anew.
    pub has_old_rules: bool,
    /// Folders were left out because there are too many files.
    pub is_partial: bool,
    /// The files that could not be read because another program kept them to itself.
    pub held_files: BTreeSet<PathBuf>,
}

struct Folder {
    stamp: DiskStamp,
    rules: Arc<Rules>,
    ignore_file: Option<Identity>,
    /// The top of the work tree that it is in.
    repository: Option<Arc<Path>>,
    is_top: bool,
    /// False for an ignored folder, of which only the files that git tracks are watched.
    takes_new_files: bool,
    files: BTreeMap<OsString, Version>,
}

/// A file that is not as it was at the last scan. Its new version is in the tree, and is yet to be read.
pub(super) struct Difference {
    pub path: PathBuf,
    pub old: Option<Version>,
    /// How many of the folders above it are new.
    pub made_folders: usize,
}

/// What has changed in one folder.
#[derive(Default)]
struct FolderChanges {
    is_gone: bool,
    needs_listing: bool,
    has_other_rules: bool,
    /// The changed files, each with its new version unless it is gone.
    files: Vec<(OsString, Option<Version>)>,
    /// These had only just been written at the last scan, and have now been found to be the same.
    settled: Vec<(OsString, DiskStamp)>,
}

impl Folder {
    fn changes(&self, path: &Path, now: i64) -> FolderChanges {
        let Some(open) = OpenFolder::open(path) else {
            let is_gone = platform::look_at(path).is_none_or(|found| found.kind != Kind::Folder);
            return FolderChanges { is_gone, ..FolderChanges::default() };
        };
        let stamp = DiskStamp::new(open.look_at(".").map(|found| found.identity), now);
        let mut changes =
            FolderChanges { needs_listing: !self.stamp.still_holds(stamp), ..FolderChanges::default() };
        if changes.needs_listing || self.ignore_file.is_some() {
            let ignore_file = open.look_at(IGNORE_FILE).map(|found| found.identity);
            changes.has_other_rules = self.takes_new_files
                && (ignore_file != self.ignore_file || open.look_at(".git").is_some() != self.is_top);
        }
        for (name, known) in &self.files {
            let found = open.look_at(name).filter(|found| found.kind == Kind::File);
            match found.map(|found| Version::unread(found, now)) {
                Some(new) if known.stamp.still_holds(new.stamp) => {}
                Some(new) if known.still_holds(&path.join(name), &new) => {
                    changes.settled.push((name.clone(), new.stamp))
                }
                new => changes.files.push((name.clone(), new)),
            }
        }
        changes
    }
}

/// One pass over folders that are to be listed.
struct Listing<'a> {
    now: i64,
    differences: Vec<Difference>,
    /// Only a tree's first listing asks git which of the ignored files it tracks.
    indexes: Option<&'a mut Indexes>,
}

impl Tree {
    /// Also returns every file, as a difference from nothing.
    pub fn list(scope: Scope, indexes: &mut Indexes) -> (Self, Vec<Difference>) {
        let roots = scope.roots.clone();
        let mut tree = Self {
            scope,
            folders: BTreeMap::new(),
            file_count: 0,
            has_old_rules: false,
            is_partial: false,
            held_files: BTreeSet::new(),
        };
        let mut listing =
            Listing { now: disk::nanoseconds_now(), differences: Vec::new(), indexes: Some(indexes) };
        for root in roots {
            let enclosing =
                git::work_tree(&root).and_then(|top| Some((Rules::above(&root, top)?, top.into())));
            let (rules, repository) = enclosing.unzip();
            if !tree.folders.contains_key(&root) {
                tree.add_folder(&root, rules.unwrap_or_else(|| Rules::at_top(&root)), repository, true);
                tree.list_from(root, 0, &mut listing);
            }
        }
        (tree, listing.differences)
    }

    /// Brings the tree up to the disk.
    pub fn scan(&mut self) -> Vec<Difference> {
        let mut listing = Listing { now: disk::nanoseconds_now(), differences: Vec::new(), indexes: None };
        let mut changed_folders = Vec::new();
        let mut all_changes = BTreeMap::from_iter(self.changed_folders(listing.now));
        self.add_respelled_as_gone(&mut all_changes);
        for (path, changes) in all_changes {
            self.has_old_rules |= changes.has_other_rules;
            let Some(folder) = self.folders.get_mut(&path) else { continue };
            for (name, stamp) in changes.settled {
                folder.files.entry(name).and_modify(|known| known.stamp = stamp);
            }
            let count_before = folder.files.len();
            let gone =
                changes.is_gone.then(|| folder.files.keys().map(|name| (name.clone(), None)).collect());
            for (name, new) in gone.unwrap_or(changes.files) {
                let old = match new {
                    Some(new) => folder.files.insert(name.clone(), new),
                    None => folder.files.remove(&name),
                };
                listing.differences.push(Difference { path: path.join(name), old, made_folders: 0 });
            }
            self.file_count -= count_before - folder.files.len();
            if changes.is_gone {
                self.folders.remove(&path);
            } else if changes.needs_listing {
                changed_folders.push(path);
            }
        }
        changed_folders.into_iter().for_each(|path| self.list_from(path, 0, &mut listing));
        listing.differences
    }

    /// Where the disk ignores case, a name that has got another spelling is still found. Only a listing shows
    /// that it is gone.
    fn add_respelled_as_gone(&self, all_changes: &mut BTreeMap<PathBuf, FolderChanges>) {
        let mut gone_folders = Vec::new();
        let changed =
            all_changes.iter_mut().filter(|(path, changes)| changes.needs_listing && ignores_case(path));
        for (path, changes) in changed {
            let Ok(entries) = path.read_dir() else { continue };
            let Ok(listed) =
                entries.map(|entry| Ok(entry?.file_name())).collect::<std::io::Result<HashSet<_>>>()
            else {
                continue;
            };
            changes.files.retain(|(name, _)| listed.contains(name));
            let unlisted = self.folders[path].files.keys().filter(|name| !listed.contains(*name));
            changes.files.extend(unlisted.map(|name| (name.clone(), None)));
            let below =
                self.folders.range(path.clone()..).map_while(|(below, _)| below.strip_prefix(path).ok());
            let is_unlisted = |below: &&Path| below.iter().next().is_some_and(|name| !listed.contains(name));
            gone_folders.extend(below.filter(is_unlisted).map(|below| path.join(below)));
        }
        let gone = || FolderChanges { is_gone: true, ..FolderChanges::default() };
        all_changes.extend(gone_folders.into_iter().map(|path| (path, gone())));
    }

    fn changed_folders(&self, now: i64) -> Vec<(PathBuf, FolderChanges)> {
        let scan = |folders: &[(&PathBuf, &Folder)]| -> Vec<_> {
            let all = folders.iter().map(|(path, folder)| (*path, folder.changes(path, now)));
            let is_changed = |changes: &FolderChanges| {
                changes.is_gone
                    || changes.needs_listing
                    || changes.has_other_rules
                    || !changes.files.is_empty()
                    || !changes.settled.is_empty()
            };
            all.filter(|(_, changes)| is_changed(changes))
                .map(|(path, changes)| (path.clone(), changes))
                .collect()
        };
        let folders = Vec::from_iter(&self.folders);
        let threads = match self.file_count / FILES_FOR_A_THREAD {
            0 | 1 => return scan(&folders),
            wanted => wanted.min(std::thread::available_parallelism().map_or(1, usize::from)),
        };
        std::thread::scope(|scope| {
            let parts = folders.chunks(folders.len().div_ceil(threads));
            let running: Vec<_> = parts.map(|part| scope.spawn(move || scan(part))).collect();
            running.into_iter().flat_map(|thread| thread.join().expect("a scan does not panic")).collect()
        })
    }

    fn add_folder(&mut self, path: &Path, outer: Arc<Rules>, repository: Option<Arc<Path>>, is_wanted: bool) {
        let is_top = platform::look_at(&path.join(".git")).is_some();
        let ignore_file = platform::look_at(&path.join(IGNORE_FILE)).map(|found| found.identity);
        let (outer, repository) =
            if is_top { (Rules::at_top(path), Some(path.into())) } else { (outer, repository) };
        self.is_partial |= self.file_count >= MOST_FILES;
        let folder = Folder {
            stamp: DiskStamp::new(None, 0),
            rules: if ignore_file.is_some() { outer.within(path) } else { outer },
            ignore_file,
            repository,
            is_top,
            takes_new_files: is_wanted && self.file_count < MOST_FILES,
            files: BTreeMap::new(),
        };
        self.folders.insert(path.to_owned(), folder);
    }

    /// Adds what is new in a folder, and all that is below its new folders. The top levels come first.
    fn list_from(&mut self, start: PathBuf, made_folders: usize, listing: &mut Listing<'_>) {
        let mut waiting = std::collections::VecDeque::from([(start, made_folders)]);
        while let Some((path, made_folders)) = waiting.pop_front() {
            let new_folders = self.list_folder(&path, made_folders, listing);
            let Some(folder) = self.folders.get(&path) else { continue };
            let rules = folder.rules.clone();
            let repository = folder.repository.clone();
            for (below, is_wanted) in new_folders {
                self.add_folder(&below, rules.clone(), repository.clone(), is_wanted);
                waiting.push_back((below, made_folders + 1));
            }
        }
    }

    /// Adds a folder's new files, and returns its new folders, each with whether it is not ignored.
    fn list_folder(
        &mut self,
        path: &Path,
        made_folders: usize,
        listing: &mut Listing<'_>,
    ) -> Vec<(PathBuf, bool)> {
        let Some((path, mut folder)) = self.folders.remove_entry(path) else { return Vec::new() };
        let is_first = folder.stamp.identity.is_none();
        folder.stamp = DiskStamp::new(platform::look_at(&path).map(|found| found.identity), listing.now);
        let open = OpenFolder::open(&path);
        let entries = std::fs::read_dir(&path).into_iter().flatten().flatten();
        let names: Vec<_> =
            entries.map(|entry| entry.file_name()).filter(|name| !is_never_watched(name)).collect();
        // What cannot be listed now must not pass for new once it can.
        let is_output = !self.scope.roots.contains(&path) && names.iter().any(|name| is_output_marker(name));
        folder.takes_new_files &=
            !is_first || !(is_output || open.is_none() || self.file_count >= MOST_FILES);
        self.is_partial |= self.file_count >= MOST_FILES;

        let mut new_folders = Vec::new();
        for name in names {
            let below = path.join(&name);
            if folder.files.contains_key(&name) || self.folders.contains_key(&below) {
                continue;
            }
            let Some(found) = open.as_ref().and_then(|open| open.look_at(&name)) else { continue };
            let is_folder = found.kind == Kind::Folder;
            let is_wanted = folder.takes_new_files && !folder.rules.ignores(&below, is_folder);
            let mut is_tracked = || {
                let index = listing.indexes.as_mut().zip(folder.repository.as_ref());
                self.file_count < MOST_FILES
                    && index.is_some_and(|(indexes, top)| indexes.whole(top).has_at_or_below(&below))
            };
            if found.kind == Kind::Special || !(is_wanted || is_tracked()) || (self.scope.is_hidden)(&below) {
                continue;
            }
            if is_folder {
                new_folders.push((below, is_wanted));
            } else {
                folder.files.insert(name, Version::unread(found, listing.now));
                listing.differences.push(Difference { path: below, old: None, made_folders });
                self.file_count += 1;
            }
        }
        self.folders.insert(path, folder);
        new_folders
    }

    pub fn version(&self, path: &Path) -> Option<&Version> {
        self.folders.get(path.parent()?)?.files.get(path.file_name()?)
    }

    pub fn version_mut(&mut self, path: &Path) -> Option<&mut Version> {
        self.folders.get_mut(path.parent()?)?.files.get_mut(path.file_name()?)
    }

    pub fn files(&self) -> impl Iterator<Item = (PathBuf, &Version)> {
        self.folders
            .iter()
            .flat_map(|(path, folder)| folder.files.iter().map(|(name, version)| (path.join(name), version)))
    }

    pub fn versions(&self) -> impl Iterator<Item = &Version> {
        self.folders.values().flat_map(|folder| folder.files.values())
    }

    /// The top of the work tree that a file is in, or was in if its folder is gone.
    pub fn repository_of(&self, path: &Path) -> Option<Arc<Path>> {
        path.ancestors().skip(1).find_map(|above| self.folders.get(above))?.repository.clone()
    }

    pub fn repositories(&self) -> impl Iterator<Item = &Arc<Path>> {
        let is_outermost =
            |(path, folder): &(&PathBuf, &Folder)| folder.is_top || self.scope.roots.contains(path);
        self.folders.iter().filter(is_outermost).filter_map(|(_, folder)| folder.repository.as_ref())
    }

    /// Whether a path begins with another spelling of one of the roots.
    pub fn has_root_spelled_otherwise_in(&self, path: &Path) -> bool {
        let roots = &self.scope.roots;
        !roots.iter().any(|root| path.starts_with(root))
            && roots.iter().any(|root| is_within_alike(path, root))
    }

    /// Whether the next scan could find a change at this path, which need not exist yet.
    pub fn may_watch(&self, path: &Path, is_folder: bool) -> bool {
        let Some((known, folder)) =
            path.ancestors().find_map(|above| Some((above, self.folders.get(above)?)))
        else {
            return false;
        };
        let is_watched = |part: &Path| {
            !part.file_name().is_some_and(is_never_watched)
                && !folder.rules.ignores(part, is_folder || part != path)
        };
        self.version(path).is_some()
            || folder.takes_new_files
                && path.ancestors().take_while(|part| *part != known).all(is_watched)
                && !(self.scope.is_hidden)(path)
            || known == path
    }
}
