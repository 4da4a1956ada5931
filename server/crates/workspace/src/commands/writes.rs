//! The writes that a session's commands are seen to make.
//!
//! A file is looked at just before a command writes it, and again when that write is over. Whatever else
//! happens to it, before, between or after, is somebody else's work.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use super::tree::Tree;
use super::version::{Content, Version};
use crate::files::disk::nanoseconds_now;
use crate::files::platform::{self, Kind};
use crate::files::spelling::as_listed;
use crate::limits::MOST_FILE_BYTES;

/// How many bytes are held in memory between two scans, over all files.
const MOST_HELD_BYTES: u64 = 128 << 20;
/// A larger file is read after its first write only, or a log that is opened for each line would be
/// read for each line.
const MOST_BYTES_READ_OFTEN: u64 = 256 << 10;

/// A file before and after. `None` is no file.
pub(super) type Transition = (Option<Version>, Option<Version>);

#[derive(Default)]
pub(super) struct Writes {
    files: BTreeMap<PathBuf, Written>,
    /// For each folder that is being moved, the files that were in it.
    folders: HashMap<PathBuf, Vec<PathBuf>>,
    /// For each open write whose path is not spelled as the disk has it, the path that it is kept under.
    listed_paths: HashMap<PathBuf, Vec<PathBuf>>,
    held_bytes: u64,
}

#[derive(Default)]
struct Written {
    /// Runs of writes after which somebody else changed the file.
    earlier: Vec<Transition>,
    /// The file before the latest run of writes.
    start: Option<Version>,
    /// The file after the last write that is over.
    end: Option<Version>,
    open_writes: u32,
    ended_writes: u32,
    /// When the latest write began, in nanoseconds since 1970, if there was a file then.
    last_begun_at: Option<i64>,
}

impl Written {
    /// Whether somebody else has put a new file in this one's place, while a command only held the old one open.
    /// What the command itself moves there is older than the move.
    fn is_replaced(&self, path: &Path) -> bool {
        self.last_begun_at.is_some_and(|begun_at| platform::born_at(path).is_some_and(|born| born > begun_at))
    }
}

fn is_unchanged(path: &Path, then: Option<&Version>, now: Option<&Version>) -> bool {
    match (then, now) {
        (Some(then), Some(now)) => then.still_holds(path, now),
        (then, now) => then.is_none() && now.is_none(),
    }
}

fn is_folder(path: &Path) -> bool {
    platform::look_at(path).is_some_and(|found| found.kind == Kind::Folder)
}

fn files_below(tree: &Tree, folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let mut waiting = vec![folder.to_owned()];
    while let Some(folder) = waiting.pop() {
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            let list = if is_folder { &mut waiting } else { &mut files };
            list.extend(Some(entry.path()).filter(|path| tree.may_watch(path, is_folder)));
        }
    }
    files
}

impl Writes {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub fn has_at_or_below(&self, path: &Path) -> bool {
        self.files.range(path.to_owned()..).next().is_some_and(|(first, _)| first.starts_with(path))
    }

    /// Returns false for a path that is not watched.
    pub fn begin(&mut self, tree: &Tree, named: &Path) -> bool {
        if !tree.may_watch(named, false) && !tree.has_root_spelled_otherwise_in(named) {
            return false;
        }
        let path = &as_listed(named);
        if path != named && !tree.may_watch(path, false) {
            return false;
        }
        if is_folder(path) {
            if !tree.may_watch(path, true) {
                return false;
            }
            let files = files_below(tree, path);
            files.iter().for_each(|file| self.begin_file(tree, file));
            self.folders.entry(path.to_owned()).or_default().extend(files);
        }
        self.begin_file(tree, path);
        if path != named {
            self.listed_paths.entry(named.to_owned()).or_default().push(path.clone());
        }
        true
    }

