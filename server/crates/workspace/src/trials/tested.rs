//! The text that a trial ran on, to tell whether the review still shows that.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pillion_text::{Rope, same_text};

use super::output::{IgnoreCache, RealFiles, Sorter};
use super::wanted::WantedFiles;
use crate::blocking::off_thread;
use crate::changes::plan::FileChange;
use crate::commands::scope::Scope;
use crate::files::access::Files;
use crate::files::disk::nanoseconds_now;
use crate::files::platform::{self, FileStatus};
use crate::review::reviews::Reviews;
use crate::review::view::{self, Stamp};

#[derive(Clone)]
pub struct TestedText {
    /// The files that had proposals or were open. `None` is a file that was not there. Any other file was as the disk had it.
    texts: BTreeMap<PathBuf, Option<Rope>>,
    /// For the files that have been compared since, their stamps then, and whether they were the same.
    compared: BTreeMap<PathBuf, (Stamp, bool)>,
    /// When the trial began, in nanoseconds since 1970.
    began_at: i64,
    names: NamesAtStart,
    /// The text changed while the trial ran, or may have, so its result holds for no one text.
    pub is_mixed: bool,
}

/// Which reviewed files the disk had as a trial began. Nothing else would show a deletion.
#[derive(Clone)]
enum NamesAtStart {
    Unlisted,
    /// The hashes of all their names, while the trial may yet add to `TestedText::texts`.
    All(Arc<HashSet<u64>>),
    /// A digest of the names that `TestedText::texts` lacks.
    Others(u64),
}

/// The reviewed files on disk. They are listed only once one of several comparisons needs them.
#[derive(Default)]
pub struct DiskListing(Option<Listed>);

struct Listed {
    files: Vec<(PathBuf, FileStatus)>,
    /// The hashes of the files' names.
    names: Arc<HashSet<u64>>,
    /// When a name last came or went in any of their folders, in nanoseconds since 1970.
    names_changed_at: i64,
}

impl DiskListing {
    pub async fn of(scope: &Scope) -> Self {
        Self(Some(list(scope).await))
    }

    async fn get(&mut self, scope: &Scope) -> &Listed {
        let listed = match self.0.take() {
            Some(listed) => listed,
            None => list(scope).await,
        };
        self.0.insert(listed)
    }
}

async fn list(scope: &Scope) -> Listed {
    let scope = scope.clone();
    off_thread(move || {
        let mut sorter = Sorter { cache: &mut IgnoreCache::default(), scope: &scope, layers: None };
        let RealFiles { files, folders } = sorter.real_files_changed_after(i64::MIN);
        // The folders are looked at last, so that a deletion during the walk shows too.
        let changed_at =
            |folder| platform::look_at(folder).map_or(i64::MAX, |found| found.identity.changed_at);
        let names_changed_at = folders.iter().map(PathBuf::as_path).map(changed_at).max().unwrap_or(i64::MIN);
        let names = Arc::new(files.iter().map(|(path, _)| hash_of(path)).collect());
        Listed { files, names, names_changed_at }
    })
    .await
}

fn hash_of(path: &Path) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(path)
}

impl TestedText {
    pub fn as_of_now(wanted: &WantedFiles) -> Self {
        let open = wanted.open.iter().map(|(path, (_, text))| (path.clone(), Some(text.clone())));
        let in_view =
            wanted.files.iter().map(|(path, file)| (path.clone(), file.text.as_deref().map(Rope::from_str)));
        Self {
            texts: open.chain(in_view).collect(),
            compared: BTreeMap::new(),
            began_at: nanoseconds_now(),
            names: NamesAtStart::Unlisted,
            is_mixed: false,
        }
    }

    /// Takes the names in the first listing for those that the trial began with. If a folder has changed in between,
    /// a file may have gone from it, so the sooner the listing is made, the better.
    pub fn note_names(&mut self, disk: &DiskListing) {
        if let (NamesAtStart::Unlisted, Some(listed)) = (&self.names, &disk.0) {
            self.is_mixed |= listed.names_changed_at > self.began_at;
            self.names = NamesAtStart::All(listed.names.clone());
        }
    }

    /// Notes the names unless they are known, and keeps only their digest. Call it soon after the trial.
    pub async fn note_disk(&mut self, scope: &Scope, disk: &mut DiskListing) {
        if matches!(self.names, NamesAtStart::Unlisted) {
            disk.get(scope).await;
            self.note_names(disk);
        }
        if let NamesAtStart::All(names) = &self.names {
            self.names = NamesAtStart::Others(self.digest_of_others(names));
        }
    }

    /// Whether no file but those whose texts are kept here has changed, come or gone on disk.
    pub async fn is_on_disk(&self, scope: &Scope, disk: &mut DiskListing) -> bool {
        let Listed { files, names, .. } = disk.get(scope).await;
        let is_as_tested = |(path, status): &(PathBuf, FileStatus)| {
            status.identity.changed_at <= self.began_at || self.texts.contains_key(path)
        };
        files.iter().all(is_as_tested)
            && matches!(self.names, NamesAtStart::Others(digest) if digest == self.digest_of_others(names))
    }

    fn digest_of_others(&self, names: &HashSet<u64>) -> u64 {
        let kept: HashSet<_> = self.texts.keys().map(|path| hash_of(path)).collect();
        names.difference(&kept).fold(0, |digest, name| digest ^ name)
    }

    /// Takes in what the trial itself has changed.
    pub fn take_in(&mut self, changes: &[FileChange]) {
        self.compared.clear();
        for change in changes {
            self.texts.insert(change.path.clone(), change.text.as_deref().map(Rope::from_str));
        }
    }
}

/// Whether the agent's view still has the tested texts, and no other proposal or unsaved text.
pub(crate) async fn has_texts_of(
    files: &Files,
    reviews: &Reviews,
    scope: &Scope,
    tested: &mut TestedText,
) -> bool {
    let is_unsaved =
        |path: &PathBuf| files.buffers.with(path, |buffer| buffer.has_unsaved_text()) == Some(true);
    let has_proposals = |path: &PathBuf| !reviews.proposal_ids(path).is_empty();
    let in_review = reviews.pending().into_iter().map(|file| file.path).filter(has_proposals);
    let differing: BTreeSet<_> =
        in_review.chain(files.buffers.paths().into_iter().filter(is_unsaved)).collect();
    let counts =
        |path: &&PathBuf| scope.roots.iter().any(|root| path.starts_with(root)) && !(scope.is_hidden)(path);
    if tested.is_mixed || !differing.iter().filter(counts).all(|path| tested.texts.contains_key(path)) {
        return false;
    }
    let paths = Vec::from_iter(tested.texts.keys().cloned());
    for (path, stamp) in paths.iter().zip(view::stamps(files, reviews, paths.clone()).await) {
        let is_same = match tested.compared.get(path).filter(|(then, _)| then.still_holds(&stamp)) {
            Some((_, was_same)) => *was_same,
            None => match (&tested.texts[path], view::read(files, reviews, path).await) {
                (Some(text), Ok(Some(view))) => {
                    *text == view.text || same_text(&text.to_string(), &view.text)
                }
                // An editor shows an empty text for a file that is not there.
                (text, Ok(None)) => text.as_ref().is_none_or(|text| text.chars().all(char::is_whitespace)),
                // The editor shows a file that is not text.
                (Some(_), Err(_)) => true,
                (None, _) => false,
            },
        };
        tested.compared.insert(path.clone(), (stamp, is_same));
        if !is_same {
            return false;
        }
    }
    true
}
