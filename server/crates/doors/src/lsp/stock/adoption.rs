//! Attaches an editor to the sessions that other editors have opened in its folders: to draw their hunks, and to take
//! over the work that no editor shows any more.

use std::sync::Arc;

use pillion_engine::Session;
use pillion_text::one_line;

use super::conversation::Conversation;
use super::diagnostics::Diagnostics;
use super::error::Error;
use crate::live::Live;
use crate::lsp::client::Client;
use crate::lsp::folders::Folders;
use crate::render::wording::counted;

pub const TITLE_WIDTH: usize = 40;

pub struct Adoption {
    pub(super) live: Arc<Live>,
    pub(super) client: Client,
    pub(super) folders: Arc<Folders>,
    pub(super) conversation: Arc<Conversation>,
    pub(super) diagnostics: Arc<Diagnostics>,
}

impl Adoption {
    fn sessions_in_own_folders(&self) -> impl Iterator<Item = Arc<Session>> {
        let folders = self.folders.all();
        let sessions = self.live.hub.sessions().into_iter();
        sessions.filter(move |session| folders.iter().any(|folder| folder == session.workspace().root()))
    }

    /// Takes over the sessions that are at work and that no editor shows, and returns them, oldest first.
    pub fn adopt_running_sessions(&self) -> Vec<Arc<Session>> {
        let orphans = self
            .sessions_in_own_folders()
            .filter(|session| session.has_work() && session.shown_in().is_empty());
        orphans.filter(|session| self.conversation.adopt(session).is_ok()).collect()
    }

    /// Puts the latest into a stock editor's chat, unless that has a session. A plugin finds them in the list.
    pub async fn show(&self, adopted: &[Arc<Session>]) -> Result<(), Error> {
        let latest = adopted.iter().rfind(|session| session.is_busy()).or(adopted.last());
        let Some(latest) = latest.filter(|_| !self.client.capabilities.is_plugin) else { return Ok(()) };
        let mut message = format!("Still running: {}", one_line(&latest.title(), TITLE_WIDTH));
        if adopted.len() > 1 {
            message += &format!(", and {} (see /sessions)", counted(adopted.len() - 1, "other session"));
        }
        if self.conversation.current().is_some() {
            self.client.tell(&format!("{message}. /resume {} shows it.", latest.id()));
            return Ok(());
        }
        self.client.tell(&message);
        self.conversation.show(latest.clone()).await
    }

    /// Goes on attaching, for as long as the editor is connected.
    pub async fn keep_current(self: Arc<Self>) {
        let mut calls = self.live.hub.watch_calls_for_editors();
        while calls.changed().await.is_ok() && !self.live.has_left() {
            for session in
                self.sessions_in_own_folders().filter(|session| self.live.get(session.id()).is_none())
            {
                let has_marks = !session.workspace().review().is_empty() || !session.annotations().is_empty();
                if has_marks && self.conversation.join(&session).is_ok() {
                    self.diagnostics.refresh();
                }
            }
            if let Err(error) = self.show(&self.adopt_running_sessions()).await {
                self.client.error(error);
            }
        }
    }
}
