//! The diff of two lists of lines, on which the other diffs are built.

use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp};

/// How long a diff may take. After that it gets coarser, but stays correct.
pub(crate) const TIME_LIMIT: Duration = Duration::from_millis(500);

pub(crate) fn diff_lines(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    similar::capture_diff_slices_deadline(Algorithm::Patience, old, new, Some(Instant::now() + TIME_LIMIT))
}
