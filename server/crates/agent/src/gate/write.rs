//! Takes a tool's change to the user for review or approval, or straight to the file.

use std::sync::Arc;
use std::time::Duration;

use pillion_text::merge;
use pillion_workspace::{Error, FileChange};

use super::{Gate, Passed, Stopped, cancelled};
use crate::policy::{Access, Verdict};
use crate::tools::cannot;
use crate::{CallStatus, Diff};

/// How long a cancel waits for an edit that is already on its way to the editor.
const LANDING_GRACE: Duration = Duration::from_secs(1);

impl Gate<'_> {
    pub(super) async fn write(
        &self,
        change: FileChange,
        verdict: Verdict,
        access: &Access,
    ) -> Result<Passed, Stopped> {
        let workspace = self.session.workspace();
        let name = workspace.name(&change.path);
        let failed = |error: Error| Stopped::from(cannot("change", &name, &error));
        let mut diff = Diff { path: change.path.clone(), old: change.base.clone(), new: change.text.clone() };

        // Where nobody can decide on hunks, each edit is a question of its own.
        let verdict = match verdict {
            Verdict::Propose if !workspace.is_reviewed() => Verdict::Ask { why: None, always: Vec::new() },
            verdict => verdict,
        };
        if let (Verdict::Ask { .. }, Some(base)) = (&verdict, &change.base) {
            // What is approved must be what lands, so show the change over the text as it is now.
            let current =
                self.or_cancel(async { workspace.read(&change.path).await.map_err(failed) }).await?;
            let current = current.map(|view| view.text).unwrap_or_default();
            diff.new = merge(base, &change.text, &current).map_err(|overlap| failed(overlap.into()))?;
            diff.old = Some(current);
        }
        let diff = Arc::new(diff);
        self.or_cancel(self.approve(&verdict, Some(diff.clone()))).await?;
        self.start(access)?;

        let (proposing, created) = (verdict == Verdict::Propose, change.base.is_none());
        let landing = async {
            if proposing { workspace.propose(&change).await } else { workspace.apply(&change).await }
        };
        let given_up = async {
            self.cancel.cancelled().await;
            tokio::time::sleep(LANDING_GRACE).await;
        };
        let landed = tokio::select! {
            landed = landing => landed.map_err(failed),
            () = given_up => Err(cancelled()),
        };
        self.session.review_changed(&change.path);
        landed?;
        let seen = self.session.remember(change.path, change.text);
        let mut passed = match (proposing, created) {
            (true, _) => self.passed(
                CallStatus::Proposed,
                format!("The change to {name} is proposed for the user's review."),
            ),
            (false, true) => self.passed(CallStatus::Done, format!("Created {name}.")),
            (false, false) => self.passed(CallStatus::Done, format!("Changed {name}.")),
        };
        (passed.result.seen, passed.diff) = (Some(seen), Some(diff));
        Ok(passed)
    }
}
