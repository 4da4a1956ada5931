//! Searches the text of files, as the agent sees them.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use grep_regex::RegexMatcherBuilder;
use grep_searcher::{BinaryDetection, SearcherBuilder, sinks};
use ignore::WalkState;
use parking_lot::Mutex;

use super::query::{Found, Query, StopOnDrop, found, glob_filter, overlay, walker};
use crate::blocking::off_thread;
use crate::error::Error;
use crate::files::access::Files;
use crate::limits::MOST_FILE_BYTES;
use crate::review::reviews::Reviews;

const LONGEST_LINE: usize = 300;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Match {
    pub path: PathBuf,
    pub line: u64,
    pub text: String,
}

/// Passes over the files that `hidden` picks.
pub(crate) async fn grep(
    files: &Files,
    reviews: &Reviews,
    pattern: &str,
    query: Query,
    hidden: impl Fn(&Path) -> bool + Send + Sync + 'static,
) -> Result<Found<Match>, Error> {
    let matcher =
        RegexMatcherBuilder::new().multi_line(true).crlf(true).line_terminator(Some(b'\n')).build(pattern)?;
    let filter = glob_filter(files, &query)?;
    let overlay = overlay(files, reviews, &query.path, |_| true).await?;
    let walk = StopOnDrop::default();
    let stopped = walk.flag();
    Ok(off_thread(move || {
        let matches = Mutex::new(Vec::new());
        let new_search = || {
            let mut searcher = SearcherBuilder::new()
                .binary_detection(BinaryDetection::quit(0))
                .heap_limit(Some(MOST_FILE_BYTES as usize))
                .build();
            let matcher = matcher.clone();
            let matches = &matches;
            let filter = &filter;
            let hidden = &hidden;
            let limit = query.limit;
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
        overlay.iter().filter(|(path, _)| !path.exists()).for_each(|(path, text)| search(path, Some(text)));
        walker(&query.path).build_parallel().run(|| {
            let mut search = new_search();
            let overlay = &overlay;
            let stopped = &stopped;
            let matches = &matches;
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
