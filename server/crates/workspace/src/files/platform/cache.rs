//! FUSE on Linux caches each spelling of a file's name apart, so a write under one does not show under another.

use std::path::Path;

/// Has the kernel read a file's status and its bytes anew.
#[cfg(target_os = "linux")]
pub fn drop_cache_of(path: &Path) {
    use rustix::fs::{Advice, AtFlags, CWD, Mode, OFlags, StatxFlags, fadvise, open, statx};
    let _ = statx(CWD, path, AtFlags::STATX_FORCE_SYNC | AtFlags::SYMLINK_NOFOLLOW, StatxFlags::BASIC_STATS);
    if let Ok(file) = open(path, OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty()) {
        let _ = fadvise(file, 0, None, Advice::DontNeed);
    }
}

#[cfg(not(target_os = "linux"))]
pub fn drop_cache_of(_: &Path) {}