    pub fn end(&mut self, tree: &Tree, named: &Path) {
        let begun = self.listed_paths.get_mut(named).and_then(Vec::pop).unwrap_or_else(|| named.to_owned());
        self.listed_paths.retain(|_, open| !open.is_empty());
        if begun != named {
            platform::drop_cache_of(&begun);
        }
        self.end_file(&begun);
        self.folders.remove(&begun).into_iter().flatten().for_each(|file| self.end_file(&file));
        let path = as_listed(named);
        // A folder may have been moved here with files that were never named, or a name may have changed its spelling.
        let arrived = match is_folder(&path) {
            true if tree.may_watch(&path, true) => files_below(tree, &path),
            false if path != begun && tree.may_watch(&path, false) => vec![path],
            _ => return,
        };
        for file in arrived {
            let start = tree.version(&file).cloned();
            let new = || Written { start, ..Written::default() };
            let written = self.files.entry(file.clone()).or_insert_with(new);
            written.open_writes += 1;
            written.last_begun_at = None;
            self.end_file(&file);
        }
    }

    fn read(&mut self, path: &Path, version: Option<Version>, most_bytes: u64) -> Option<Version> {
        let version = version?;
        if version.length() > most_bytes || self.held_bytes + version.length() > MOST_HELD_BYTES {
            return Some(version);
        }
        self.held_bytes += version.length();
        version.read(path)
    }

    fn begin_file(&mut self, tree: &Tree, path: &Path) {
        let now = Version::look_at(path);
        let begun_at = now.is_some().then(nanoseconds_now);
        let mut written = match self.files.remove(path) {
            Some(written)
                if written.open_writes > 0 || is_unchanged(path, written.end.as_ref(), now.as_ref()) =>
            {
                written
            }
            Some(Written { mut earlier, start, end, .. }) => {
                earlier.push((start, end));
                let start = self.read(path, now, MOST_FILE_BYTES);
                Written { earlier, start, ..Written::default() }
            }
            None => {
                let known = tree.version(path).filter(|known| is_unchanged(path, Some(known), now.as_ref()));
                let start = known.cloned().or_else(|| self.read(path, now, MOST_FILE_BYTES));
                Written { start, ..Written::default() }
            }
        };
        written.open_writes += 1;
        written.last_begun_at = begun_at;
        self.files.insert(path.to_owned(), written);
    }

    fn end_file(&mut self, path: &Path) {
        let Some((path, mut written)) = self.files.remove_entry(path) else { return };
        written.open_writes = written.open_writes.saturating_sub(1);
        if written.open_writes == 0 {
            if let Some(Version { content: Content::InMemory(bytes), .. }) = written.end.take() {
                self.held_bytes = self.held_bytes.saturating_sub(bytes.len() as u64);
            }
            let most_bytes = if written.ended_writes == 0 { MOST_FILE_BYTES } else { MOST_BYTES_READ_OFTEN };
            written.end = match written.is_replaced(&path) {
                true => written.start.clone(),
                false => self.read(&path, Version::look_at(&path), most_bytes),
            };
            written.ended_writes += 1;
        }
        // A temporary file that has come and gone is not worth its memory.
        let is_nothing = written.open_writes == 0
            && written.earlier.is_empty()
            && written.start.is_none()
            && written.end.is_none();
        if !is_nothing {
            self.files.insert(path, written);
        }
    }

    /// What the commands have done to each file, given each one's version now. A write that is not over
    /// counts as far as it has come, and goes on from there.
    pub fn take(
        &mut self,
        version_now: impl Fn(&Path) -> Option<Version>,
    ) -> HashMap<PathBuf, Vec<Transition>> {
        self.held_bytes = 0;
        let mut transitions = HashMap::new();
        for (path, written) in std::mem::take(&mut self.files) {
            let now = version_now(&path);
            let is_replaced = written.open_writes > 0 && written.is_replaced(&path);
            let Written { mut earlier, start, end, open_writes, last_begun_at, .. } = written;
            let is_as_left = open_writes > 0 || is_unchanged(&path, end.as_ref(), now.as_ref());
            if !is_replaced {
                earlier.push((start, if is_as_left { now.clone() } else { end }));
            }
            if open_writes > 0 {
                let going_on = Written { start: now, open_writes, last_begun_at, ..Written::default() };
                self.files.insert(path.clone(), going_on);
            }
            transitions.insert(path, earlier);
        }
        transitions
    }
}
