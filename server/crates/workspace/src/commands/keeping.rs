//! Makes sure that a file's bytes can be had again: from git where that has them, and otherwise from the history.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::tree::Tree;
use super::version::{Content, Version};
use crate::error::{Error, LedgerError};
use crate::files::disk::{self, Raw, stand_in};
use crate::files::platform;
use crate::git::{self, Index, Indexes, are_filtered, blob_id};
use crate::limits::MOST_FILE_BYTES;
use crate::review::ledger::Ledger;

/// Where the bytes of the files that git lacks are kept.
pub trait Keeper: Ledger {
    /// Stores all of it or nothing.
    fn keep<'a>(&'a self, update: KeptFiles) -> BoxFuture<'a, Result<(), LedgerError>>;
}

pub struct KeptFiles {
    /// All that was kept before is out of date.
    pub starts_anew: bool,
    pub added: Vec<KeptFile>,
    pub dropped: Vec<PathBuf>,
    /// A command runs or is about to, so after a kill any of the files may have changed.
    pub is_command_running: bool,
}

/// A file that git lacks, and whose bytes the history must get.
pub struct KeptFile {
    pub path: PathBuf,
    pub hash: String,
    pub raw: Raw,
}

#[derive(Default)]
pub(super) struct NewlyKept {
    pub files: Vec<KeptFile>,
    /// Some were left out, because all together would be more than the history may hold.
    pub is_over_budget: bool,
}

/// Finds the content of each of these files, whose versions in the tree are yet to be read.
pub(super) fn keep(tree: &mut Tree, paths: &[PathBuf], indexes: &mut Indexes) -> NewlyKept {
    let mut by_repository = BTreeMap::<Option<Arc<Path>>, Vec<&Path>>::new();
    for path in paths.iter().filter(|path| tree.version(path).is_some()) {
        by_repository.entry(tree.repository_of(path)).or_default().push(path);
    }
    let mut to_read = Vec::new();
    for (top, paths) in by_repository {
        let index = top.as_ref().map(|top| indexes.with(top, &paths)).unwrap_or_default();
        if let Some(top) = top {
            take_from_index(tree, &top, &index, &paths);
        }
        for path in paths {
            let unknown = tree.version(path).filter(|version| matches!(version.content, Content::NotKept));
            let blob = index.get(path).map(|entry| entry.blob.clone());
            to_read.extend(unknown.map(|version| (version.length(), path, blob)));
        }
    }
    if to_read.is_empty() {
        return NewlyKept::default();
    }
    // Many small files are worth more than one large one.
    to_read.sort();
    let stored = tree.versions().filter(|version| matches!(version.content, Content::Stored(_)));
    let mut room = tree.scope.most_bytes.saturating_sub(stored.map(Version::length).sum());
    let mut kept = NewlyKept::default();
    for (length, path, blob) in to_read {
        let fits = length <= room;
        let raw = if fits || blob.is_some() { disk::read_raw(path) } else { Ok(None) };
        if matches!(&raw, Err(Error::Io(error)) if platform::is_held_by_another(error)) {
            tree.held_files.insert(path.to_owned());
        }
        let Some(version) = tree.version_mut(path) else { continue };
        match (raw.ok().flatten(), blob) {
            (Some(raw), Some(blob)) if blob_id(&raw.bytes, &blob) == *blob => {
                version.content = Content::InGit(blob);
                version.converted_blob = None;
            }
            (Some(raw), _) if fits => {
                let hash = stand_in::hash(&raw.bytes);
                version.content = Content::Stored(hash.as_str().into());
                room -= length;
                kept.files.push(KeptFile { path: path.to_owned(), hash, raw });
            }
            _ => kept.is_over_budget |= !fits && length <= MOST_FILE_BYTES,
        }
    }
    kept
}

/// Finds the files that git has byte for byte, without reading them.
fn take_from_index(tree: &mut Tree, top: &Path, index: &Index, paths: &[&Path]) {
    let mut untouched = Vec::new();
    for path in paths {
        let Some((version, entry)) = tree.version_mut(path).zip(index.get(path)) else { continue };
        let Some(identity) = version.stamp.identity.filter(|identity| entry.has_seen(path, *identity)) else {
            continue;
        };
        version.converted_blob = Some(entry.blob.clone());
        if !index.is_too_fresh(identity) {
            untouched.push((*path, &*entry.blob));
        }
    }
    if untouched.is_empty() {
        return;
    }
    let (paths, blobs): (Vec<&Path>, Vec<&str>) = untouched.into_iter().unzip();
    let (objects, are_filtered) = std::thread::scope(|scope| {
        let are_filtered = scope.spawn(|| are_filtered(top, &paths));
        (git::objects(top, blobs.iter().map(|blob| blob.as_bytes())), are_filtered.join().unwrap_or_default())
    });
    for ((path, object), is_filtered) in paths.into_iter().zip(objects).zip(are_filtered) {
        let Some((version, object)) = tree.version_mut(path).zip(object) else { continue };
        if !is_filtered && object.length == version.length() {
            version.content = Content::InGit(object.id.into());
            version.converted_blob = None;
        }
    }
}
