//! Searches the text of files, as the agent sees them.
//!
//! The search only counts each file's matches. The few files that are then shown are opened again, whole.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, sinks};
use ignore::WalkState;
use parking_lot::Mutex;
use pillion_notebook::{Notebook, is_notebook};

use super::query::{Found, Query, StopOnDrop, found, glob_filter, overlay};
use super::walk::Walk;
use crate::blocking::off_thread;
use crate::error::Error;
use crate::files::access::Files;
use crate::files::disk::Encodings;
use crate::limits::MOST_FILE_BYTES;
use crate::review::reviews::Reviews;

/// What a search has found.
pub struct Matches {
    /// The files that match, each with its number of matching lines. The query's limit counts these.
    pub files: Found<(PathBuf, usize)>,
    /// Whether the path and the glob led to any file that may be searched.
    pub has_searched: bool,
    /// Whether an ignore file was met, so that some files may have been left out.
    pub has_met_ignore_file: bool,
    texts: Texts,
}

impl Matches {
    /// A file's whole text, and its first `most` matching lines, counted from 0. It reads the disk.
    pub fn open(&self, path: &Path, most: usize) -> Option<(Cow<'_, str>, Vec<usize>)> {
        let text = self.texts.text(path)?;
        let mut lines = Vec::new();
        let sink = sinks::Bytes(|line, _| {
            lines.push(line as usize - 1);
            Ok(lines.len() < most)
        });
        searcher().search_slice(&self.texts.matcher, text.as_bytes(), sink).ok()?;
        Some((text, lines))
    }

    /// The first `most` matching lines of a file that `open` refuses, such as a very large log. Lines count from 0.
    pub fn matching_lines(&self, path: &Path, most: usize) -> Vec<(usize, String)> {
        let mut lines = Vec::new();
        let sink = sinks::Lossy(|number, text| {
            lines.push((number as usize - 1, text.trim_end_matches(['\r', '\n']).to_owned()));
            Ok(lines.len() < most)
        });
        let _ = searcher().search_path(&self.texts.matcher, path, sink);
        lines
    }

    /// The byte at which the first match in `line` starts.
    pub fn start_in(&self, line: &str) -> Option<usize> {
        Some(self.texts.matcher.find(line.as_bytes()).ok()??.start())
    }
}

/// The pattern, and where the texts to search come from.
struct Texts {
    matcher: RegexMatcher,
    /// A pattern in ASCII finds the same in most encodings, so files need no decoding for it.
    is_ascii: bool,
    overlay: BTreeMap<PathBuf, String>,
    encodings: Encodings,
}

impl Texts {
    /// The text as `read` gives it. A notebook's is that of its cells.
    fn text(&self, path: &Path) -> Option<Cow<'_, str>> {
        let text = match self.overlay.get(path) {
            Some(text) => Cow::Borrowed(text.as_str()),
            None => Cow::Owned(self.encodings.read_text(path).ok()??),
        };
        let cells =
            is_notebook(path).then(|| Notebook::parse(&text).ok().map(|notebook| notebook.cells_text()));
        Some(cells.flatten().map_or(text, Cow::Owned))
    }

    /// A file that cannot be read is passed over, as ripgrep does.
    fn count_matches(&self, searcher: &mut Searcher, matcher: &RegexMatcher, path: &Path) -> usize {
        let mut count = 0;
        let sink = sinks::Bytes(|_, _| {
            count += 1;
            Ok(true)
        });
        if self.is_ascii && !is_notebook(path) && !self.overlay.contains_key(path) {
            let _ = searcher.search_path(matcher, path, sink);
        } else if let Some(text) = self.text(path) {
            let _ = searcher.search_slice(matcher, text.as_bytes(), sink);
        }
        count
    }
}

fn searcher() -> Searcher {
    SearcherBuilder::new()
        .binary_detection(BinaryDetection::quit(0))
        .heap_limit(Some(MOST_FILE_BYTES as usize))
        .build()
}

pub(crate) async fn grep(
    files: &Files,
    reviews: &Reviews,
    pattern: &str,
    query: Query,
) -> Result<Matches, Error> {
    let matcher =
        RegexMatcherBuilder::new().multi_line(true).crlf(true).line_terminator(Some(b'\n')).build(pattern)?;
    let filter = glob_filter(files, &query)?;
    let overlay = overlay(files, reviews, &query.path, |_| true).await?;
    let texts =
        Texts { matcher, is_ascii: pattern.is_ascii(), overlay, encodings: files.buffers.encodings.clone() };
    let root = files.root.clone();
    let stop = StopOnDrop::default();
    let stopped = stop.flag();
    Ok(off_thread(move || {
        let counts = Mutex::new(Vec::new());
        let has_searched = AtomicBool::new(false);
        let has_met_ignore_file = AtomicBool::new(false);
        let new_search = || {
            let mut searcher = searcher();
            let matcher = texts.matcher.clone();
            let (texts, filter, query, counts, has_searched) =
                (&texts, &filter, &query, &counts, &has_searched);
            move |path: &Path| {
                if !filter(path) {
                    return;
                }
                if !has_searched.load(Ordering::Relaxed) && !(query.hidden)(path) {
                    has_searched.store(true, Ordering::Relaxed);
                }
                // Few files match, so only those are checked.
                let count = texts.count_matches(&mut searcher, &matcher, path);
                if count > 0 && !(query.hidden)(path) {
                    counts.lock().push((path.to_owned(), count));
                }
            }
        };
        let mut search = new_search();
        texts.overlay.keys().filter(|path| !path.exists()).for_each(|path| search(path));
        Walk::new(&root, &query.path, query.takes_ignored).builder(None).build_parallel().run(|| {
            let mut search = new_search();
            let (stopped, counts, has_met_ignore_file) = (&stopped, &counts, &has_met_ignore_file);
            let limit = query.limit;
            Box::new(move |entry| {
                // Links are not followed, so a search never leaves its folder.
                if let Some(entry) =
                    entry.ok().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
                {
                    if matches!(entry.file_name().to_str(), Some(".gitignore" | ".ignore")) {
                        has_met_ignore_file.store(true, Ordering::Relaxed);
                    }
                    search(entry.path());
                }
                let enough = stopped.load(Ordering::Relaxed) || counts.lock().len() > limit;
                if enough { WalkState::Quit } else { WalkState::Continue }
            })
        });
        drop(search);
        Matches {
            files: found(counts.into_inner(), query.limit),
            has_searched: has_searched.into_inner(),
            has_met_ignore_file: has_met_ignore_file.into_inner(),
            texts,
        }
    })
    .await)
}
