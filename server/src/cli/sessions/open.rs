//! Opens a stored session with its review, for a subcommand that works on its files.

use std::sync::Arc;

use pillion_engine::{Engine, Event, Frontend, Session};
use pillion_workspace::Workspace;

use crate::cli::shared::ending::Failure;
use crate::terminal::warn;

/// Does the work, and waits until all of it is stored. The session is not closed, since that would store its whole
/// review as the disk has it, and an editor may hold newer texts.
pub async fn with_session(
    engine: &Arc<Engine>,
    id: &str,
    work: impl AsyncFnOnce(Arc<Session>) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let outcome = async { work(open(engine, id).await?).await }.await;
    let stored = engine.history_ready().await;
    engine.leave_files();
    outcome?;
    Ok(stored?)
}

async fn open(engine: &Arc<Engine>, id: &str) -> Result<Arc<Session>, Failure> {
    let summary = engine.find(id).await?;
    let workspace = Workspace::with_review(summary.workspace.clone().into());
    warn(engine.recover_files(&workspace).await);
    Ok(engine.resume(&summary, workspace, Arc::new(Notices)).await?)
}

/// Prints what a session has to tell the user.
struct Notices;

impl Frontend for Notices {
    fn has_user(&self) -> bool {
        false
    }

    fn event(&self, _: &Arc<Session>, event: &Event) {
        if let Event::Notice(text) = event {
            warn([text]);
        }
    }
}
