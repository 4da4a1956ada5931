//! What waits for the user's decision in each file, and the steps that record how it came about.
//!
//! `Reviews` owns this state. Nothing here changes a file: `changes` does that, by way of a `Draft`.

pub(crate) mod diff;
pub(crate) mod draft;
pub(crate) mod file_review;
mod journal;
pub(crate) mod ledger;
pub(crate) mod load;
mod lost_buffer;
pub(crate) mod outside;
mod removed_hunks;
pub(crate) mod reviewed_file;
pub(crate) mod reviews;
pub(crate) mod step;
pub(crate) mod view;
