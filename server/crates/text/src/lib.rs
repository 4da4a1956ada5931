//! Text without I/O: positions, edits, diffs, merges and review hunks.
//!
//! Every offset counts UTF-8 bytes. A line ends at LF or CRLF. LSP also ends one at a lone CR, but
//! Neovim, Helix and Emacs do not, and VS Code never has one.

mod anchor;
mod diff;
mod edit;
mod elision;
mod endings;
mod hash;
mod hunks;
mod indent;
mod line_diff;
mod line_set;
mod locate;
mod merge;
mod nearest;
mod parts;
pub mod patch;
mod path_style;
mod position;
mod wording;

pub use anchor::{Relocation, lines_of_span, span_of_lines};
pub use diff::{distance, fine_edits, has_change, line_edits, refined, unified_diff, word_edits};
pub use edit::{Edit, Span, apply_all};
pub use elision::{Writing, elision};
pub use endings::{
    lines, same_text, shortened, to_lf, with_endings_of, with_final_newline_of, without_ending,
};
pub use hash::stable_hash;
pub use hunks::{Hunk, HunkId, HunkKind, Hunks, Link, LinkedPart};
pub use indent::{indentation, with_tabs, with_tabs_of};
pub use line_set::{ChangedLines, LineSet, changed_lines};
pub use locate::{LocateError, Replaced, Tolerance, replace};
pub use merge::{Overlap, merge, merge_yielding};
pub use nearest::nearest;
pub use parts::EditShape;
pub use path_style::{BadPath, PathStyle, name_in, slashed};
pub use position::{Columns, Position, line_ending};
pub use ropey::{Rope, RopeSlice};
pub use wording::{drawn_text, exact_line, exactly, is_one_slip_from, one_line, plain_text, suggestion};
