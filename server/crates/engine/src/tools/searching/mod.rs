//! What `list` and `grep` share: where a call searches, and the words for what it has found or not found.

mod nearest;
mod no_files;
mod place;
mod report;

pub(crate) use self::nearest::did_you_mean;
pub(super) use self::no_files::why_no_files;
pub(super) use self::place::Place;
pub(super) use self::report::{MOST_FILES_COUNTED, files_report, lines_report};
