//! The user's decisions on hunks.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

pub use pillion_protocol::Decision;
use pillion_text::{Hunk, HunkId, HunkKind};

use super::operation::Operation;
use super::transaction::{Transaction, Unit, units};
use crate::error::Failure;
use crate::files::access::Files;
use crate::files::source::Source;
use crate::review::draft::{Decided, Draft};
use crate::review::load::load;
use crate::review::reviewed_file::{Fate, ReviewedFile};
use crate::review::reviews::Reviews;
use crate::review::step::{Cause, Step};

/// What came of a batch of decisions.
#[derive(Default)]
pub struct Decisions {
    /// For each file or move, the hunks that were still there.
    pub decided: Vec<Vec<Decided>>,
    /// The files that could not be changed, and keep their hunks.
    pub passed_over: Vec<Failure>,
    pub steps: Vec<Step>,
}

/// Decides the chosen hunks of these drafts. The two ends of a move go together, or not at all.
fn plan(drafts: &mut [Draft], kind: HunkKind, decision: Decision, chosen: impl Fn(&Hunk) -> bool) {
    let pending = drafts.iter_mut().filter(|draft| draft.review.is_pending());
    let drafts: BTreeMap<PathBuf, &mut Draft> = pending.map(|draft| (draft.path.clone(), draft)).collect();
    let files: Vec<ReviewedFile> = drafts.values().map(|draft| draft.review.file.clone()).collect();
    let linked: HashMap<_, _> = files.iter().flat_map(|file| file.hunks.linked_parts()).collect();
    let has_conflict =
        |hunk: &Hunk| hunk.conflicted || linked.get(&hunk.id).is_some_and(|part| part.has_conflict);
    let is_eligible = |hunk: &Hunk| !(decision == Decision::Swap && has_conflict(hunk));
    for (file, draft) in files.iter().zip(drafts.into_values()) {
        let other = file.other_end(kind, &files);
        let both = || [file].into_iter().chain(other).flat_map(|file| file.hunks.of_kind(kind));
        let move_is_decided = other.map(|_| both().any(&chosen) && both().all(is_eligible));
        let hunks = file.hunks.of_kind(kind).iter();
        let hunks = hunks.filter(|hunk| move_is_decided.unwrap_or_else(|| chosen(hunk) && is_eligible(hunk)));
        let decided = |hunk: &Hunk| Decided {
            path: file.path.clone(),
            hunk: hunk.clone(),
            fate: file.fate(kind).map(|fate| fate.with(other.map(|other| other.path.clone()))),
            line: file.hunks.text().byte_to_line(hunk.span.start) + 1,
        };
        draft.decided = hunks.map(decided).collect();
        let ids: Vec<HunkId> = draft.decided.iter().map(|one| one.hunk.id).collect();
        match decision {
            _ if ids.is_empty() => continue,
            Decision::Drop => {
                let ids: HashSet<HunkId> = ids.into_iter().collect();
                draft.file().hunks.remove(|hunk| ids.contains(&hunk.id));
            }
            _ => draft.swap(kind, &ids),
        }
        // Accepting leads the file to its new end, and rejecting or reverting back to its old one.
        let goes_on = kind == HunkKind::Proposed && decision != Decision::Drop;
        if matches!(file.fate(kind), Some(Fate::Created { .. })) == goes_on {
            draft.comes_from = other.map(|other| other.path.clone());
        }
    }
}

