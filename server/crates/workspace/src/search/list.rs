//! Lists files, as the agent sees them.

use std::path::PathBuf;
use std::sync::atomic::Ordering;

use super::query::{Found, Query, StopOnDrop, found, glob_filter, overlay, walker};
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
    let walk = StopOnDrop::default();
    let stopped = walk.flag();
    let recursive = query.glob.is_some();
    let deleted = reviews.proposed_deletions();
    Ok(off_thread(move || {
        let on_disk =
            walker(&query.path).max_depth((!recursive).then_some(1)).sort_by_file_name(Ord::cmp).build();
        let on_disk =
            on_disk.flatten().take_while(|_| !stopped.load(Ordering::Relaxed)).filter_map(|entry| {
                let is_folder = entry.file_type()?.is_dir();
                (!is_folder || (!recursive && entry.depth() > 0)).then(|| (entry.into_path(), is_folder))
            });
        let unwritten = unwritten.keys().filter_map(|path| {
            let top = path.ancestors().find(|above| recursive || above.parent() == Some(&query.path))?;
            Some((top.to_owned(), top != path))
        });
        let mut items: Vec<_> = unwritten.filter(|(path, _)| filter(path)).collect();
        items.extend(
            on_disk.filter(|(path, _)| filter(path) && !deleted.contains(path)).take(query.limit + 1),
        );
        found(items, query.limit)
    })
    .await)
}
