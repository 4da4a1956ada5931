//! The agent's edits, which are made in all of their files or in none.

use std::collections::HashMap;
use std::path::PathBuf;

use super::operation::Operation;
use super::plan::{FileChange, Way, changed_paths, plan_changes};
use super::transaction::{Transaction, Unit, check, units};
use crate::error::{Error, Failure};
use crate::files::access::Files;
use crate::review::diff::Diff;
use crate::review::draft::Draft;
use crate::review::load::load;
use crate::review::reviews::Reviews;

/// What `change` would do to the files as they are now.
pub(crate) async fn preview(
    files: &Files,
    reviews: &Reviews,
    changes: &[FileChange],
    way: Way<'_>,
) -> Result<Vec<Diff>, Failure> {
    let mut drafts = Vec::new();
    for path in changed_paths(changes) {
        let draft =
            load(files, reviews, &path).await.and_then(|draft| draft.into_readable().fit_for(way.cause()));
        drafts.push(draft.map_err(|error| error.at(&path))?);
    }
    plan_changes(&mut drafts, changes, way, reviews.journal.turn())?;
    drafts.iter().try_for_each(|draft| check(files, draft, way.cause()))?;
    Ok(changed(changes, &units(drafts)).diffs)
}

/// Makes all of the changes, or none. No two may name the same file. `edited_again` are the files for
/// which the same reply has further edits.
pub(crate) async fn change(
    files: &Files,
    reviews: &Reviews,
    changes: &[FileChange],
    way: Way<'_>,
    edited_again: &[PathBuf],
    operation: Operation<'_>,
) -> Result<Changed, Failure> {
    let mut transaction = Transaction::begin(files, reviews, operation).await;
    transaction.edited_again = edited_again;
    let turn = reviews.journal.turn();
    let planned = |drafts: &mut [Draft]| plan_changes(drafts, changes, way, turn);
    let outcome = transaction.carry_out(changed_paths(changes), way.cause(), planned).await;
    // An edit of one file is whole as soon as that shows it, however late.
    if changes.len() == 1 && matches!(outcome, Err(Failure { error: Error::Unreported, .. })) {
        transaction.keep_late_edit();
    }
    Ok(changed(changes, &transaction.finish(outcome).await?))
}

/// What a change has done.
pub struct Changed {
    /// In the order of the changes, and with what a formatter has done.
    pub diffs: Vec<Diff>,
    /// What an ACP client's formatter has made of the new texts.
    pub formatted: Vec<Diff>,
}

fn changed(changes: &[FileChange], units: &[Unit]) -> Changed {
    let by_path: HashMap<_, _> = units.iter().map(|unit| (&unit.draft.path, unit)).collect();
    let mut changed = Changed { diffs: Vec::new(), formatted: Vec::new() };
    for Unit { draft, old_end, .. } in changes.iter().filter_map(|change| by_path.get(&change.path)) {
        let mut diff = draft.view_diff(old_end.as_ref());
        if let Some(formatted) = &draft.formatted {
            let written = diff.new.replace(formatted.clone());
            changed.formatted.push(Diff {
                path: draft.path.clone(),
                from: None,
                old: written,
                new: diff.new.clone(),
            });
        }
        changed.diffs.push(diff);
    }
    changed
}
