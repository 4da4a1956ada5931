//! What happens as an editor connects: it takes over the work that an earlier editor has left running, bad settings
//! are reported now rather than at the first prompt, what a killed process has left half done is undone, and pending
//! reviews come back.

use std::sync::Arc;

use pillion_engine::Session;
use pillion_engine::history::Summary;
use pillion_protocol::{AnnotationKind, SessionState};
use pillion_text::one_line;
use pillion_workspace::Workspace;

use super::adoption::{Adoption, TITLE_WIDTH};
use super::conversation::Conversation;
use super::diagnostics::Diagnostics;
use super::error::Error;
use crate::annotations;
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
    pub(super) adoption: Arc<Adoption>,
    /// The session that a stock editor showed when its last host ended.
    pub(super) shown_session: Option<String>,
}

impl Restore {
    pub async fn run(&self, adopted: Vec<Arc<Session>>) {
        let hub = &self.live.hub;
        let _prompts_wait = self.live.submissions.hold_line().await;
        if let Err(error) = self.adoption.show(&adopted).await {
            self.client.error(error);
        }
        if let Err(error) = hub.load_config(self.folders.root()).await {
            return self.client.error(error);
        }
        if !hub.history.file().exists() {
            return;
        }
        match self.recover_folders().await {
            Ok(sessions) => self.reopen(sessions).await,
            Err(error) => return self.client.error(error),
        }
        if adopted.is_empty()
            && let Err(error) = self.take_up_last_session().await
        {
            self.client.error(error);
        }
    }

    /// Goes back to the session that the editor had before its host was killed, and offers to continue an interrupted
    /// turn. A plugin does both itself.
    async fn take_up_last_session(&self) -> Result<(), Error> {
        if self.client.capabilities.is_plugin {
            return Ok(());
        }
        let history = &self.live.hub.history;
        let last = match &self.shown_session {
            // One that has had no prompt is not stored.
            Some(id) => history.find(id).await.ok(),
            None => history.recent(self.folders.root(), 1).await?.pop(),
        };
        let Some(last) = last else { return Ok(()) };
        if self.shown_session.is_some() {
            self.conversation.show(self.conversation.open(&last.id, last.workspace.as_ref()).await?).await?;
        }
        if last.state == SessionState::Interrupted {
            self.client.tell(&format!(
                "Interrupted: {}. /continue goes on with it.",
                one_line(&last.title, TITLE_WIDTH)
            ));
        }
        Ok(())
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
            let workspace = Workspace::new(folder.clone(), buffers);
            hub.recovery.recover_files(&workspace).await.iter().for_each(|warning| self.client.warn(warning));
            sessions.extend(hub.history.with_reviews(&folder, REVIEWS_RESTORED).await?);
        }
        Ok(sessions)
    }

    async fn reopen(&self, sessions: Vec<Summary>) {
        let mut hunks = 0;
        let mut commented = None;
        for summary in sessions.into_iter().rev() {
            match self.conversation.open(&summary.id, summary.workspace.as_ref()).await {
                Ok(session) => {
                    hunks += session.workspace().review().iter().flat_map(|file| file.hunks.iter()).count();
                    if !annotations::of_kind(&session, AnnotationKind::Comment).is_empty() {
                        commented = Some(session);
                    }
                }
                // Its hunks show in the editors of the other host.
                Err(Error::Hub(pillion_engine::Error::OpenElsewhere(_))) => {}
                Err(error) => self.client.error(error),
            }
        }
        // The next prompt is to take the comments along, and would otherwise start a new session.
        let has_no_chat = !self.client.capabilities.is_plugin && self.conversation.current().is_none();
        if let Some(session) = commented.filter(|_| has_no_chat)
            && let Err(error) = self.conversation.show(session).await
        {
            self.client.error(error);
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
