//! Lists files, as the agent sees them.

use std::path::PathBuf;
use std::sync::atomic::Ordering;

use super::query::{Found, Query, StopOnDrop, found, glob_filter, overlay};
use super::walk::{Walk, is_folder};
use crate::blocking::off_thread;
use crate::error::Error;
use crate::files::access::Files;
use crate::review::reviews::Reviews;

/// With a glob, the matching files at any depth. Without, the folder's own entries. The flag says
/// which are folders.
pub(crate) async fn list(
    files: &Files,
    reviews: &Reviews,
    query: Query,
) -> Result<Found<(PathBuf, bool)>, Error> {
    let filter = glob_filter(files, &query)?;
    let unwritten = overlay(files, reviews, &query.path, |file| !file.exists()).await?;
    let stop = StopOnDrop::default();
    let stopped = stop.flag();
    let root = files.root.clone();
    let recursive = query.glob.is_some();
    let deleted = reviews.proposed_deletions();
    Ok(off_thread(move || {
        let walk = Walk::new(&root, &query.path, query.takes_ignored);
        // A secret file's name shows only where no ignore file would have kept it out.
        let may_show =
            |path: &PathBuf| !((walk.is_ignored_place || query.takes_ignored) && (query.hidden)(path));
        let on_disk = walk
            .sorted_entries((!recursive).then_some(1))
            .take_while(|_| !stopped.load(Ordering::Relaxed))
            .map(|(entry, _)| (entry.path().to_owned(), is_folder(&entry)))
            .filter(|(path, is_folder)| !(recursive && *is_folder) && filter(path))
            .filter(|(path, _)| !deleted.contains(path) && may_show(path));
        let unwritten = unwritten.keys().filter_map(|path| {
            let top = path.ancestors().find(|above| recursive || above.parent() == Some(&query.path))?;
            Some((top.to_owned(), top != path))
        });
        let mut items: Vec<_> = unwritten.filter(|(path, _)| filter(path)).collect();
        items.extend(on_disk.take(query.limit + 1));
        found(items, query.limit)
    })
    .await)
}
