//! What listing and searching share: the query, its glob, and the texts that lie over the disk.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::Error;
use crate::files::access::Files;
use crate::files::glob::compile_glob;
use crate::files::reach::check_path;
use crate::review::reviews::Reviews;
use crate::review::view::read;

/// Picks the files whose text and name the model must not be shown.
pub type Hidden = Arc<dyn Fn(&Path) -> bool + Send + Sync>;

#[derive(Clone)]
pub struct Query {
    /// A folder, or one file.
    pub path: PathBuf,
    /// Without a slash it matches a file's name at any depth. With `!` at its start, it picks the other files.
    pub glob: Option<String>,
    /// Whether ignored files count too.
    pub takes_ignored: bool,
    pub hidden: Hidden,
    pub limit: usize,
}

pub struct Found<T> {
    /// The results, sorted.
    pub items: Vec<T>,
    /// There were more than the limit.
    pub truncated: bool,
}

/// Tells the threads of a walk to stop when its future is dropped.
#[derive(Default)]
pub(super) struct StopOnDrop(Arc<AtomicBool>);

impl StopOnDrop {
    pub fn flag(&self) -> Arc<AtomicBool> {
        self.0.clone()
    }
}

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

pub(super) fn found<T: Ord>(mut items: Vec<T>, limit: usize) -> Found<T> {
    items.sort();
    items.dedup();
    let truncated = items.len() > limit;
    items.truncate(limit);
    Found { items, truncated }
}

/// The text of each `wanted` file under `path` that may differ from the disk.
pub(super) async fn overlay(
    files: &Files,
    reviews: &Reviews,
    path: &Path,
    wanted: fn(&Path) -> bool,
) -> Result<BTreeMap<PathBuf, String>, Error> {
    check_path(path)?;
    let mut paths = files.buffers.paths();
    paths.extend(reviews.paths());
    paths.extend(files.held_paths());
    // A client's unsaved files cannot be listed, but a single one can be asked for.
    paths.extend((files.client().is_some() && path.is_file()).then(|| path.to_owned()));
    let mut overlay = BTreeMap::new();
    let deleted = reviews.proposed_deletions();
    for file in paths.into_iter().filter(|file| file.starts_with(path) && wanted(file)) {
        match read(files, reviews, &file).await {
            Ok(Some(view)) => overlay.insert(file, view.text),
            Ok(None) if deleted.contains(&file) => overlay.insert(file, String::new()),
            _ => None,
        };
    }
    if overlay.is_empty() {
        path.metadata()?;
    }
    Ok(overlay)
}

/// Models write a glob relative to the workspace as often as to the folder, so both count, unless it starts with `./`.
pub(super) fn glob_filter(
    files: &Files,
    query: &Query,
) -> Result<impl Fn(&Path) -> bool + Send + Sync + use<>, Error> {
    let negated = query.glob.as_deref().and_then(|glob| glob.strip_prefix('!'));
    let is_negated = negated.is_some();
    let glob = negated.or(query.glob.as_deref()).map(compile_glob).transpose()?;
    let mut bases = vec![query.path.clone()];
    if !query.glob.as_ref().is_some_and(|glob| glob.starts_with("./")) {
        bases.extend([files.root.clone(), PathBuf::new()]);
    }
    Ok(move |path: &Path| {
        glob.as_ref().is_none_or(|glob| {
            is_negated
                != bases.iter().flat_map(|base| path.strip_prefix(base)).any(|name| glob.is_match(name))
        })
    })
}
