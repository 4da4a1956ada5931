//! What turns have changed in the files: for a turn's end, and for `/diff`.

use std::path::PathBuf;
use std::sync::Arc;

use pillion_store::record::{ChangedFile, FileChange, Standing};
use pillion_text::{line_edits, lines};
use pillion_workspace::{Diff, TurnChanges, Workspace};

use crate::Session;
use crate::records::stored;

/// What the last turns have changed.
pub struct PastChanges {
    pub changes: TurnChanges,
    /// The files whose records have made room for newer ones.
    pub expired: Vec<PathBuf>,
}

impl PastChanges {
    pub fn diffs(&self) -> impl Iterator<Item = (Standing, &Diff)> {
        let TurnChanges { applied, proposed, unsure } = &self.changes;
        let lists =
            [(Standing::Applied, applied), (Standing::Proposed, proposed), (Standing::Unsure, unsure)];
        lists.into_iter().flat_map(|(standing, diffs)| diffs.iter().map(move |diff| (standing, diff)))
    }

    pub fn files(&self, workspace: &Workspace) -> Vec<ChangedFile> {
        self.diffs().map(|(standing, diff)| changed_file(workspace, standing, diff)).collect()
    }
}

fn changed_file(workspace: &Workspace, standing: Standing, diff: &Diff) -> ChangedFile {
    let count_lines = || {
        let [old, new] = [&diff.old, &diff.new].map(|text| text.as_deref().unwrap_or_default());
        let edits = line_edits(old, new);
        let added = edits.iter().map(|edit| lines(&edit.text).count()).sum();
        (added, edits.iter().map(|edit| lines(&old[edit.span.range()]).count()).sum())
    };
    ChangedFile {
        name: workspace.name(&diff.path),
        from: diff.from.as_ref().map(|from| workspace.name(from)),
        change: match (&diff.old, &diff.new) {
            (None, _) => FileChange::Created,
            (_, None) => FileChange::Deleted,
            _ => FileChange::Changed,
        },
        standing,
        lines: (!diff.is_binary()).then(count_lines),
    }
}

impl Session {
    /// What the last `count` prompts have changed, or all of them if there are fewer.
    pub async fn past_changes(self: &Arc<Self>, count: usize) -> Result<PastChanges, String> {
        let turns = self.past_turns().await?;
        let first =
            turns.get(turns.len().saturating_sub(count)).ok_or("This session has had no turn yet.")?;
        self.after_command(self.is_busy()).await;
        self.changes_since(first.number).await
    }

    async fn changes_since(&self, turn: u32) -> Result<PastChanges, String> {
        self.store_files().await?;
        let rows = self.engine.store.steps(&self.id, turn).await.map_err(|error| error.to_string())?;
        let (steps, expired) = stored::load_steps(rows);
        Ok(PastChanges { changes: self.workspace.changes_since(turn, steps).await, expired })
    }

    /// What the turn that is ending has changed, with its subagents.
    pub(super) async fn changes_of_turn(self: &Arc<Self>) -> Result<Vec<ChangedFile>, String> {
        self.after_command(true).await;
        self.workspace.catch_up_with_client().await;
        if !self.records.has_steps_in(self.turns()) {
            return Ok(Vec::new());
        }
        Ok(self.changes_since(self.turns()).await?.files(&self.workspace))
    }
}
