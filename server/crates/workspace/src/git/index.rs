//! Reads git's index, which tells whether git has a file's bytes. Nothing here runs one of git's filters.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::locate;
use super::run::run_with_input;
use crate::files::platform::{self, Identity};

/// For more files than this, the whole index is read.
const MOST_NAMED: usize = 100;

pub(crate) struct IndexEntry {
    pub blob: Box<str>,
    /// The file as git last saw it. The index keeps only the lower 32 bits of its inode and length.
    seen: Option<Identity>,
    /// The time of the file's last write then, in nanoseconds since 1970.
    seen_written_at: Option<i64>,
}

#[derive(Default)]
pub(crate) struct Index {
    entries: BTreeMap<PathBuf, IndexEntry>,
    written_at: i64,
}

impl Index {
    /// With no paths, the whole index.
    fn read(top: &Path, paths: &[&Path]) -> Self {
        let written_at = index_identity(top).map_or(0, |identity| identity.changed_at);
        let names = paths.iter().filter_map(|path| path.strip_prefix(top).ok()).map(Path::as_os_str);
        let arguments =
            ["ls-files", "--stage", "--debug", "-z", "--"].map(OsStr::new).into_iter().chain(names);
        let output = run_with_input(top, arguments, Vec::new()).unwrap_or_default();
        let mut entries = BTreeMap::new();
        let mut rest = &output[..];
        while let Some((name, entry, after)) = next_entry(rest) {
            entries.insert(top.join(name), entry);
            rest = after;
        }
        Self { entries, written_at }
    }

    pub fn get(&self, path: &Path) -> Option<&IndexEntry> {
        self.entries.get(path)
    }

    pub fn has_at_or_below(&self, path: &Path) -> bool {
        self.entries.range(path.to_owned()..).next().is_some_and(|(first, _)| first.starts_with(path))
    }

    /// Whether the file may have changed again within the tick in which git looked at it.
    pub fn is_too_fresh(&self, file: Identity) -> bool {
        file.changed_at >= self.written_at
    }
}

impl IndexEntry {
    /// Whether the file is untouched since git last compared it with the blob.
    pub fn has_seen(&self, path: &Path, file: Identity) -> bool {
        match self.seen {
            // Git for Windows notes no inode, and a file's creation in place of its last change.
            Some(Identity { inode: 0, length, .. }) => {
                length == low(file.length)
                    && platform::written_at(path).is_some_and(|at| Some(at) == self.seen_written_at)
            }
            seen => seen == Some(Identity { inode: low(file.inode), length: low(file.length), ..file }),
        }
    }

    /// Whether the file had another length when git last looked at it. Git notes a length of 0 when it is in doubt.
    pub fn saw_other_length(&self, file: Identity) -> bool {
        self.seen.is_some_and(|seen| seen.length != 0 && seen.length != low(file.length))
    }
}

fn low(number: u64) -> u64 {
    number & u64::from(u32::MAX)
}

/// An entry is `MODE BLOB STAGE<tab>NAME<nul>`, and then five lines that start with spaces, such as
/// `  ctime: 1798600000:5`. If those ever have another form, files are only hashed more often.
fn next_entry(output: &[u8]) -> Option<(&Path, IndexEntry, &[u8])> {
    let (head, mut rest) = output.split_at(output.iter().position(|byte| *byte == 0)?);
    let (fields, name) = head.split_at(head.iter().position(|byte| *byte == b'\t')?);
    let blob = str::from_utf8(fields).ok()?.split(' ').nth(1)?.into();
    let details = &rest[1..];
    rest = details;
    while rest.starts_with(b" ") {
        rest = &rest[rest.iter().position(|byte| *byte == b'\n')? + 1..];
    }
    let details = str::from_utf8(&details[..details.len() - rest.len()]).ok()?;
    let field = |name: &str| details.split_once(name)?.1.split_whitespace().next();
    let time = |name: &str| {
        let (seconds, nanoseconds) = field(name)?.split_once(':')?;
        Some(seconds.parse::<i64>().ok()? * 1_000_000_000 + nanoseconds.parse::<i64>().ok()?)
    };
    let seen = || {
        Some(Identity {
            inode: field("ino:")?.parse().ok()?,
            length: field("size:")?.parse().ok()?,
            changed_at: time("ctime:")?,
        })
    };
    Some((
        platform::path_of(&name[1..]),
        IndexEntry { blob, seen: seen(), seen_written_at: time("mtime:") },
        rest,
    ))
}

pub(super) fn index_identity(top: &Path) -> Option<Identity> {
    platform::look_at(&locate::folder(top)?.join("index")).map(|found| found.identity)
}

/// The indexes that one scan has read whole, by the top of their work trees.
#[derive(Default)]
pub(crate) struct Indexes(HashMap<Arc<Path>, Arc<Index>>);

impl Indexes {
    pub fn whole(&mut self, top: &Arc<Path>) -> &Arc<Index> {
        self.0.entry(top.clone()).or_insert_with(|| Arc::new(Index::read(top, &[])))
    }

    /// An index that has at least these files' entries.
    pub fn with(&mut self, top: &Arc<Path>, paths: &[&Path]) -> Arc<Index> {
        if paths.len() > MOST_NAMED || self.0.contains_key(top) {
            self.whole(top).clone()
        } else {
            Arc::new(Index::read(top, paths))
        }
    }
}

/// For each file, whether a filter such as LFS or git-crypt stands between it and its blob, or an encoding.
/// Those may keep a file's length, unlike the conversion of line endings.
pub(crate) fn are_filtered(top: &Path, paths: &[&Path]) -> Vec<bool> {
    const ATTRIBUTES: [&str; 2] = ["filter", "working-tree-encoding"];
    let names = paths.iter().map(|path| locate::name_in_tree(top, path));
    let input = names.flat_map(|name| name.into_iter().chain([0])).collect();
    let arguments = ["check-attr", "--stdin", "-z"].into_iter().chain(ATTRIBUTES).map(OsStr::new);
    let output = run_with_input(top, arguments, input).unwrap_or_default();
    // Each answer is a name, an attribute and its value.
    let values: Vec<_> = output.split(|byte| *byte == 0).skip(2).step_by(3).collect();
    if values.len() != paths.len() * ATTRIBUTES.len() {
        return vec![true; paths.len()];
    }
    let is_set = |value: &&[u8]| *value != b"unspecified" && *value != b"unset";
    values.chunks(ATTRIBUTES.len()).map(|of_file| of_file.iter().any(is_set)).collect()
}
