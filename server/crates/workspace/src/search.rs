//! Lists and searches files, honouring ignore files, with buffers and proposals over the disk.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use globset::{GlobBuilder, GlobMatcher};
use grep_regex::RegexMatcherBuilder;
use grep_searcher::{BinaryDetection, SearcherBuilder, sinks};
use ignore::{WalkBuilder, WalkState};
use parking_lot::Mutex;

use crate::{Error, Workspace, blocking, disk};

const LONGEST_LINE: usize = 300;
/// Its braces are compiled by recursion.
const LONGEST_GLOB: usize = 1000;

pub struct Query {
    /// A folder, or one file.
    pub path: PathBuf,
    /// Without a slash it matches a file's name at any depth.
    pub glob: Option<String>,
    pub limit: usize,
}

pub struct Found<T> {
    /// In order.
    pub items: Vec<T>,
    /// There were more than the limit.
    pub truncated: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Match {
    pub path: PathBuf,
    pub line: u64,
    pub text: String,
}

/// Tells the threads of a walk to stop when its future is dropped.
#[derive(Default)]
struct Walk(Arc<AtomicBool>);

impl Drop for Walk {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Workspace {
    /// With a glob, the matching files at any depth. Without, the folder's own entries. The flag says
    /// which are folders.
    pub async fn list(&self, query: Query) -> Result<Found<(PathBuf, bool)>, Error> {
        let (filter, unwritten) =
            (self.filter(&query)?, self.overlay(&query.path, |file| !file.exists()).await?);
        let walk = Walk::default();
        let stopped = walk.0.clone();
        let (recursive, deleted) = (query.glob.is_some(), self.proposed_deletions());
        Ok(blocking(move || {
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

    /// Passes over the files that `hidden` picks.
    pub async fn grep(
        &self,
        pattern: &str,
        query: Query,
        hidden: impl Fn(&Path) -> bool + Send + Sync + 'static,
    ) -> Result<Found<Match>, Error> {
        let matcher = RegexMatcherBuilder::new()
            .multi_line(true)
            .crlf(true)
            .line_terminator(Some(b'\n'))
            .build(pattern)
            .map_err(|error| Error::BadPattern(error.to_string()))?;
        let (filter, overlay) = (self.filter(&query)?, self.overlay(&query.path, |_| true).await?);
        let walk = Walk::default();
        let stopped = walk.0.clone();
        Ok(blocking(move || {
            let matches = Mutex::new(Vec::new());
            let new_search = || {
                let mut searcher = SearcherBuilder::new()
                    .binary_detection(BinaryDetection::quit(0))
                    .heap_limit(Some(disk::MOST_BYTES as usize))
                    .build();
                let (matcher, matches, filter, hidden, limit) =
                    (matcher.clone(), &matches, &filter, &hidden, query.limit);
                move |path: &Path, text: Option<&str>| {
                    // Few files match, so only those are checked.
                    let mut is_shown = None;
                    let sink = sinks::Lossy(|line, text| {
                        if !*is_shown.get_or_insert_with(|| !hidden(path)) {
                            return Ok(false);
                        }
                        let mut matches = matches.lock();
                        matches.push(Match {
                            path: path.to_owned(),
                            line,
                            text: pillion_text::shortened(&pillion_secrets::mask(text), LONGEST_LINE)
                                .into_owned(),
                        });
                        Ok(matches.len() <= limit)
                    });
                    // A file that cannot be read is passed over, as ripgrep does.
                    let _ = match text {
                        _ if !filter(path) => Ok(()),
                        Some(text) => searcher.search_slice(&matcher, text.as_bytes(), sink),
                        None => searcher.search_path(&matcher, path, sink),
                    };
                }
            };
            let mut search = new_search();
            overlay
                .iter()
                .filter(|(path, _)| !path.exists())
                .for_each(|(path, text)| search(path, Some(text)));
            walker(&query.path).build_parallel().run(|| {
                let (mut search, overlay, stopped, matches) = (new_search(), &overlay, &stopped, &matches);
                Box::new(move |entry| {
                    // Links are not followed, so a search never leaves its folder.
                    if let Some(entry) =
                        entry.ok().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
                    {
                        search(entry.path(), overlay.get(entry.path()).map(String::as_str));
                    }
                    let enough = stopped.load(Ordering::Relaxed) || matches.lock().len() > query.limit;
                    if enough { WalkState::Quit } else { WalkState::Continue }
                })
            });
            found(std::mem::take(&mut *matches.lock()), query.limit)
        })
        .await)
    }

    /// The text of each `wanted` file under `path` that may differ from the disk.
    async fn overlay(
        &self,
        path: &Path,
        wanted: fn(&Path) -> bool,
    ) -> Result<BTreeMap<PathBuf, String>, Error> {
        let mut paths = self.buffers.paths();
        paths.extend(self.reviewed_paths());
        paths.extend(self.held_paths());
        // A client's unsaved files cannot be listed, but a single one can be asked for.
        paths.extend((self.client.is_some() && path.is_file()).then(|| path.to_owned()));
        let mut overlay = BTreeMap::new();
        let deleted = self.proposed_deletions();
        for file in paths.into_iter().filter(|file| file.starts_with(path) && wanted(file)) {
            match self.read(&file).await {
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

    /// Models write a glob relative to the workspace as often as to the folder, so both count.
    fn filter(&self, query: &Query) -> Result<impl Fn(&Path) -> bool + Send + Sync + use<>, Error> {
        let glob = query.glob.as_deref().map(compile_glob).transpose()?;
        let bases = [query.path.clone(), self.root.clone(), PathBuf::new()];
        Ok(move |path: &Path| {
            glob.as_ref().is_none_or(|glob| {
                bases.iter().flat_map(|base| path.strip_prefix(base)).any(|p| glob.is_match(p))
            })
        })
    }
}

/// Without a slash, a glob matches a file's name at any depth.
pub fn compile_glob(glob: &str) -> Result<GlobMatcher, Error> {
    if glob.len() > LONGEST_GLOB {
        return Err(Error::BadPattern(format!("the glob is longer than {LONGEST_GLOB} bytes")));
    }
    let glob =
        if glob.contains('/') { glob.trim_start_matches("./").to_owned() } else { format!("**/{glob}") };
    let built = GlobBuilder::new(&glob).literal_separator(true).build();
    Ok(built.map_err(|error| Error::BadPattern(error.to_string()))?.compile_matcher())
}

pub(crate) fn walker(path: &Path) -> WalkBuilder {
    let mut walker = WalkBuilder::new(path);
    walker.hidden(false).require_git(false).filter_entry(|entry| entry.file_name() != ".git");
    walker
}

fn found<T: Ord>(mut items: Vec<T>, limit: usize) -> Found<T> {
    items.sort();
    items.dedup();
    let truncated = items.len() > limit;
    items.truncate(limit);
    Found { items, truncated }
}
