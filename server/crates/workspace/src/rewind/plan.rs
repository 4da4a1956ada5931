//! Works out a rewind, and carries it out.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use pillion_text::{HunkKind, merge};

use super::trail::{Kept, Outcome, Trails, Views};
use crate::blocking::off_thread;
use crate::changes::decisions::drafts_without_hunks;
use crate::changes::operation::Operation;
use crate::changes::plan::{FileChange, Way, changed_paths, plan_changes};
use crate::changes::transaction::{Transaction, Unit};
use crate::error::{Error, Failure};
use crate::files::access::Files;
use crate::files::disk::{Form, stand_in};
use crate::review::diff::Diff;
use crate::review::draft::Draft;
use crate::review::load::load;
use crate::review::outside::refresh;
use crate::review::reviews::Reviews;
use crate::review::step::{Cause, Step};

/// A rewind of the files, worked out but not made.
pub struct FileRewind {
    turn: u32,
    taken_back: Outcome,
    /// What is left after that: proposals go back to what they were.
    proposed_again: Vec<FileChange>,
    /// The files as the rewind leaves them.
    views: Views,
    /// What the rewind would change, starting from the files as the agent sees them now.
    pub diffs: Vec<Diff>,
    /// How many waiting proposals are dropped.
    pub withdrawn: usize,
    pub kept: Vec<(PathBuf, Kept)>,
}

impl FileRewind {
    /// What this does on top of a rewind that takes less back.
    pub fn beyond(&self, lesser: &Self) -> Vec<Diff> {
        let mut views = self.views.clone();
        views.retain(|path, _| lesser.views.contains_key(path));
        diffs(&lesser.views, &views, &[])
    }
}

/// Works out the rewind to before `turn`. `steps` are all those since it began, in order.
pub(crate) async fn plan_rewind(
    files: &Files,
    reviews: &Reviews,
    turn: u32,
    steps: Vec<Step>,
    with_unsure: bool,
) -> FileRewind {
    refresh(files, reviews, None).await;
    let withdrawal = withdrawal(reviews, turn);
    let drafts = || withdrawal.iter().flat_map(Unit::drafts);
    let named = steps.iter().flat_map(|step| step.from.iter().chain([&step.path]));
    let paths: BTreeSet<PathBuf> = named.chain(drafts().map(|draft| &draft.path)).cloned().collect();
    let mut real = Views::new();
    let mut now = Views::new();
    let mut kept = Vec::new();
    let mut forms = BTreeMap::new();
    steps.iter().for_each(|step| files.made_folders.note(&step.path, step.made_folders));
    // No file can come back while one that the rewind leaves alone has another spelling of its name.
    let unless_taken = |draft: Draft| match &draft.source.listed_as {
        Some(listed) if !paths.contains(listed) => Err(Error::OtherSpelling(listed.clone())),
        _ => Ok(draft.into_readable()),
    };
    for path in paths.iter().cloned() {
        match load(files, reviews, &path).await.and_then(unless_taken) {
            Ok(draft) => {
                forms.extend(draft.source.disk.as_ref().map(|disk| (path.clone(), disk.form())));
                real.insert(path.clone(), draft.old_real());
                now.insert(path, draft.old_view);
            }
            Err(error) => kept.push((path, Kept::Unreadable(error.to_string()))),
        }
    }
    let mut views = now.clone();
    // The review may stand on a buffer that the disk has left behind.
    drafts().for_each(|draft| carry_over(&mut views, &draft.view_diff(None)));
    let withdrawn = drafts().map(|draft| draft.decided.len()).sum();

    off_thread(move || {
        let (mut of_files, mut of_proposals, mut dropped) = <(Trails, Trails, Trails)>::default();
        // A change whose author is unsure is otherwise found as the user's own work is.
        let steps: Vec<_> = steps.iter().filter(|step| with_unsure || step.cause != Cause::Unsure).collect();
        for step in &steps {
            if !step.cause.is_of_view() {
                of_files.take_real(step, turn);
            }
            if step.cause.is_of_view() || step.cause == Cause::Rename {
                of_proposals.take_proposed(step, turn);
            }
            // Undoing a rewind proposes again what it withdrew.
            if step.cause == Cause::Withdrawal {
                dropped.take_proposed(&Step { cause: Cause::Proposal, ..(*step).clone() }, turn);
            }
        }
        let [accepted, proposed] = of_proposals.split();
        let mut texts = real.clone();
        let mut taken_back = of_files.resolve(&mut texts);
        taken_back.take_in(accepted.resolve(&mut texts));
        // A binary file cannot come back with the lines that the user has added to its successor.
        let is_mixed = |text: &String| stand_in::is_in(text) && stand_in::parse(text).is_none();
        for (path, text) in texts.iter_mut().filter(|(_, text)| text.as_ref().is_some_and(is_mixed)) {
            text.clone_from(&real[path]);
            kept.push((path.clone(), Kept::Mixed { lines: Vec::new() }));
        }
        let old_forms: BTreeMap<_, _> = taken_back
            .changes
            .iter()
            .filter_map(|change| Some((change.path.clone(), change.form?)))
            .collect();
        let change =
            |diff: Diff| FileChange { form: old_forms.get(&diff.path).copied(), ..FileChange::from(diff) };
        taken_back.changes = diffs(&real, &texts, &taken_back.changes).into_iter().map(change).collect();
        taken_back.for_review.sort();
        let unchanged = |path: &PathBuf| real.get(path)?.as_ref().filter(|_| texts[path] == real[path]);
        let of_forms = form_changes(&steps, turn, &forms, unchanged);
        diffs(&real, &texts, &[]).iter().for_each(|diff| carry_over(&mut views, diff));

        let landed = views.clone();
        let mut moves = taken_back.changes.clone();
        moves.extend([proposed, dropped].into_iter().flat_map(|trails| trails.resolve(&mut views).changes));
        let proposed_again = diffs(&landed, &views, &moves).into_iter().map(FileChange::from).collect();
        kept.append(&mut taken_back.kept);
        let mut diffs = diffs(&now, &views, &moves);
        let as_diff = |change: &FileChange| Diff {
            path: change.path.clone(),
            from: None,
            old: change.base.clone(),
            new: change.text.clone(),
        };
        diffs.extend(of_forms.iter().map(as_diff));
        taken_back.changes.extend(of_forms);
        FileRewind { turn, taken_back, proposed_again, views, diffs, withdrawn, kept }
    })
    .await
}

