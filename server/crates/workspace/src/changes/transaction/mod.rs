//! The one path by which Pillion changes files. A change is whole, or it is undone.
//!
//! A transaction loads the files, plans on drafts, checks them, writes the steps ahead, and only then
//! carries the drafts out. At its end it stores the steps and the review together. If anything fails, or
//! it is cancelled, it takes back what it has done. After a kill, `recovery` does that from the steps.

mod check;
mod put;
mod steps;
mod unit;

pub(crate) use self::check::check;
pub(crate) use self::unit::{Unit, units};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use tokio::time::Instant;

use self::put::Writer;
use self::steps::steps_of_draft;
use self::unit::put_in_order;
use super::operation::Operation;
use super::plan::{FileChange, Way, changed_paths, plan_changes};
use crate::error::{Error, Failure};
use crate::files::access::Files;
use crate::files::buffers::{RETRY_LIMIT, SyncState};
use crate::files::unsaved::LateEdit;
use crate::review::draft::Draft;
use crate::review::file_review::FileReview;
use crate::review::ledger::Records;
use crate::review::load::load;
use crate::review::reviews::Reviews;
use crate::review::step::{Cause, Step};

pub(crate) struct Transaction<'a> {
    files: &'a Files,
    reviews: &'a Reviews,
    operation: Operation<'a>,
    _changing: tokio::sync::MutexGuard<'a, ()>,
    done: Vec<Unit>,
    /// Each file's review as it was before the transaction.
    earlier_reviews: BTreeMap<PathBuf, FileReview>,
    has_written_ahead: bool,
    is_undoing: bool,
    /// An edit that the editor had not reported when the transaction gave up waiting.
    late: Mutex<Option<LateEdit>>,
    /// If this is set, a file that is found unfit before any is touched is passed over, and listed here.
    pub passed_over: Option<Vec<Failure>>,
    /// An ACP client is not sent these files yet, since more edits of the same reply follow.
    pub edited_again: &'a [PathBuf],
}

impl<'a> Transaction<'a> {
    pub async fn begin(files: &'a Files, reviews: &'a Reviews, operation: Operation<'a>) -> Self {
        Self {
            _changing: reviews.lock_changes().await,
            files,
            reviews,
            operation,
            done: Vec::new(),
            earlier_reviews: BTreeMap::new(),
            has_written_ahead: false,
            is_undoing: false,
            late: Mutex::new(None),
            passed_over: None,
            edited_again: &[],
        }
    }

    /// `plan` changes drafts of these files, and each is kept only once its file has followed. If a file
    /// changes first, `plan` is asked again for those that are left.
    pub async fn carry_out(
        &mut self,
        mut paths: Vec<PathBuf>,
        cause: Cause,
        mut plan: impl FnMut(&mut [Draft]) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let mut last_progress = Instant::now();
        while let Some(first) = paths.first() {
            if last_progress.elapsed() > RETRY_LIMIT {
                return Err(Error::KeptChanging.at(first));
            }
            let mut drafts = self.load_all(&paths, cause).await?;
            plan(&mut drafts)?;
            let mut units = self.prepare(drafts, cause)?.into_iter();
            self.write_ahead(units.as_slice()).await.map_err(|error| error.at(first))?;
            paths.clear();
            while let Some(mut unit) = units.next() {
                self.stop_if_cancelled(&unit.draft.path)?;
                if !self.writer().put(&mut unit, cause).await? {
                    let left = [&unit].into_iter().chain(units.as_slice()).flat_map(Unit::drafts);
                    paths = left.map(|draft| draft.path.clone()).collect();
                    break;
                }
                let is_only_on_disk = unit.draft.is_written() && !unit.draft.goes_to_buffer();
                let path = unit.draft.path.clone();
                self.keep_with_steps(unit, cause);
                if is_only_on_disk {
                    // The change is made either way, and a buffer is brought up to it before the next one.
                    let reload = self.files.reload(&path);
                    let _ = self.operation.cancel.run_until_cancelled(reload).await;
                }
                last_progress = Instant::now();
            }
        }
        Ok(())
    }

