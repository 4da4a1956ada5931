//! Finds out why a query has led to no file.

use std::path::PathBuf;

use super::query::{Query, glob_filter};
use super::walk::everything_under;
use crate::blocking::off_thread;
use crate::error::Error;
use crate::files::access::Files;
use crate::review::reviews::Reviews;

/// What a query has passed over. No hidden path is among these, and the shallow ones come first.
#[derive(Default)]
pub struct PassedOver {
    /// Files that fit the query, and that ignore files name.
    pub ignored: Vec<PathBuf>,
    /// Folders that fit the glob, which picks only files.
    pub folders: Vec<PathBuf>,
    /// Links that fit the query or lead to a folder. A walk follows none.
    pub links: Vec<PathBuf>,
    /// Whether hidden files fit the query.
    pub has_hidden: bool,
}

/// It must be known that the query finds no file, since every file that fits it then counts as ignored.
pub(crate) async fn passed_over(files: &Files, reviews: &Reviews, query: Query) -> Result<PassedOver, Error> {
    let filter = glob_filter(files, &query)?;
    let deleted = reviews.proposed_deletions();
    Ok(off_thread(move || {
        let mut passed = PassedOver::default();
        for (path, kind) in everything_under(&query.path) {
            let fits = filter(&path) && !deleted.contains(&path);
            if !(fits || kind.is_symlink() && path.is_dir()) {
                continue;
            }
            if (query.hidden)(&path) {
                passed.has_hidden |= fits;
            } else if kind.is_symlink() {
                passed.links.push(path);
            } else if kind.is_file() {
                passed.ignored.push(path);
            } else if kind.is_dir() && query.glob.is_some() {
                passed.folders.push(path);
            }
        }
        passed
    })
    .await)
}
