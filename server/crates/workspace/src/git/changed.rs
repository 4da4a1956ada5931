//! Which files differ from a commit.
//!
//! Git itself would bring its index up to date first, which writes to `.git` and runs the repository's filters.
//! Without that it names every file that was only touched, so those are compared with their blobs here.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::index::{Indexes, are_filtered};
use super::locate::work_tree;
use super::objects::{blob_id, contents, objects};
use super::run::{EMPTY_VARIABLE, run, run_with_input, words};
use crate::files::disk::{read_raw, stand_in};
use crate::files::platform::{self, Kind};
use crate::files::spelling::listed_otherwise;
use crate::limits::MOST_FILE_BYTES;

/// How many bytes are read, in all, to tell touched files from changed ones.
const MOST_COMPARED_BYTES: u64 = 512 << 20;
/// Git LFS stores a pointer of less than this many bytes in a file's place.
const LFS_POINTER_BYTES: u64 = 1024;

#[derive(Default)]
pub struct ChangedFiles {
    pub changed: BTreeSet<PathBuf>,
    /// Files that have kept their length, and have changed or were only touched. They are too large to compare, or only a filter could tell.
    pub unsure: BTreeSet<PathBuf>,
}

/// A file that git has not looked at since its last change of time, and its blob in the commit.
struct Touched {
    path: PathBuf,
    blob: String,
}

/// The files below `root` that differ from a commit, untracked ones too. `None` outside a repository.
pub(crate) fn files_changed_since(root: &Path, commit: &str) -> Option<ChangedFiles> {
    let path_of = |name: &[u8]| root.join(platform::path_of(name));
    let untracked = run(root, words("ls-files -z --others --exclude-standard"))?;
    let mut files = ChangedFiles { changed: fields(&untracked).map(path_of).collect(), ..Default::default() };
    let no_filters = options_against_filters(root);
    let diff = words("diff-index -z --raw --no-abbrev --relative --ignore-submodules");
    let diff = no_filters.iter().map(OsString::as_os_str).chain(diff).chain([commit, "--"].map(OsStr::new));
    let Some(diff) = run_with_input(root, diff, Vec::new()) else {
        // Before the first commit there is no HEAD, and every tracked file is new.
        files.changed.extend(fields(&run(root, words("ls-files -z"))?).map(path_of));
        return Some(files);
    };
    let mut touched = Vec::new();
    let mut fields = fields(&diff);
    while let Some((summary, name)) = fields.next().zip(fields.next()) {
        match blob_to_compare(summary) {
            Some(blob) => touched.push(Touched { path: path_of(name), blob }),
            None => files.changed.extend([path_of(name)]),
        }
    }
    files.sort_in(work_tree(root)?, touched, &no_filters);
    // Git keeps the spelling that a name had when it was added.
    for paths in [&mut files.changed, &mut files.unsure] {
        *paths =
            std::mem::take(paths).into_iter().map(|path| listed_otherwise(&path).unwrap_or(path)).collect();
    }
    Some(files)
}

fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|field| !field.is_empty())
}

/// The old blob in a summary such as `:100644 100644 OLD NEW M`, if git knows of no difference. NEW is then all zeros.
fn blob_to_compare(summary: &[u8]) -> Option<String> {
    let summary = str::from_utf8(summary).ok()?.strip_prefix(':')?;
    let [old_mode, new_mode, old, new, "M"] = summary.split(' ').collect::<Vec<_>>()[..] else { return None };
    (old_mode == new_mode && new.bytes().all(|digit| digit == b'0')).then(|| old.to_owned())
}

