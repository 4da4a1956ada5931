//! Opens a stored session with its review, for a subcommand that works on its files.

use std::sync::Arc;

use pillion_engine::{Hub, Session, Subscriber};
use pillion_protocol::{Event, NumberedEvent};
use pillion_workspace::Workspace;

use crate::caller::Caller;
use crate::cli::shared::ending::Failure;
use crate::terminal::warn;

/// Does the work, and waits until all of it is stored.
pub async fn with_session(
    hub: &Arc<Hub>,
    id: &str,
    work: impl AsyncFnOnce(Arc<Session>) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let caller = Caller::current();
    let notices = Arc::new(Notices(caller.clone()));
    let summary = hub.history.find(id).await?;
    let workspace = Workspace::with_review(summary.workspace.clone().into());
    if !caller.is_guest() {
        warn(hub.recovery.recover_files(&workspace).await);
    }
    let session = hub.resume(&summary, workspace, notices.clone()).await?;
    let outcome = work(session.clone()).await;
    let stored = hub.history.ready().await;
    if caller.is_guest() {
        hub.detach(&session, &*notices);
    } else {
        // Closing the session would store its whole review as the disk has it, and an editor may bring back unsaved text.
        hub.leave_files();
    }
    outcome?;
    Ok(stored?)
}

/// Prints what a session has to tell the user.
struct Notices(Caller);

impl Subscriber for Notices {
    fn event(&self, _: &Arc<Session>, NumberedEvent { event, .. }: &NumberedEvent) {
        if let Event::Notice(text) = event {
            self.0.enter(|| warn([text]));
        }
    }

    fn shows(&self, _: &str) -> bool {
        false
    }
}
