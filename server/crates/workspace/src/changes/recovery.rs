//! Deals with what a killed Pillion has left: a change that is half made, or a command that nobody saw end.

use std::path::{Path, PathBuf};
use std::time::Duration;

use pillion_text::distance;

use super::operation::Operation;
use super::plan::FileChange;
use super::saving::save_edits;
use super::transaction::Transaction;
use crate::blocking::off_thread;
use crate::error::{Error, Failure};
use crate::files::access::Files;
use crate::files::disk::{self, Raw, stand_in, writing};
use crate::files::spelling::listed_otherwise;
use crate::review::diff::Diff;
use crate::review::load::load;
use crate::review::reviews::Reviews;
use crate::review::step::{Cause, Step};

/// An editor that has just started Pillion sends its open documents within this time.
const OPENING_LIMIT: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Undone {
    /// The files that had been changed, and are now as before.
    pub restored: Vec<PathBuf>,
    pub failures: Vec<Failure>,
}

/// Each file that a step changes, with its text before and after.
fn sides(step: &Step) -> Vec<Diff> {
    let old = step.before.as_ref().map(ToString::to_string);
    let new = step.exists.then(|| step.after().to_string());
    let side = |path: &PathBuf, old, new| Diff { path: path.clone(), from: None, old, new };
    match &step.from {
        Some(from) => vec![side(&step.path, None, new), side(from, old, None)],
        None => vec![side(&step.path, old, new)],
    }
}

/// Takes back whatever has happened of steps that were written ahead. It may be killed and run again.
/// The stored review is still the one from before those steps, so this leaves every review alone.
pub(crate) async fn undo_steps(files: &Files, steps: &[Step], operation: Operation<'_>) -> Undone {
    let steps: Vec<_> = steps.iter().filter(|step| !step.cause.is_of_view()).collect();
    if files.buffers.has_editor() {
        let mut changed = files.buffers.watch();
        let all_open = changed.wait_for(|()| steps.iter().all(|step| files.buffers.is_open(&step.path)));
        let _ = tokio::time::timeout(OPENING_LIMIT, async { all_open.await.is_ok() }).await;
    }
    // The same buffers and disk, with no review and no ACP client.
    let files = &Files::new(files.root.clone(), files.buffers.clone());
    let reviews = &Reviews::new(files, false);
    let mut transaction = Transaction::begin(files, reviews, operation).await;
    let mut undone = Undone::default();
    for step in steps.into_iter().rev() {
        files.made_folders.note(&step.path, step.made_folders);
        // The old end of a move comes back before the new one goes, unless the disk takes the two for one.
        let mut sides = sides(step);
        if step.from.as_deref().and_then(listed_otherwise).is_none() {
            sides.reverse();
        }
        for diff in sides {
            let path = diff.path.clone();
            let outcome = match undoing_change(files, reviews, step, diff).await {
                Ok(Some(change)) => transaction.take_back(change).await.map(|()| true),
                Ok(None) => Ok(false),
                Err(error) => Err(error.at(&path)),
            };
            match outcome {
                Ok(was_changed) => undone.restored.extend(was_changed.then_some(path)),
                Err(failure) => undone.failures.push(failure),
            }
        }
        files.made_folders.remove_above(&step.path);
    }
    drop(transaction);
    // An editor that has outlived the kill may hold a text that it saved just before.
    save_edits(files, reviews, operation.ledger).await;
    undone
}

/// `None` if the step never reached this file.
async fn undoing_change(
    files: &Files,
    reviews: &Reviews,
    step: &Step,
    diff: Diff,
) -> Result<Option<FileChange>, Error> {
    let path = diff.path.clone();
    off_thread(move || writing::remove_leftover(&path)).await;
    let draft = load(files, reviews, &diff.path).await?.into_readable();
    let now = draft.old_real();
    let form = step.form.filter(|_| diff.old.is_some());
    let has_other_form = form.is_some_and(|form| Some(form) != draft.form());
    let was_reached = match (&diff.old, &diff.new, &now) {
        (Some(old), Some(new), Some(_)) if old == new => has_other_form,
        (Some(old), Some(new), Some(now)) => distance(new, now) < distance(old, now),
        (Some(_), None, now) => now.is_none(),
        (None, _, now) => now.is_some(),
        (Some(_), Some(_), None) => false,
    };
    // A move renames the file first, and then gives it its new text.
    let is_only_renamed = step.from.is_some() && now == step.before.as_ref().map(ToString::to_string);
    let base = if is_only_renamed { now } else { diff.new };
    Ok(was_reached.then_some(FileChange {
        path: diff.path,
        base,
        text: diff.old,
        form,
        ..FileChange::default()
    }))
}

/// Whether a file still has the bytes with this hash, and this mode.
pub(crate) async fn still_holds(path: &Path, hash: String, mode: u32) -> bool {
    let path = path.to_owned();
    off_thread(move || match disk::read_raw(&path) {
        Ok(now) => now.is_some_and(|now| now.mode == mode && stand_in::hash(&now.bytes) == hash),
        // Nothing could be put in its place.
        Err(_) => true,
    })
    .await
}

/// The step from an earlier content of a file to what the disk holds now, by an author who is unsure.
pub(crate) async fn unsure_step(files: &Files, path: &Path, old: Raw, turn: u32) -> Option<Step> {
    let encodings = files.buffers.encodings.clone();
    let path = path.to_owned();
    off_thread(move || {
        let old = encodings.decode(&path, old);
        let new = encodings.read(&path).ok()?;
        let changes_form = new.as_ref().is_some_and(|new| new.form() != old.form());
        let diff = Diff { path, from: None, old: Some(old.text.clone()), new: new.map(|new| new.text) };
        Some(Step::new(turn, Cause::Unsure, diff, Some(old.form())).replacing(Some(&old), changes_form))
    })
    .await
}
