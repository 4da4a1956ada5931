//! The files whose text in the agent's view is not that on disk.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use pillion_text::{HunkKind, Rope, with_endings_of};

use crate::commands::scope::Scope;
use crate::error::{Error, Failure};
use crate::files::access::Files;
use crate::files::disk::Raw;
use crate::review::draft::Draft;
use crate::review::load::load;
use crate::review::reviews::Reviews;
use crate::review::view::{self, Stamp, stamps};

/// The mode of a proposed file that has been given none.
pub(super) const NEW_FILE_MODE: u32 = 0o644;

/// What a trial must find in place of the disk's files.
#[derive(Clone, Default)]
pub struct WantedFiles {
    pub(super) files: BTreeMap<PathBuf, Wanted>,
    /// The other files that are open in the editor, as a trial finds them. A buffer may be behind the disk, or outlive
    /// its file.
    pub(super) open: BTreeMap<PathBuf, (Stamp, Rope)>,
}

impl WantedFiles {
    /// The files that must be replaced in a layer that holds `earlier`.
    pub fn differences_from<'a>(&'a self, earlier: &'a Self) -> impl Iterator<Item = &'a PathBuf> {
        let differs = |path: &&PathBuf| {
            self.files.get(*path).map(|file| &file.raw) != earlier.files.get(*path).map(|file| &file.raw)
        };
        self.files.keys().chain(earlier.files.keys()).filter(differs)
    }
}

#[derive(Clone)]
pub(super) struct Wanted {
    /// Both are `None` for a file whose deletion is proposed.
    pub text: Option<Arc<str>>,
    pub raw: Option<Raw>,
    stamp: Stamp,
}

/// The files that have proposals or unsaved text. Those that are as in `earlier` are not read again.
pub(crate) async fn wanted_files(
    files: &Files,
    reviews: &Reviews,
    scope: &Scope,
    earlier: &WantedFiles,
) -> Result<WantedFiles, Failure> {
    let is_in_scope = |path: &PathBuf| scope.roots.iter().any(|root| path.starts_with(root));
    let proposed = reviews.pending().into_iter().filter(|file| file.has(HunkKind::Proposed));
    let mut paths: BTreeSet<_> = proposed.map(|file| file.path).filter(is_in_scope).collect();
    let mut wanted = WantedFiles::default();
    let mut open = Vec::new();
    files.buffers.disk_reads.finished().await;
    for path in files.buffers.paths().into_iter().filter(is_in_scope) {
        let Some((is_unsaved, holds_agent_edit)) =
            files.buffers.with(&path, |buffer| (buffer.has_unsaved_text(), buffer.baseline.holds_agent_edit))
        else {
            continue;
        };
        // What the user is typing into a secret file is not copied anywhere.
        if is_unsaved && (holds_agent_edit || !(scope.is_hidden)(&path)) {
            paths.insert(path);
        } else if !is_unsaved && !paths.contains(&path) {
            open.push(path);
        }
    }
    for (path, stamp) in open.iter().zip(stamps(files, reviews, open.clone()).await) {
        if let Some(known) = earlier.open.get(path).filter(|(then, _)| then.still_holds(&stamp)) {
            wanted.open.insert(path.clone(), known.clone());
        } else if let Ok(Some(view)) = view::read(files, reviews, path).await {
            wanted.open.insert(path.clone(), (stamp, Rope::from_str(&view.text)));
        }
    }
    let paths = Vec::from_iter(paths);
    for (path, stamp) in paths.iter().zip(stamps(files, reviews, paths.clone()).await) {
        let file = match earlier.files.get(path).filter(|earlier| earlier.stamp.still_holds(&stamp)) {
            Some(earlier) => earlier.clone(),
            None => match load(files, reviews, path).await.map(Draft::into_readable) {
                // The editor shows a file that has no text to put in its place.
                Ok(draft) if draft.source.require_text().is_err() => continue,
                Err(Error::TooLarge | Error::Special) => continue,
                draft => draft.and_then(|draft| of_draft(&draft, stamp)).map_err(|error| error.at(path))?,
            },
        };
        wanted.files.insert(path.clone(), file);
    }
    Ok(wanted)
}

/// The file as it would be if its proposals were accepted and its buffer were saved.
fn of_draft(draft: &Draft, stamp: Stamp) -> Result<Wanted, Error> {
    let Some(view) = &draft.old_view else { return Ok(Wanted { text: None, raw: None, stamp }) };
    let bytes = match &draft.source.disk {
        Some(disk) if disk.text == *view => disk.raw.bytes.clone(),
        Some(disk) if draft.source.buffer.is_some() => {
            disk.format.encode(&with_endings_of(&disk.text, view))?.into()
        }
        _ => draft.new_format().encode(view)?.into(),
    };
    let mode = draft.form().map_or(NEW_FILE_MODE, |form| form.mode);
    Ok(Wanted { text: Some(view.as_str().into()), raw: Some(Raw { bytes, mode }), stamp })
}
