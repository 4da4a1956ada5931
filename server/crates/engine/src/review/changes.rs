//! What turns have changed in the files: for a turn's end, and for `/diff`.

use std::path::PathBuf;
use std::sync::Arc;

use pillion_store::record::{ChangedFile, FileChange, Standing};
use pillion_text::{line_edits, lines};
use pillion_workspace::{Diff, LedgerError, TurnChanges, Workspace};

use super::command_changes::after_command;
use crate::services::records::stored;
use crate::thread::Thread;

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
        lines: (!pillion_workspace::is_binary_diff(diff)).then(count_lines),
    }
}

/// What this turn and the later ones have changed.
pub(crate) async fn changes_since(main: &Thread, turn: u32) -> Result<PastChanges, LedgerError> {
    main.shared.review.store().await?;
    let rows = main.shared.services.store.steps(&main.id, turn).await.map_err(LedgerError::new)?;
    let (steps, expired) = stored::load_steps(rows);
    Ok(PastChanges { changes: main.workspace().changes_since(turn, steps).await, expired })
}

/// What the turn that is ending has changed, with its subagents.
pub(crate) async fn changes_of_turn(main: &Arc<Thread>) -> Result<Vec<ChangedFile>, LedgerError> {
    after_command(main, true).await;
    main.workspace().catch_up_with_client().await;
    let turn = main.log.turns();
    if !main.shared.review.records.has_steps_in(turn) {
        return Ok(Vec::new());
    }
    Ok(changes_since(main, turn).await?.files(main.workspace()))
}