impl ChangedFiles {
    /// Adds those of the touched files that are not the same as their blobs.
    fn sort_in(&mut self, top: &Path, mut touched: Vec<Touched>, no_filters: &[OsString]) {
        let mut room = MOST_COMPARED_BYTES;
        let is_too_large = |file: &mut Touched| {
            let length = platform::look_at(&file.path).map_or(0, |found| found.identity.length);
            let left = room.checked_sub(length).filter(|_| length <= MOST_FILE_BYTES);
            room = left.unwrap_or(room);
            left.is_none()
        };
        let too_large = Vec::from_iter(touched.extract_if(.., is_too_large));
        self.sort_in_by_index(top, too_large);
        touched.retain(|Touched { path, blob }| {
            !read_raw(path).is_ok_and(|raw| raw.is_some_and(|raw| blob_id(&raw.bytes, blob) == *blob))
        });
        // One file that git cannot read would keep it from answering for the others.
        let is_unreadable = |file: &mut Touched| {
            let is_regular =
                |found: platform::FileStatus| found.kind == Kind::File && found.mode != platform::LINK_MODE;
            !platform::look_at(&file.path).is_some_and(is_regular) || File::open(&file.path).is_err()
        };
        self.changed.extend(touched.extract_if(.., is_unreadable).map(|file| file.path));
        if touched.is_empty() {
            return;
        }
        let mut converted = converted_ids(top, &touched, no_filters).into_iter();
        touched.retain(|file| converted.next().as_ref() != Some(&file.blob));
        let paths = Vec::from_iter(touched.iter().map(|file| file.path.as_path()));
        let mut is_filtered = are_filtered(top, &paths).into_iter();
        let (filtered, plain): (Vec<_>, Vec<_>) =
            touched.into_iter().partition(|_| is_filtered.next() == Some(true));
        self.changed.extend(plain.into_iter().map(|file| file.path));
        let mut undecided = Vec::new();
        for (hash, file) in lfs_hashes(top, &filtered).into_iter().zip(filtered) {
            match hash.zip(read_raw(&file.path).ok().flatten()) {
                Some((hash, raw)) if stand_in::hexadecimal(&Sha256::digest(&raw.bytes)) == hash => {}
                Some(_) => self.changed.extend([file.path]),
                None => undecided.push(file),
            }
        }
        self.sort_in_by_index(top, undecided);
    }

    /// Adds files that cannot be compared with their blobs, by what git noted when it last looked at them.
    fn sort_in_by_index(&mut self, top: &Path, files: Vec<Touched>) {
        if files.is_empty() {
            return;
        }
        let paths = Vec::from_iter(files.iter().map(|file| file.path.as_path()));
        let index = Indexes::default().with(&top.into(), &paths);
        for Touched { path, blob } in files {
            let entry = index.get(&path).filter(|entry| *entry.blob == blob);
            match entry.zip(platform::look_at(&path).map(|found| found.identity)) {
                Some((entry, file)) if entry.has_seen(&path, file) && !index.is_too_fresh(file) => {}
                Some((entry, file)) if !entry.saw_other_length(file) => self.unsure.extend([path]),
                _ => self.changed.extend([path]),
            }
        }
    }
}

/// The ids that the files have after git's own conversions, such as of line endings. Nothing is stored.
fn converted_ids(top: &Path, files: &[Touched], no_filters: &[OsString]) -> Vec<String> {
    let mut input = Vec::new();
    for file in files {
        // In quotes and in octal, a name may hold any byte.
        let name = super::locate::name_in_tree(top, &file.path);
        let octal: String = name.iter().map(|byte| format!("\\{byte:03o}")).collect();
        input.extend(format!("\"{octal}\"\n").bytes());
    }
    let arguments = no_filters.iter().map(OsString::as_os_str).chain(words("hash-object --stdin-paths"));
    let output = run_with_input(top, arguments, input).unwrap_or_default();
    String::from_utf8_lossy(&output).lines().map(str::to_owned).collect()
}

/// For each file whose blob is a pointer of Git LFS, the SHA-256 of the bytes that it stands for.
fn lfs_hashes(top: &Path, files: &[Touched]) -> Vec<Option<String>> {
    let blobs = objects(top, files.iter().map(|file| file.blob.as_bytes()));
    let small = blobs.iter().map(|blob| blob.as_ref().filter(|blob| blob.length < LFS_POINTER_BYTES));
    let hash = |pointer: Option<Vec<u8>>| {
        let pointer = String::from_utf8(pointer?).ok()?;
        pointer.lines().find_map(|line| line.strip_prefix("oid sha256:")).map(str::to_owned)
    };
    contents(top, small.map(|blob| blob.map_or(&[][..], |blob| blob.id.as_bytes())))
        .into_iter()
        .map(hash)
        .collect()
}

/// The options that empty every setting of every filter, so that git runs none.
fn options_against_filters(folder: &Path) -> Vec<OsString> {
    let names = run(folder, words(r"config -z --name-only --get-regexp ^filter\.")).unwrap_or_default();
    let option = |name: &[u8]| match name.contains(&b'=') {
        false => [b"-c".to_vec(), [name, b"="].concat()],
        // `-c` would end the name at its first `=`.
        true => [b"--config-env".to_vec(), [name, b"=", EMPTY_VARIABLE.as_bytes()].concat()],
    };
    fields(&names).flat_map(option).map(|word| platform::path_of(&word).into()).collect()
}
