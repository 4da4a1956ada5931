//! The limits that several modules share.

/// The size of the largest file that is read.
pub(crate) const MOST_FILE_BYTES: u64 = 32 << 20;