    fn writer(&self) -> Writer<'_> {
        Writer {
            files: self.files,
            reviews: self.reviews,
            operation: self.operation,
            is_undoing: self.is_undoing,
            edited_again: self.edited_again,
            late: &self.late,
        }
    }

    fn stop_if_cancelled(&self, path: &Path) -> Result<(), Failure> {
        let is_cancelled = self.operation.cancel.is_cancelled() && !self.is_undoing;
        if is_cancelled { Err(Error::Cancelled.at(path)) } else { Ok(()) }
    }

    fn pass_over(&mut self, failure: Failure) -> Result<(), Failure> {
        match self.passed_over.as_mut().filter(|_| !self.is_undoing) {
            Some(passed_over) => passed_over.push(failure),
            None => return Err(failure),
        }
        Ok(())
    }

    async fn load_all(&mut self, paths: &[PathBuf], cause: Cause) -> Result<Vec<Draft>, Failure> {
        let mut drafts = Vec::new();
        for path in paths {
            self.stop_if_cancelled(path)?;
            match self.load_for_change(path, cause).await {
                Ok(draft) => drafts.push(draft),
                Err(Error::Cancelled) => return Err(Error::Cancelled.at(path)),
                Err(error) => self.pass_over(error.at(path))?,
            }
        }
        Ok(drafts)
    }

    async fn load_for_change(&self, path: &Path, cause: Cause) -> Result<Draft, Error> {
        let started = Instant::now();
        while started.elapsed() < RETRY_LIMIT {
            let draft = load(self.files, self.reviews, path).await?;
            if draft.source.is_untrusted {
                return Err(Error::Untrusted);
            } else if !matches!(draft.source.buffer, Some((_, SyncState::Behind))) {
                return draft.fit_for(cause);
            }
            let reloaded = self.operation.cancel.run_until_cancelled(self.files.reload(path)).await;
            reloaded.ok_or(Error::Cancelled)??;
        }
        Err(Error::KeptChanging)
    }

    /// The checked units, each with its steps, in the order in which they are carried out.
    fn prepare(&mut self, drafts: Vec<Draft>, cause: Cause) -> Result<Vec<Unit>, Failure> {
        let mut fit = Vec::new();
        for unit in units(drafts) {
            let checked = unit.drafts().try_for_each(|draft| check(self.files, draft, cause));
            match checked {
                Ok(()) => fit.extend(unit.apart_unless_one_step()),
                Err(failure) => self.pass_over(failure)?,
            }
        }
        put_in_order(&mut fit);
        for unit in &mut fit {
            unit.steps =
                steps_of_draft(self.reviews.journal.turn(), cause, &unit.draft, unit.old_end.as_ref());
        }
        Ok(fit)
    }

    async fn write_ahead(&mut self, planned: &[Unit]) -> Result<(), Error> {
        if self.is_undoing || !planned.iter().any(Unit::touches_files) {
            return Ok(());
        }
        let ledger = self.operation.ledger;
        if !self.has_written_ahead {
            self.reviews.journal.store_steps(ledger).await.map_err(Error::Unrecorded)?;
        }
        let ahead = steps_of(self.done.iter().chain(planned));
        ledger.store(Records { ahead: &ahead, ..Records::default() }).await.map_err(Error::Unrecorded)?;
        self.has_written_ahead = true;
        Ok(())
    }

    /// Keeps drafts that change no file.
    pub fn keep(&mut self, units: Vec<Unit>, cause: Cause) {
        for mut unit in units {
            unit.steps =
                steps_of_draft(self.reviews.journal.turn(), cause, &unit.draft, unit.old_end.as_ref());
            self.keep_with_steps(unit, cause);
        }
    }

    fn keep_with_steps(&mut self, unit: Unit, cause: Cause) {
        for draft in unit.drafts() {
            let path = draft.path.clone();
            self.earlier_reviews.entry(path).or_insert_with(|| self.reviews.get(&draft.path));
            self.reviews.keep(draft.review_to_keep(cause));
        }
        if !self.is_undoing {
            self.done.push(unit);
        }
    }

    /// Stores a change that has gone well, and returns what was done. Any other is undone.
    pub async fn finish(mut self, outcome: Result<(), Failure>) -> Result<Vec<Unit>, Failure> {
        let outcome = match outcome {
            Ok(()) => self.store(true).await,
            failed => failed,
        };
        let Err(mut failure) = outcome else {
            self.reviews.watch_files();
            return Ok(self.done);
        };
        failure.left_changed = self.undo().await;
        if (self.has_written_ahead || !self.done.is_empty()) && self.store(false).await.is_err() {
            // The next records take these along, and void what was written ahead.
            self.reviews.journal.add_steps(steps_of(self.done.iter()));
            self.reviews.journal.mark_for_storing(failure.left_changed.iter().cloned());
        }
        self.files.late_edits.extend(self.late.get_mut().take());
        self.reviews.watch_files();
        Err(failure)
    }

    /// The edit that the editor has yet to report is to stay when it shows, and is not taken back.
    pub fn keep_late_edit(&mut self) {
        self.late.get_mut().iter_mut().for_each(|late| late.is_wanted = true);
    }

    async fn store(&mut self, completes_change: bool) -> Result<(), Failure> {
        let ledger = self.operation.ledger;
        let first_path = self.done.first().map_or(&self.files.root, |unit| &unit.draft.path);
        let unrecorded = |why| Error::Unrecorded(why).at(first_path);
        if !self.has_written_ahead {
            self.reviews.journal.store_steps(ledger).await.map_err(unrecorded)?;
        }
        let steps = steps_of(self.done.iter());
        let paths = self.done.iter().flat_map(Unit::drafts).map(|draft| &draft.path);
        let reviews = self.reviews.to_store(paths.collect::<BTreeSet<_>>().into_iter());
        ledger
            .store(Records { steps: &steps, reviews, completes_change, ahead: &[] })
            .await
            .map_err(unrecorded)
    }

    /// Returns the files that could not be put back. Only their units are left in `done`.
    async fn undo(&mut self) -> Vec<PathBuf> {
        self.is_undoing = true;
        let mut done = std::mem::take(&mut self.done);
        let mut left_changed = Vec::new();
        let mut stay = BTreeSet::new();
        for unit in done.iter().rev().filter(|unit| unit.touches_files()) {
            let diff = unit.draft.real_diff(unit.old_end.as_ref().filter(|old| old.existed));
            let form = unit.draft.form().filter(|_| unit.draft.is_removed() || unit.draft.changes_form());
            if self.take_back(FileChange { form, ..FileChange::undoing(diff) }).await.is_err() {
                left_changed.push(unit.draft.path.clone());
                stay.extend(unit.drafts().map(|draft| draft.path.clone()));
            }
        }
        for (path, review) in std::mem::take(&mut self.earlier_reviews) {
            if !stay.contains(&path) {
                // The file is as it was but for any typing, so the hunks fit again by way of a diff.
                self.reviews.keep(FileReview { cursor: None, ..review });
            }
        }
        done.retain(|unit| stay.contains(&unit.draft.path));
        self.done = done;
        left_changed
    }

    /// Changes one real file back, with nothing written ahead. A cancel does not stop it.
    pub async fn take_back(&mut self, change: FileChange) -> Result<(), Failure> {
        self.is_undoing = true;
        let changes = [change];
        let turn = self.reviews.journal.turn();
        let plan = |drafts: &mut [Draft]| plan_changes(drafts, &changes, Way::TakeBack(&[]), turn);
        self.carry_out(changed_paths(&changes), Cause::Rewind, plan).await
    }
}

fn steps_of<'a>(units: impl Iterator<Item = &'a Unit>) -> Vec<Step> {
    units.flat_map(|unit| unit.steps.iter().cloned()).collect()
}