/// Makes all of a rewind, or none. Typing since the plan was made is merged, like any other.
pub(crate) async fn rewind(
    files: &Files,
    reviews: &Reviews,
    plan: &FileRewind,
    operation: Operation<'_>,
) -> Result<(), Failure> {
    let mut transaction = Transaction::begin(files, reviews, operation).await;
    transaction.keep(withdrawal(reviews, plan.turn), Cause::Withdrawal);
    let proposed_again = if reviews.is_enabled() { &plan.proposed_again[..] } else { &[] };
    let parts = [
        (&plan.taken_back.changes[..], Way::TakeBack(&plan.taken_back.for_review), Cause::Rewind),
        (proposed_again, Way::Propose, Cause::Proposal),
    ];
    let turn = reviews.journal.turn();
    let mut outcome = Ok(());
    for (changes, way, cause) in parts {
        if outcome.is_ok() {
            let planned = |drafts: &mut [Draft]| plan_changes(drafts, changes, way, turn);
            outcome = transaction.carry_out(changed_paths(changes), cause, planned).await;
        }
    }
    transaction.finish(outcome).await.map(drop)
}

/// Drafts without the proposals of `turn` and later.
fn withdrawal(reviews: &Reviews, turn: u32) -> Vec<Unit> {
    let paths = reviews.pending().into_iter().map(|file| file.path).collect();
    let mut units = drafts_without_hunks(reviews, paths, HunkKind::Proposed, |hunk| hunk.turn >= turn);
    units.retain(|unit| !unit.draft.decided.is_empty());
    units
}

/// The changes that give files their old mode or encoding again, where their text stays as it is.
fn form_changes<'a>(
    steps: &[&Step],
    turn: u32,
    forms_now: &BTreeMap<PathBuf, Form>,
    unchanged_text: impl Fn(&PathBuf) -> Option<&'a String>,
) -> Vec<FileChange> {
    let stays = |step: &Step| step.exists && step.before.is_some() && step.from.is_none();
    let undone =
        steps.iter().rev().filter(|step| stays(step) && step.owner >= turn && !step.cause.is_of_view());
    // The earliest step of a file comes last, and so counts.
    let old_forms: BTreeMap<_, _> = undone.filter_map(|step| Some((&step.path, step.form?))).collect();
    let change = |(path, form): (&PathBuf, Form)| {
        let text = unchanged_text(path)?;
        let now = forms_now.get(path)?;
        // Text that is all ASCII reads as UTF-8, whatever it was written as.
        let differs =
            now.mode != form.mode || now.format.encode(text).ok()? != form.format.encode(text).ok()?;
        let base = Some(text.clone());
        let text = Some(text.clone());
        differs.then(|| FileChange {
            path: path.clone(),
            base,
            text,
            form: Some(form),
            ..FileChange::default()
        })
    };
    old_forms.into_iter().filter_map(change).collect()
}

/// Makes a change to one text of a file in another text of it.
fn carry_over(views: &mut Views, Diff { path, old, new, .. }: &Diff) {
    let Some(view) = views.get_mut(path) else { return };
    *view = match (old, new, &*view) {
        (Some(old), Some(new), Some(view)) => Some(merge(old, new, view).unwrap_or(view.clone())),
        _ => new.clone(),
    };
}

/// The diffs that lead from `now` to `then`. `changes` say which files move.
fn diffs(now: &Views, then: &Views, changes: &[FileChange]) -> Vec<Diff> {
    let is_to_come = |(from, to): &(&PathBuf, &PathBuf)| {
        now[*from].is_some() && then[*from].is_none() && now[*to].is_none() && then[*to].is_some()
    };
    let moves =
        changes.iter().filter_map(|change| change.from.as_ref().zip(Some(&change.path))).filter(is_to_come);
    let old_names: BTreeMap<&PathBuf, &PathBuf> = moves.rev().map(|(from, to)| (to, from)).collect();
    let left: BTreeSet<&PathBuf> = old_names.values().copied().collect();
    let changed = then.iter().filter(|(path, text)| now[*path] != **text && !left.contains(path));
    let diff = |(path, text): (&PathBuf, &Option<String>)| {
        let from = old_names.get(path).map(|from| (*from).clone());
        Diff { path: path.clone(), old: now[from.as_ref().unwrap_or(path)].clone(), from, new: text.clone() }
    };
    changed.map(diff).collect()
}
