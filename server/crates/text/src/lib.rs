//! Text without I/O: positions, edits, diffs, merges and review hunks.
//!
//! Every offset counts UTF-8 bytes. Lines end at LF, CRLF or CR, as in LSP.

mod diff;
mod edit;
mod endings;
mod hunks;
mod locate;
mod merge;
mod position;

pub use diff::{distance, line_edits, unified_diff};
pub use edit::{Edit, Span, apply_all};
pub use endings::{lines, same_text, to_lf, with_endings_of};
pub use hunks::{Hunk, HunkId, HunkKind, Hunks};
pub use locate::{LocateError, nearest, replace};
pub use merge::{Overlap, merge};
pub use position::{Columns, Position, line_ending};
pub use ropey::{Rope, RopeSlice};
