//! What a workspace needs of the history.

use std::path::PathBuf;

use futures_util::future::BoxFuture;

use super::reviewed_file::ReviewedFile;
use super::step::Step;
use crate::error::LedgerError;

/// Where a workspace stores its steps and its review.
pub trait Ledger: Send + Sync {
    /// Stores all of it or nothing. The steps that an earlier call wrote ahead are void from then on.
    fn store<'a>(&'a self, records: Records<'a>) -> BoxFuture<'a, Result<(), LedgerError>>;

    /// The bytes of a file by their hash, or `None` if they are no longer kept.
    fn content(&self, hash: &str) -> BoxFuture<'static, Result<Option<Vec<u8>>, LedgerError>>;
}

#[derive(Default)]
pub struct Records<'a> {
    /// Steps that have happened.
    pub steps: &'a [Step],
    /// Steps that are about to happen. After a kill, the next start takes back whatever it finds of them.
    pub ahead: &'a [Step],
    /// `None` for a file that has left the review.
    pub reviews: Vec<(PathBuf, Option<ReviewedFile>)>,
    /// With these records, the change that the ledger was opened for is whole.
    pub completes_change: bool,
}
