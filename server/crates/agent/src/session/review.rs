//! The user's decisions on hunks: carried out, told to the model, and stored.

use std::path::PathBuf;
use std::sync::Arc;

use pillion_text::{Hunk, HunkKind};
use pillion_workspace::{Cause, Decided, Decision, Fate, Workspace};
use tokio::sync::watch;

use super::stored;
use crate::{Event, Session, one_line};

/// More decisions than this in one file are told as a count.
const MOST_TOLD: usize = 12;

impl Session {
    /// Decides the chosen hunks of one kind, in every file. Returns how many there were. A file that
    /// fails keeps its hunks and does not stop the others.
    pub async fn decide(
        self: &Arc<Self>,
        kind: HunkKind,
        decision: Decision,
        reason: Option<&str>,
        chosen: impl Fn(&Hunk) -> bool,
    ) -> Result<usize, String> {
        self.follow_other_editors().await;
        let (files, mut count, mut failure) = (self.workspace.review(), 0, None);
        for file in files.iter().filter(|file| file.hunks.of_kind(kind).iter().any(&chosen)) {
            let problems_before = self.problems_now();
            match self.workspace.decide(&file.path, kind, decision, &chosen).await {
                Ok(decided) => {
                    count += decided.iter().filter(|one| chosen(&one.hunk)).count();
                    if kind == HunkKind::Proposed && decision != Decision::Drop {
                        let stays =
                            decided.iter().filter(|one| !matches!(one.fate, Some(Fate::Deleted { .. })));
                        self.await_feedback(problems_before, stays.map(|one| &one.path));
                    }
                    told(&self.workspace, &decided, decision, reason)
                        .into_iter()
                        .for_each(|note| self.note(note));
                }
                Err(failed) => {
                    failure = Some(format!(
                        "Cannot change {}: {}.",
                        self.workspace.name(&failed.path),
                        failed.error
                    ));
                }
            }
            self.review_changed(
                file.other_end(kind, &files).into_iter().chain([file]).map(|file| &file.path),
            );
        }
        failure.map_or(Ok(count), Err)
    }

    pub fn files_with_proposals(&self) -> Vec<PathBuf> {
        self.workspace
            .review()
            .into_iter()
            .filter(|file| file.has(HunkKind::Proposed))
            .map(|file| file.path)
            .collect()
    }

    pub(crate) fn watch_review(&self) -> watch::Receiver<()> {
        self.review_changes.subscribe()
    }

    /// Stores what has happened to these files, and tells the door.
    pub(crate) fn review_changed<'a>(self: &Arc<Self>, paths: impl IntoIterator<Item = &'a PathBuf>) {
        if let Some(parent) = self.parent() {
            return parent.review_changed(paths);
        }
        self.store_steps();
        if !self.workspace.is_reviewed() {
            return;
        }
        let files = self.workspace.review();
        for path in paths {
            let review = files.iter().find(|file| file.path == *path).map(stored::store_review);
            drop(self.engine.store.save_review(&self.id, stored::name(path), review));
        }
        self.announce_review();
    }

    /// Typing settles hunks and moves them, which is otherwise found out again only by a diff.
    pub(super) fn store_review(self: &Arc<Self>) {
        let paths = self.workspace.reviewed_paths();
        if !paths.is_empty() {
            self.review_changed(&paths);
        }
    }

    pub(super) fn store_steps(&self) {
        if let Some(parent) = self.parent() {
            return parent.store_steps();
        }
        let most_bytes = i64::from(self.settings().rewind.max_mb.get()) << 20;
        for step in self.workspace.take_steps() {
            if matches!(step.cause, Cause::Rejection | Cause::Reversion) && step.edits.len() <= MOST_TOLD {
                self.history.lock().known.told_of(&step);
            }
            let (turn, path) = (step.turn, stored::name(&step.path));
            drop(self.engine.store.add_step(
                &self.id,
                turn,
                path,
                self.chains.lock().store(step),
                most_bytes,
            ));
        }
    }

    pub(super) fn announce_review(self: &Arc<Self>) {
        self.review_changes.send_replace(());
        self.emit(Event::ReviewChanged);
    }
}

/// What the model must hear of decisions on one file, or one move. Keeping a hunk changes nothing for it.
fn told(
    workspace: &Workspace,
    decided: &[Decided],
    decision: Decision,
    reason: Option<&str>,
) -> Option<String> {
    let last = decided.last()?;
    let verb = match (last.hunk.kind, decision) {
        (HunkKind::Proposed, Decision::Drop) => "rejected",
        (HunkKind::Proposed, _) => "accepted",
        (HunkKind::Applied, Decision::Drop) => return None,
        (HunkKind::Applied, _) => "reverted",
    };
    let name = workspace.name(&last.path);
    let change = |Decided { hunk, line, .. }: &Decided| {
        let (agents_text, replaced) = if hunk.kind == HunkKind::Proposed {
            (&hunk.other, &hunk.original)
        } else {
            (&hunk.original, &hunk.other)
        };
        let what = match agents_text.is_empty() {
            true => format!("removing `{}`", one_line(replaced, 80)),
            false => format!("`{}`", one_line(agents_text, 80)),
        };
        let typed = if hunk.conflicted && decision == Decision::Drop {
            " They wrote their own text there."
        } else {
            ""
        };
        format!("The user {verb} your change at {name}:{line} ({what}).{typed}")
    };
    let note = match &last.fate {
        Some(Fate::Created { from: Some(from) }) => {
            format!("The user {verb} your move of {} to {name}.", workspace.name(from))
        }
        Some(Fate::Deleted { to: Some(to) }) => {
            format!("The user {verb} your move of {name} to {}.", workspace.name(to))
        }
        Some(Fate::Deleted { .. }) => format!("The user {verb} your deletion of {name}."),
        _ if decided.len() > MOST_TOLD => {
            format!("The user {verb} {} of your changes in {name}.", decided.len())
        }
        _ => decided.iter().map(change).collect::<Vec<_>>().join("\n"),
    };
    Some(reason.map_or(note.clone(), |reason| format!("{note} Their reason: {reason}")))
}
