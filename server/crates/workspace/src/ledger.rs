//! What a workspace needs of the history, and what it holds until that is stored.

use std::collections::BTreeSet;
use std::path::PathBuf;

use futures_util::future::BoxFuture;

use crate::{ReviewedFile, Step, Workspace};

/// Where a workspace stores its steps and its review. An error is a sentence for the user.
pub trait Ledger: Send + Sync {
    /// Stores all of it or nothing. The steps that an earlier call wrote ahead are void from then on.
    fn store<'a>(&'a self, records: Records<'a>) -> BoxFuture<'a, Result<(), String>>;

    /// The bytes of a file by their hash, or `None` if they are no longer kept.
    fn content(&self, hash: &str) -> BoxFuture<'static, Result<Option<Vec<u8>>, String>>;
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

/// What has happened to the files and is not stored yet.
#[derive(Default)]
pub(crate) struct Journal {
    turn: u32,
    steps: Vec<Step>,
    changed_reviews: BTreeSet<PathBuf>,
}

impl Workspace {
    /// From here on, hunks and steps belong to this turn.
    pub fn set_turn(&self, turn: u32) {
        self.journal.lock().turn = turn;
    }

    pub fn turn(&self) -> u32 {
        self.journal.lock().turn
    }

    pub(crate) fn add_steps(&self, steps: impl IntoIterator<Item = Step>) {
        self.journal.lock().steps.extend(steps);
    }

    /// The reviews of these files are stored with the next records.
    pub fn mark_for_storing(&self, paths: impl IntoIterator<Item = PathBuf>) {
        // Collected first, since the iterator may look at the review, which takes this lock too.
        let paths = Vec::from_iter(paths);
        self.journal.lock().changed_reviews.extend(paths);
    }

    /// Stores all that has happened. If that fails, it is tried again with the next records.
    pub async fn store(&self, ledger: &dyn Ledger) -> Result<(), String> {
        let _turn = self.turnstile.lock().await;
        self.watch_reviewed_files();
        self.store_journal(ledger).await
    }

    /// The caller holds the turnstile.
    pub(crate) async fn store_journal(&self, ledger: &dyn Ledger) -> Result<(), String> {
        self.catch_up_reviews();
        self.store_steps_before(ledger).await?;
        let paths = std::mem::take(&mut self.journal.lock().changed_reviews);
        let reviews = self.reviews_to_store(paths.iter());
        if reviews.is_empty() {
            return Ok(());
        }
        let stored = ledger.store(Records { reviews, ..Records::default() }).await;
        stored.inspect_err(|_| self.mark_for_storing(paths))
    }

    /// Stores only the steps, so that they stand before those of a transaction. The reviews may be half way
    /// through that transaction. The caller holds the turnstile.
    pub(crate) async fn store_steps_before(&self, ledger: &dyn Ledger) -> Result<(), String> {
        let steps = std::mem::take(&mut self.journal.lock().steps);
        if steps.is_empty() {
            return Ok(());
        }
        let stored = ledger.store(Records { steps: &steps, ..Records::default() }).await;
        if stored.is_err() {
            self.journal.lock().steps.splice(..0, steps);
        }
        stored
    }

    /// A workspace that keeps no review leaves the stored one to the editor that made it.
    pub(crate) fn reviews_to_store<'a>(
        &self,
        paths: impl Iterator<Item = &'a PathBuf>,
    ) -> Vec<(PathBuf, Option<ReviewedFile>)> {
        if !self.is_reviewed() {
            return Vec::new();
        }
        paths.map(|path| (path.clone(), self.reviewed_file(path))).collect()
    }
}
