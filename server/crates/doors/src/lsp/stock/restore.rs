//! What happens as an editor connects: bad settings are reported now rather than at the first prompt, what a
//! killed process has left half done is undone, and pending reviews come back.

use std::sync::Arc;

use pillion_engine::history::Summary;
use pillion_workspace::Workspace;

use super::conversation::Conversation;
use super::diagnostics::Diagnostics;
use super::error::Error;
use crate::live::Live;
use crate::lsp::client::Client;
use crate::lsp::folders::Folders;
use crate::lsp::sync::Documents;
use crate::render::wording::counted;

/// How many sessions of each folder get their review back. An older session's comes back when it is resumed.
const REVIEWS_RESTORED: u32 = 10;

pub struct Restore {
    pub(super) live: Arc<Live>,
    pub(super) client: Client,
    pub(super) documents: Documents,
    pub(super) folders: Arc<Folders>,
    pub(super) conversation: Arc<Conversation>,
    pub(super) diagnostics: Arc<Diagnostics>,
}

impl Restore {
    pub async fn run(&self) {
        let hub = &self.live.hub;
        let _prompts_wait = self.live.submissions.hold_line().await;
        if let Err(error) = hub.load_config(self.folders.root()).await {
            return self.client.error(error);
        }
        if !hub.history.file().exists() {
            return;
        }
        match self.recover_folders().await {
            Ok(sessions) => self.reopen(sessions).await,
            Err(error) => self.client.error(error),
        }
    }

    /// Undoes half-done changes in each folder. Returns the sessions that have a pending review.
    async fn recover_folders(&self) -> Result<Vec<Summary>, Error> {
        let hub = &self.live.hub;
        let buffers = self.documents.buffers();
        let mut sessions = Vec::new();
        for folder in self.folders.all() {
            if let Ok(settings) = hub.load_config(&folder).await {
                settings.declare_encodings(&folder, buffers);
            }
            let workspace = Workspace::new(folder.clone(), buffers.clone(), None);
            hub.recovery.recover_files(&workspace).await.iter().for_each(|warning| self.client.warn(warning));
            sessions.extend(hub.history.with_reviews(&folder, REVIEWS_RESTORED).await?);
        }
        Ok(sessions)
    }

    async fn reopen(&self, sessions: Vec<Summary>) {
        let mut hunks = 0;
        for summary in sessions.into_iter().rev() {
            match self.conversation.open(&summary.id, summary.workspace.as_ref()).await {
                Ok(session) => {
                    hunks += session.workspace().review().iter().flat_map(|file| file.hunks.iter()).count()
                }
                Err(error) => self.client.error(error),
            }
        }
        if hunks == 0 {
            return;
        }
        self.diagnostics.refresh();
        // A plugin keeps the count in view itself.
        if !self.client.capabilities.is_plugin {
            self.client.tell(&format!("{} from last time to review.", counted(hunks, "hunk")));
        }
    }
}
