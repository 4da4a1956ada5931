//! Stores a session's review, and says when it changes.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use pillion_protocol::Event;
use pillion_store::record::IntentKind;
use pillion_text::HunkKind;
use pillion_workspace::{LedgerError, Workspace, path_from_text};
use tokio::sync::watch;

use super::project::Project;
use super::subscribers::Subscribers;
use crate::services::records::{FileRecords, OpenLedger, stored};

pub(crate) struct Review {
    session_id: String,
    workspace: Arc<Workspace>,
    pub records: FileRecords,
    project: Arc<Project>,
    subscribers: Arc<Subscribers>,
    changes: watch::Sender<()>,
    /// The files whose proposals the user of an ACP client has left to the editor that made them.
    left_pending: Mutex<Vec<PathBuf>>,
}

impl Review {
    pub fn new(
        session_id: String,
        workspace: Arc<Workspace>,
        records: FileRecords,
        project: Arc<Project>,
        subscribers: Arc<Subscribers>,
    ) -> Self {
        Self {
            session_id,
            workspace,
            records,
            project,
            subscribers,
            changes: watch::Sender::default(),
            left_pending: Mutex::default(),
        }
    }

    /// The records for one change to the files, as the work of the current turn.
    pub fn ledger(&self, kind: IntentKind) -> OpenLedger<'_> {
        let most_bytes = i64::from(self.project.config().rewind.max_mb.get()) << 20;
        self.records.ledger(kind, self.workspace.turn(), most_bytes)
    }

    pub fn files_with_proposals(&self) -> Vec<PathBuf> {
        let files = self.workspace.review().into_iter();
        files.filter(|file| file.has(HunkKind::Proposed)).map(|file| file.path).collect()
    }

    pub fn leave_pending(&self, paths: Vec<PathBuf>) {
        *self.left_pending.lock() = paths;
    }

    /// Whether the user has left exactly these files' proposals pending before.
    pub fn were_left_pending(&self, paths: &[PathBuf]) -> bool {
        *self.left_pending.lock() == paths
    }

    pub fn watch(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// Says that the hunks have changed.
    pub fn announce(&self) {
        self.changes.send_replace(());
        self.subscribers.emit(Event::ReviewChanged);
    }

    /// Says that these files' hunks have changed, and stores them soon.
    pub fn changed<'a>(self: &Arc<Self>, paths: impl IntoIterator<Item = &'a PathBuf>) {
        self.workspace.mark_for_storing(paths.into_iter().cloned());
        let review = self.clone();
        tokio::spawn(async move { review.store_or_warn().await });
        self.announce();
    }

    /// Stores the steps and the hunks that are not stored yet.
    pub async fn store(&self) -> Result<(), LedgerError> {
        self.workspace.store(&self.ledger(IntentKind::Edit)).await
    }

    pub async fn store_or_warn(&self) {
        if let Err(error) = self.store().await {
            self.subscribers.warn_once(error);
        }
    }

    /// Takes up the review that an earlier process has stored.
    pub async fn restore(self: &Arc<Self>) -> Result<(), pillion_store::Error> {
        let paths = self.load().await?;
        if paths.is_empty() {
            return Ok(());
        }
        self.workspace.settle_committed().await;
        // What is still pending stays stored as it was, since that is what it is best found again from.
        self.changed(paths.iter().filter(|path| self.workspace.reviewed_file(path).is_none()));
        Ok(())
    }

    /// Puts the stored hunks into the workspace, and returns their files.
    pub async fn load(&self) -> Result<Vec<PathBuf>, pillion_store::Error> {
        let mut paths = Vec::new();
        for (path, review) in self.project.services.store.reviews(&self.session_id).await? {
            let file = stored::load_review(path_from_text(&path), review);
            file.into_iter().for_each(|file| self.workspace.restore(file));
            paths.push(path_from_text(&path));
        }
        self.workspace.refresh(None).await;
        Ok(paths)
    }

    /// Moves the hunks of these files, or of all, to the files as they are now.
    pub async fn refresh(self: &Arc<Self>, only: Option<&[PathBuf]>) {
        let was_pending = self.workspace.has_review();
        let refreshed = self.workspace.refresh(only).await;
        // A file that a command has deleted gets a hunk for that.
        for file in
            refreshed.iter().filter(|file| file.is_set_aside && !self.workspace.may_be_commands(&file.path))
        {
            let name = self.workspace.name(&file.path);
            self.subscribers.emit(Event::Notice(format!("{name} no longer exists; its hunks wait for it.")));
        }
        if was_pending || !refreshed.is_empty() {
            self.changed(refreshed.iter().map(|file| &file.path));
        }
    }
}
