//! The text that a trial ran on, to tell whether the review still shows that.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;

use pillion_text::{Rope, same_text};

use super::output::{IgnoreCache, Sorter};
use super::wanted::WantedFiles;
use crate::blocking::off_thread;
use crate::changes::plan::FileChange;
use crate::commands::scope::Scope;
use crate::files::access::Files;
use crate::files::disk::nanoseconds_now;
use crate::files::platform::FileStatus;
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
    /// A digest of the names of the other files on disk, as first listed after the trial. It shows a deletion.
    other_names: Option<u64>,
    /// The text changed while the trial ran, so its result holds for no one text.
    pub is_mixed: bool,
}

/// The reviewed files on disk. They are listed only once one of several comparisons needs them.
#[derive(Default)]
pub struct DiskListing(Option<Vec<(PathBuf, FileStatus)>>);

impl DiskListing {
    async fn files(&mut self, scope: &Scope) -> &[(PathBuf, FileStatus)] {
        if self.0.is_none() {
            let scope = scope.clone();
            let list = move || {
                Sorter { cache: &mut IgnoreCache::default(), scope: &scope, layers: None }.all_real_files()
            };
            self.0 = Some(off_thread(list).await);
        }
        self.0.as_deref().unwrap_or_default()
    }
}

impl TestedText {
    pub fn as_of_now(wanted: &WantedFiles) -> Self {
        let open = wanted.open.iter().map(|(path, text)| (path.clone(), Some(text.clone())));
        let in_view =
            wanted.files.iter().map(|(path, file)| (path.clone(), file.text.as_deref().map(Rope::from_str)));
        Self {
            texts: open.chain(in_view).collect(),
            compared: BTreeMap::new(),
            began_at: nanoseconds_now(),
            other_names: None,
            is_mixed: false,
        }
    }

    /// Notes which files the disk has, unless that is known. Call it soon after the trial.
    pub async fn note_disk(&mut self, scope: &Scope, disk: &mut DiskListing) {
        if self.other_names.is_none() {
            self.other_names = Some(self.digest_of_other_names(disk.files(scope).await));
        }
    }

    /// Whether no file but those whose texts are kept here has changed, come or gone on disk.
    pub async fn is_on_disk(&self, scope: &Scope, disk: &mut DiskListing) -> bool {
        let files = disk.files(scope).await;
        let is_as_tested = |(path, status): &(PathBuf, FileStatus)| {
            status.identity.changed_at <= self.began_at || self.texts.contains_key(path)
        };
        files.iter().all(is_as_tested) && self.other_names == Some(self.digest_of_other_names(files))
    }

    fn digest_of_other_names(&self, files: &[(PathBuf, FileStatus)]) -> u64 {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let others = files.iter().filter(|(path, _)| !self.texts.contains_key(path));
        others.fold(0, |digest, (path, _)| digest ^ hasher.hash_one(path))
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
