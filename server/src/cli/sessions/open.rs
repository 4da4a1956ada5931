//! Opens a stored session with its review, for a subcommand that works on its files.

use std::sync::Arc;

use pillion_engine::{Hub, Session, Subscriber};
use pillion_protocol::{Event, NumberedEvent};
use pillion_workspace::Workspace;

use crate::cli::shared::ending::Failure;
use crate::terminal::warn;

/// Does the work, and waits until all of it is stored. The session is not closed, since that would store its whole
/// review as the disk has it, and an editor may hold newer texts.
pub async fn with_session(
    hub: &Arc<Hub>,
    id: &str,
    work: impl AsyncFnOnce(Arc<Session>) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let outcome = async { work(open(hub, id).await?).await }.await;
    let stored = hub.history.ready().await;
    hub.leave_files();
    outcome?;
    Ok(stored?)
}

async fn open(hub: &Arc<Hub>, id: &str) -> Result<Arc<Session>, Failure> {
    let summary = hub.history.find(id).await?;
    let workspace = Workspace::with_review(summary.workspace.clone().into());
    warn(hub.recovery.recover_files(&workspace).await);
    Ok(hub.resume(&summary, workspace, Arc::new(Notices)).await?)
}

/// Prints what a session has to tell the user.
struct Notices;

impl Subscriber for Notices {
    fn has_user(&self) -> bool {
        false
    }

    fn event(&self, _: &Arc<Session>, NumberedEvent { event, .. }: &NumberedEvent) {
        if let Event::Notice(text) = event {
            warn([text]);
        }
    }
}
