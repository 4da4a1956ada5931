//! What has happened to the files and is not stored yet.

use std::collections::BTreeSet;
use std::path::PathBuf;

use parking_lot::Mutex;

use super::ledger::{Ledger, Records};
use super::step::Step;
use crate::error::LedgerError;

#[derive(Default)]
pub(crate) struct Journal(Mutex<Unstored>);

#[derive(Default)]
struct Unstored {
    turn: u32,
    steps: Vec<Step>,
    changed_reviews: BTreeSet<PathBuf>,
}

impl Journal {
    /// From here on, hunks and steps belong to this turn.
    pub fn set_turn(&self, turn: u32) {
        self.0.lock().turn = turn;
    }

    pub fn turn(&self) -> u32 {
        self.0.lock().turn
    }

    pub fn add_steps(&self, steps: impl IntoIterator<Item = Step>) {
        self.0.lock().steps.extend(steps);
    }

    /// The reviews of these files are stored with the next records.
    pub fn mark_for_storing(&self, paths: impl IntoIterator<Item = PathBuf>) {
        // Collected first, since the iterator may look at the review, which takes this lock too.
        let paths = Vec::from_iter(paths);
        self.0.lock().changed_reviews.extend(paths);
    }

    /// Stores only the steps, so that they stand before those of a transaction. The reviews may be half way
    /// through that transaction. The caller holds the change lock.
    pub async fn store_steps(&self, ledger: &dyn Ledger) -> Result<(), LedgerError> {
        let steps = std::mem::take(&mut self.0.lock().steps);
        if steps.is_empty() {
            return Ok(());
        }
        let stored = ledger.store(Records { steps: &steps, ..Records::default() }).await;
        if stored.is_err() {
            self.0.lock().steps.splice(..0, steps);
        }
        stored
    }

    /// The files that were marked for storing, which no longer are.
    pub(super) fn take_marked(&self) -> BTreeSet<PathBuf> {
        std::mem::take(&mut self.0.lock().changed_reviews)
    }
}
