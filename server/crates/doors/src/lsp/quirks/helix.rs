//! Makes up for Helix's one line of messages, which shows no line break and is wiped by the next key.

use std::sync::Arc;
use std::time::Duration;

use pillion_engine::{Approval, Prompt, Session};
use serde_json::Value;

use super::notes::asking_line;
use crate::lsp::LspDoor;
use crate::slash;

/// Sends the chat's draft. A key cannot pick a code action, and another server's may stand first.
pub const SEND: &str = "pillion.send";
/// Each reminder wipes whatever else the line says, so they grow rare.
const FIRST_REMINDER: Duration = Duration::from_secs(10);
const SLOWEST_REMINDER: Duration = Duration::from_secs(80);

impl LspDoor {
    /// Returns false for a command that Helix has nothing of its own for.
    pub(in crate::lsp) fn execute_for_helix(self: &Arc<Self>, command: &str, arguments: &[Value]) -> bool {
        let text = match arguments {
            [Value::String(text)] if command == "pillion.prompt" => text.clone(),
            _ => String::new(),
        };
        // A rewind opens a page of its own.
        let may_answer = slash::parse(&text)
            .is_some_and(|(name, _)| slash::is_built_in(name) && !["rewind", "goal"].contains(&name));
        if !self.is_helix || command != SEND && !may_answer {
            return false;
        }
        let door = self.clone();
        tokio::spawn(async move {
            let outcome = if may_answer { door.answer_readably(text).await } else { door.send_draft().await };
            outcome.unwrap_or_else(|message| door.client.error(&message));
        });
        true
    }

    async fn answer_readably(self: &Arc<Self>, text: String) -> Result<(), String> {
        let before = self.chat.long_answers();
        self.submit(Prompt { text, ..Prompt::default() }).await?;
        if self.chat.long_answers() != before {
            self.open_chat().await?;
            self.client.tell("The answer is in the chat.");
        }
        Ok(())
    }

    /// For a user who is only reading. They may have scrolled away from the note, and nothing tells of that.
    pub(in crate::lsp) fn remind(&self, session: &Arc<Session>, approval: &Approval) {
        let (client, session) = (self.client.clone(), Arc::downgrade(session));
        let (id, line, mut pause) = (approval.id, asking_line(approval), FIRST_REMINDER);
        let waits = move |session: Arc<Session>| session.approvals().iter().any(|waiting| waiting.id == id);
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(pause).await;
                if !session.upgrade().is_some_and(waits) {
                    return;
                }
                client.tell(&line);
                pause = SLOWEST_REMINDER.min(pause * 2);
            }
        });
    }
}
