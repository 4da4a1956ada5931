//! The user's decisions on hunks: carried out, told to the model, and kept across a restart.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pillion_store::record::Proposal;
use pillion_text::{HunkId, HunkKind};
use pillion_workspace::{Decided, Decision, FileChange, ReviewedFile};
use tokio::sync::watch;

use crate::{Error, Event, Session, one_line};

fn has_proposals(file: &ReviewedFile) -> bool {
    file.hunks.iter().any(|hunk| hunk.kind == HunkKind::Proposed)
}

impl Session {
    /// Decides the chosen hunks of one kind, in every file. Returns how many there were. A file that
    /// fails keeps its hunks and does not stop the others.
    pub async fn decide(
        self: &Arc<Self>,
        kind: HunkKind,
        decision: Decision,
        reason: Option<&str>,
        chosen: impl Fn(HunkId) -> bool + Copy,
    ) -> Result<usize, String> {
        let (mut count, mut failure) = (0, None);
        let files = self.workspace.review().into_iter();
        for ReviewedFile { path, .. } in files.filter(|file| file.hunks.iter().any(|hunk| chosen(hunk.id))) {
            let name = self.workspace.name(&path);
            match self.workspace.decide(&path, kind, decision, chosen).await {
                Ok(decided) => {
                    count += decided.len();
                    decided
                        .iter()
                        .filter_map(|one| told(one, &name, decision, reason))
                        .for_each(|note| self.note(note));
                }
                Err(error) => failure = Some(format!("Cannot change {name}: {error}.")),
            }
            self.review_changed(&path);
        }
        failure.map_or(Ok(count), Err)
    }

    /// Moves the hunks of closed files to what is on disk now.
    pub async fn refresh_review(self: &Arc<Self>) {
        let reviewed = self.workspace.review();
        if !reviewed.is_empty() {
            self.workspace.refresh().await;
            self.announce_review();
        }
    }

    pub fn files_with_proposals(&self) -> Vec<PathBuf> {
        self.workspace.review().into_iter().filter(has_proposals).map(|file| file.path).collect()
    }

    pub(crate) fn watch_review(&self) -> watch::Receiver<()> {
        self.review_changes.subscribe()
    }

    pub(crate) fn review_changed(self: &Arc<Self>, path: &Path) {
        if !self.workspace.is_reviewed() {
            return;
        }
        let (store, name) = (&self.engine.store, path.to_string_lossy().into_owned());
        match self.workspace.review().into_iter().find(|file| file.path == path && has_proposals(file)) {
            Some(ReviewedFile { hunks, is_new, .. }) => {
                let (base, proposed) = hunks.outline();
                let base = Some(base).filter(|base| !is_new || !base.trim().is_empty());
                drop(store.save_proposal(&self.id, Proposal { path: name, base, proposed }));
            }
            None => drop(store.clear_proposal(&self.id, name)),
        }
        self.announce_review();
    }

    fn announce_review(self: &Arc<Self>) {
        self.review_changes.send_replace(());
        self.emit(Event::ReviewChanged);
    }

    pub(super) async fn restore_proposals(self: &Arc<Self>) -> Result<(), Error> {
        if !self.workspace.is_reviewed() {
            return Ok(());
        }
        let stored = self.engine.store.proposals(&self.id).await?.into_iter();
        let changes: Vec<_> = stored
            .map(|one| FileChange { path: one.path.into(), base: one.base, text: one.proposed })
            .collect();
        changes.iter().for_each(|change| self.workspace.restore(change));
        self.workspace.refresh().await;
        changes.iter().for_each(|change| self.review_changed(&change.path));
        Ok(())
    }
}

/// What the model must hear of a decision. Keeping a hunk changes nothing for it.
fn told(
    Decided { hunk, line }: &Decided,
    name: &str,
    decision: Decision,
    reason: Option<&str>,
) -> Option<String> {
    let (verb, agents_text, replaced) = match (hunk.kind, decision) {
        (HunkKind::Proposed, Decision::Drop) => ("rejected", &hunk.other, &hunk.original),
        (HunkKind::Proposed, _) => ("accepted", &hunk.other, &hunk.original),
        (HunkKind::Applied, Decision::Drop) => return None,
        (HunkKind::Applied, _) => ("reverted", &hunk.original, &hunk.other),
    };
    let what = match agents_text.is_empty() {
        true => format!("removing `{}`", one_line(replaced, 80)),
        false => format!("`{}`", one_line(agents_text, 80)),
    };
    let typed =
        if hunk.conflicted && decision == Decision::Drop { " They wrote their own text there." } else { "" };
    let reason = reason.map(|reason| format!(" Their reason: {reason}")).unwrap_or_default();
    Some(format!("The user {verb} your change at {name}:{line} ({what}).{typed}{reason}"))
}
