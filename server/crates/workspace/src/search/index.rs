//! The names of a folder's files, for completing a mention. It is built on first use, and stays bounded.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use ignore::DirEntry;
use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

use pillion_text::PathStyle;

use super::query::Found;
use super::walk::{Walk, is_folder};
use crate::blocking::off_thread;

const MOST_NAMES: usize = 200_000;
const WALK_LIMIT: Duration = Duration::from_secs(2);
/// How long a list counts as current. An older one still answers, while a new one is made.
const FRESH_FOR: Duration = Duration::from_secs(5);
/// How many levels are listed first. In a folder too large to walk, those are the likeliest to be meant.
const SHALLOW_DEPTH: usize = 3;

pub struct FileIndex {
    root: PathBuf,
    listing: Arc<tokio::sync::Mutex<Option<Arc<Listing>>>>,
    renewing: Arc<tokio::sync::Mutex<()>>,
}

/// Names relative to the root, each ended by a zero byte. A folder's has a slash at its end.
struct Listing {
    names: String,
    count: usize,
    is_complete: bool,
    made: Instant,
}

impl Listing {
    fn of(root: &Path) -> Self {
        let mut listing = Self { names: String::new(), count: 0, is_complete: true, made: Instant::now() };
        let walk = Walk::new(root, root, false);
        listing.add(root, walk.entries(Some(SHALLOW_DEPTH)));
        listing.add(root, walk.entries(None).filter(|(_, depth)| *depth > SHALLOW_DEPTH));
        listing.names.shrink_to_fit();
        Self { made: Instant::now(), ..listing }
    }

    fn add(&mut self, root: &Path, entries: impl Iterator<Item = (DirEntry, usize)>) {
        for (entry, _) in entries {
            if self.count == MOST_NAMES || self.made.elapsed() > WALK_LIMIT {
                return self.is_complete = false;
            }
            let Some(name) = entry.path().strip_prefix(root).ok().and_then(Path::to_str) else { continue };
            self.names
                .extend([&*PathStyle::NATIVE.slashed(name), if is_folder(&entry) { "/\0" } else { "\0" }]);
            self.count += 1;
        }
    }
}

impl FileIndex {
    pub fn new(root: PathBuf) -> Self {
        Self { root, listing: Arc::default(), renewing: Arc::default() }
    }

    /// The names that fit `query` best, best first, but for those that `hidden` picks. It counts as
    /// truncated if the folder was too large to list.
    pub async fn rank(
        &self,
        query: &str,
        limit: usize,
        hidden: impl Fn(&Path) -> bool + Send + 'static,
    ) -> Found<String> {
        let listing = self.listing().await;
        let root = self.root.clone();
        let pattern = Pattern::new(
            &PathStyle::NATIVE.slashed(query),
            CaseMatching::Smart,
            Normalization::Smart,
            AtomKind::Fuzzy,
        );
        off_thread(move || {
            let mut matcher = Matcher::new(Config::DEFAULT.match_paths());
            let mut characters = Vec::new();
            let scored = |name| {
                let score = pattern.score(Utf32Str::new(name, &mut characters), &mut matcher)?;
                Some(Reverse((
                    Reverse(score),
                    name.trim_end_matches('/').matches('/').count(),
                    name.len(),
                    name,
                )))
            };
            let mut best: std::collections::BinaryHeap<_> =
                listing.names.split_terminator('\0').filter_map(scored).collect();
            let names = std::iter::from_fn(|| best.pop()).map(|Reverse((.., name))| name);
            let items =
                names.filter(|name| !hidden(&root.join(name))).take(limit).map(str::to_owned).collect();
            Found { items, truncated: !listing.is_complete }
        })
        .await
    }

    async fn listing(&self) -> Arc<Listing> {
        let mut listing = self.listing.lock().await;
        let root = self.root.clone();
        let make = off_thread(move || Arc::new(Listing::of(&root)));
        let Some(old) = listing.clone() else { return listing.insert(make.await).clone() };
        if let (true, Ok(renewing)) = (old.made.elapsed() > FRESH_FOR, self.renewing.clone().try_lock_owned())
        {
            let listing = self.listing.clone();
            tokio::spawn(async move {
                let new = make.await;
                *listing.lock().await = Some(new);
                drop(renewing);
            });
        }
        old
    }
}
