//! The user's decisions on hunks: carried out, told to the model, and stored.

use std::path::PathBuf;
use std::sync::Arc;

use pillion_store::record::IntentKind;
use pillion_text::{Hunk, HunkKind, one_line};
use pillion_workspace::{Cause, Decided, Decision, Decisions, Fate, Operation, Workspace};
use tokio::sync::watch;

use crate::records::OpenLedger;
use crate::tools::{READ_AGAIN, not_changed};
use crate::{Event, Session};

/// More decisions than this in one file are told as a count.
const MOST_TOLD: usize = 12;

impl Session {
    /// Decides the chosen hunks of one kind, in every file. Returns how many there were. A file that is
    /// unfit, such as a read-only one, keeps its hunks and does not stop the others.
    pub async fn decide(
        self: &Arc<Self>,
        kind: HunkKind,
        decision: Decision,
        reason: Option<&str>,
        chosen: impl Fn(&Hunk) -> bool,
    ) -> Result<usize, String> {
        self.follow_other_editors().await;
        let files = self.workspace.review();
        let file_count = files.iter().filter(|file| file.hunks.of_kind(kind).iter().any(&chosen)).count();
        if file_count == 0 {
            return Ok(0);
        }
        let (problems_before, ledger) = (self.problems_now(), self.ledger(IntentKind::Decisions));
        let operation = Operation { ledger: &ledger, cancel: &self.records.closing };
        let outcome = self.workspace.decide(kind, decision, &chosen, operation).await;
        self.follow_late_edits();
        self.announce_review();
        let for_user = |failure, files| not_changed(&self.workspace, failure, files).replace(READ_AGAIN, "");
        let Decisions { decided, passed_over, steps } =
            outcome.as_ref().map_err(|failure| for_user(failure, file_count))?;
        for step in steps {
            if matches!(step.cause, Cause::Rejection | Cause::Reversion) && step.edits.len() <= MOST_TOLD {
                self.history.lock().known.told_of(step);
            }
        }
        let notes: Vec<_> =
            decided.iter().filter_map(|of_file| told(&self.workspace, of_file, decision, reason)).collect();
        if !notes.is_empty() {
            self.note(notes.join("\n"));
        }
        if kind == HunkKind::Proposed && decision != Decision::Drop {
            let ends = decided.iter().flat_map(|of_file| of_file.first().into_iter().chain(of_file.last()));
            let staying = ends.filter(|one| !matches!(one.fate, Some(Fate::Deleted { .. })));
            self.await_feedback(problems_before, staying.map(|one| &one.path));
        }
        self.save_edits().await;
        match passed_over.last() {
            Some(failure) => Err(for_user(failure, 1)),
            None => Ok(decided.iter().flatten().filter(|one| chosen(&one.hunk)).count()),
        }
    }

    pub(crate) fn ledger(&self, kind: IntentKind) -> OpenLedger<'_> {
        let most_bytes = i64::from(self.settings().rewind.max_mb.get()) << 20;
        self.records.ledger(kind, self.workspace.turn(), most_bytes)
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

    /// Tells the door that these files' hunks have changed, and stores them soon.
    pub(crate) fn review_changed<'a>(self: &Arc<Self>, paths: impl IntoIterator<Item = &'a PathBuf>) {
        self.workspace.mark_for_storing(paths.into_iter().cloned());
        let session = self.top();
        tokio::spawn(async move { session.store_files().await.unwrap_or_else(|why| session.warn_once(why)) });
        self.announce_review();
    }

    /// Stores the steps and the hunks that are not stored yet.
    pub async fn store_files(&self) -> Result<(), String> {
        self.workspace.store(&self.ledger(IntentKind::Edit)).await.map_err(|error| error.to_string())
    }

    pub(crate) fn announce_review(self: &Arc<Self>) {
        self.review_changes.send_replace(());
        self.top().emit(Event::ReviewChanged);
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