/// Decides the chosen hunks of one kind, in all of their files or in none. Only a file that is found
/// unfit before any is touched, such as a read-only one, is passed over.
pub(crate) async fn decide(
    files: &Files,
    reviews: &Reviews,
    kind: HunkKind,
    decision: Decision,
    chosen: impl Fn(&Hunk) -> bool,
    operation: Operation<'_>,
) -> Result<Decisions, Failure> {
    let mut transaction = Transaction::begin(files, reviews, operation).await;
    let cause = match (decision, kind) {
        (Decision::Drop, _) => Cause::Rejection,
        (_, HunkKind::Proposed) => Cause::Acceptance,
        (_, HunkKind::Applied) => Cause::Reversion,
    };
    let pending = reviews.pending();
    let taken_along = other_parts(&pending, kind, decision, &chosen);
    let chosen = |hunk: &Hunk| chosen(hunk) || taken_along.contains(&hunk.id);
    let mut paths = BTreeSet::new();
    let mut passed_over = Vec::new();
    for file in pending.iter().filter(|file| file.hunks.of_kind(kind).iter().any(&chosen)) {
        let ends: Vec<_> = [file].into_iter().chain(file.other_end(kind, &pending)).collect();
        match unchangeable_end(files, reviews, &ends, cause).await {
            Some(failure) => passed_over.push(failure),
            None => paths.extend(ends.iter().map(|end| end.path.clone())),
        }
    }
    let paths = Vec::from_iter(paths);
    transaction.passed_over = Some(passed_over);
    let outcome = if decision == Decision::Drop {
        transaction.keep(drafts_without_hunks(reviews, paths, kind, chosen), cause);
        Ok(())
    } else {
        let swap = |drafts: &mut [Draft]| {
            plan(drafts, kind, decision, chosen);
            Ok(())
        };
        transaction.carry_out(paths, cause, swap).await
    };
    let passed_over = transaction.passed_over.take().unwrap_or_default();
    let units = transaction.finish(outcome).await?;
    let of_unit = |unit: &Unit| unit.drafts().flat_map(|draft| draft.decided.clone()).collect();
    let decided = units.iter().map(of_unit).collect();
    Ok(Decisions { decided, passed_over, steps: units.into_iter().flat_map(|unit| unit.steps).collect() })
}

/// The hunks that go along with the chosen ones, since they are parts of the same changes.
///
/// Typing is replaced only in a hunk that was chosen itself. A conflicted part can be dropped alone, which is how the
/// user keeps their own text there and still takes the other parts.
fn other_parts(
    files: &[ReviewedFile],
    kind: HunkKind,
    decision: Decision,
    chosen: impl Fn(&Hunk) -> bool,
) -> HashSet<HunkId> {
    let drops = decision == Decision::Drop;
    let hunks = || files.iter().flat_map(|file| file.hunks.of_kind(kind));
    let leading = hunks().filter(|hunk| chosen(hunk) && !(drops && hunk.conflicted));
    let links: HashSet<_> = leading.filter_map(|hunk| hunk.link).collect();
    let linked = hunks().filter(|hunk| hunk.link.is_some_and(|link| links.contains(&link)));
    linked.filter(|hunk| drops || !hunk.conflicted).map(|hunk| hunk.id).collect()
}

/// Why a move cannot be made or taken back. Neither of its ends may then be decided alone.
async fn unchangeable_end(
    files: &Files,
    reviews: &Reviews,
    ends: &[&ReviewedFile],
    cause: Cause,
) -> Option<Failure> {
    if ends.len() == 1 || cause == Cause::Rejection {
        return None;
    }
    for end in ends {
        if let Err(error) = load(files, reviews, &end.path).await.and_then(|draft| draft.fit_for(cause)) {
            return Some(error.at(&end.path));
        }
    }
    None
}

/// Drafts without the chosen hunks. They need nothing of the files, which may no longer be readable.
pub(crate) fn drafts_without_hunks(
    reviews: &Reviews,
    paths: Vec<PathBuf>,
    kind: HunkKind,
    chosen: impl Fn(&Hunk) -> bool,
) -> Vec<Unit> {
    let draft = |path: &PathBuf| Draft::new(path, reviews.get(path), Source::default());
    let mut drafts: Vec<Draft> = paths.iter().map(draft).collect();
    plan(&mut drafts, kind, Decision::Drop, chosen);
    units(drafts)
}
