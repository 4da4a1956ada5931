//! Tells without reading a file whether it has changed.

use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use crate::files::platform::{self, Identity};

/// The clock that stamps files can be this far behind the system's, in nanoseconds.
const CLOCK_TICK: i64 = 20_000_000;

/// How far a file's time may be behind the moment that it stands for. FAT keeps only every other second.
pub(crate) fn tick_of(file_time: i64) -> i64 {
    if file_time % 1_000_000_000 == 0 { 2_000_000_000 + CLOCK_TICK } else { CLOCK_TICK }
}

/// Tells without reading a file that it has not changed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DiskStamp {
    /// `None` if there is no such file.
    pub identity: Option<Identity>,
    /// It had only just changed, so it could change again within the same tick of the file clock.
    is_recent: bool,
}

impl DiskStamp {
    pub fn of(path: &Path) -> Self {
        let now = nanoseconds_now();
        Self::new(platform::look_at(path).map(|found| found.identity), now)
    }

    /// `looked_at` is a time before the identity was read.
    pub fn new(identity: Option<Identity>, looked_at: i64) -> Self {
        let is_recent =
            identity.is_some_and(|Identity { changed_at, .. }| looked_at - changed_at < tick_of(changed_at));
        Self { identity, is_recent }
    }

    pub fn still_holds(self, now: Self) -> bool {
        !self.is_recent && self.identity == now.identity
    }
}

pub(crate) fn nanoseconds_now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as i64
}
