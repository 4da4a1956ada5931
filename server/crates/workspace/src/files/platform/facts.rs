//! What every system can say of a file.

use std::path::Path;

/// The mode of a symbolic link, as git writes it too.
pub(crate) const LINK_MODE: u32 = 0o120_000;

/// A file's inode (on Windows, its index), length and change time. No write leaves all three as they were, but for one within the
/// same tick of the file clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Identity {
    pub inode: u64,
    pub length: u64,
    /// In nanoseconds since 1970. No program can set it back.
    pub changed_at: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A regular file or a symbolic link.
    File,
    Folder,
    Special,
}

/// What the system says of a name, without following it if it is a link.
#[derive(Clone, Copy, Debug)]
pub struct FileStatus {
    pub kind: Kind,
    pub identity: Identity,
    pub mode: u32,
}

/// How a file came to be, whatever names it has had since.
pub struct Birth {
    pub inode: u64,
    /// In nanoseconds since 1970. Where the file system does not keep that, it is the time of the last write.
    pub at: i64,
    pub has_other_names: bool,
}

/// In nanoseconds since 1970, if the file system keeps that.
pub fn born_at(path: &Path) -> Option<i64> {
    path.symlink_metadata().and_then(|metadata| metadata.created()).ok().map(nanoseconds)
}

/// In nanoseconds since 1970. Any program can set this time.
pub fn written_at(path: &Path) -> Option<i64> {
    path.symlink_metadata().and_then(|metadata| metadata.modified()).ok().map(nanoseconds)
}

pub(super) fn nanoseconds(time: std::time::SystemTime) -> i64 {
    time.duration_since(std::time::UNIX_EPOCH).unwrap_or_default().as_nanos() as i64
}
