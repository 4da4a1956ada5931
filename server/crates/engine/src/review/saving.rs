//! Has the editor save the agent's edits, and tells the model what became of them there.

use std::path::Path;
use std::sync::Arc;

use pillion_store::record::IntentKind;
use pillion_workspace::{Diff, Error, Operation, Saved, SavedBy};

use super::failure::FileError;
use crate::thread::Thread;

/// Saves the edits of a reply, or of a batch of decisions, once they have all landed. It goes on if the future is
/// dropped.
pub(crate) async fn save_edits(thread: &Arc<Thread>) {
    if !thread.workspace().has_due_saves() {
        return;
    }
    let thread = thread.clone();
    let saving = tokio::spawn(async move {
        let workspace = thread.workspace();
        let ledger = thread.shared.review.ledger(IntentKind::Edit);
        let Saved { formatted, failures, unrecorded } = workspace.save_edits(&ledger).await;
        unrecorded.into_iter().for_each(|why| thread.events.warn_once(why));
        for failure in failures {
            let name = workspace.name(&failure.path);
            thread.note(FileError::new("write your edits to", &name, &failure.error).for_model());
            thread.events.notice(FileError::new("write", &name, &failure.error));
        }
        take_formatted(&thread, &formatted);
    });
    let _ = saving.await;
}

/// Saves a buffer with all that the user has typed in it.
pub(crate) async fn save(thread: &Thread, path: &Path) -> Result<SavedBy, Error> {
    let (saved_by, formatted) = thread.workspace().save(path).await?;
    take_formatted(thread, &formatted);
    Ok(saved_by)
}

/// Takes in what a formatter has made of the agent's edits.
pub(crate) fn take_formatted(thread: &Thread, formatted: &[Diff]) {
    if formatted.is_empty() {
        return;
    }
    for diff in formatted {
        thread.log.known_files().formatted(diff);
        thread.diagnostics.follow_anew(&diff.path);
    }
    thread.shared.review.changed(formatted.iter().map(|diff| &diff.path));
}

/// Waits in the background for the edits that the editor has yet to report.
pub(crate) fn follow_late_edits(thread: &Arc<Thread>) {
    for late in thread.workspace().take_late_edits() {
        let main = thread.main();
        tokio::spawn(async move {
            let path = late.path.clone();
            let is_wanted = late.is_wanted;
            let name = main.workspace().name(&path);
            let ledger = main.shared.review.ledger(IntentKind::Edit);
            let operation = Operation { ledger: &ledger, cancel: &main.shared.closing };
            match main.workspace().settle_late_edit(late, operation).await {
                Ok(()) if is_wanted => {
                    main.log.known_files().changed_by(std::slice::from_ref(&path), "Your own edit");
                    main.note(format!("Your edit of {name} has now landed."));
                }
                Ok(()) | Err(Error::Cancelled) => {}
                Err(error) if is_wanted => main.note(FileError::new("change", &name, &error).for_model()),
                Err(error) => main.events.notice(FileError::new("take a late edit out of", &name, &error)),
            }
            main.shared.review.changed([&path]);
            follow_late_edits(&main);
        });
    }
}
