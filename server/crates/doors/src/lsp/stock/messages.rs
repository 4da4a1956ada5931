//! Tells the user of a stock editor, by messages, what needs their attention and how a turn has ended.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pillion_engine::Session;
use pillion_protocol::{Approval, Ending, Event, TurnStatus};
use pillion_text::{HunkKind, one_line};

use super::chat::Chat;
use super::waiting::waiting_line;
use crate::lsp::client::Client;
use crate::lsp::quirks::helix;
use crate::render::changed_files;
use crate::render::wording::{approval_line, call_line, counted, ending_line, last_run_line};

const TITLE_WIDTH: usize = 30;

pub struct Messages {
    client: Client,
    chat: Arc<Chat>,
    /// A buffer has changed since the turn began, so the user may be typing.
    has_typed_in_turn: AtomicBool,
}

impl Messages {
    pub fn new(client: &Client, chat: &Arc<Chat>) -> Self {
        Self { client: client.clone(), chat: chat.clone(), has_typed_in_turn: AtomicBool::new(false) }
    }

    pub fn document_changed(&self) {
        self.has_typed_in_turn.store(true, Ordering::Relaxed);
    }

    /// A message about any session but the current one names it.
    pub fn event(&self, session: &Arc<Session>, event: &Event, is_current: bool) {
        let whose = || {
            if is_current { String::new() } else { format!("[{}] ", one_line(&session.title(), TITLE_WIDTH)) }
        };
        match event {
            Event::Prompt { .. } => self.has_typed_in_turn.store(false, Ordering::Relaxed),
            Event::ApprovalAsked(approval) => self.tell_approval(session, approval, &whose()),
            Event::Notice(text) | Event::Aside(text) => self.client.tell(text),
            Event::TaskEnded(task) => self.client.tell(&format!("Task {}: {}", task.status, task.command)),
            Event::CallEnded(card, outcome) if card.is_users => {
                self.tell_own_command(&call_line(card, outcome), &outcome.text)
            }
            Event::TurnEnded(ending) => self.tell_ending(session, ending, &whose()),
            _ => {}
        }
    }

    fn tell_approval(&self, session: &Arc<Session>, approval: &Approval, whose: &str) {
        if !self.client.capabilities.quirks.has_one_message_line {
            return self.client.tell(&format!("{whose}{}", approval_line(approval)));
        }
        let line = helix::with_answer_keys(&format!("{whose}{}", waiting_line(approval)));
        self.client.tell(&line);
        let client = self.client.clone();
        let session = Arc::downgrade(session);
        let id = approval.id;
        let still_waits = move || {
            session
                .upgrade()
                .is_some_and(|session| session.approvals().iter().any(|waiting| waiting.id == id))
        };
        self.client.peer.spawn(helix::keep_reminding(still_waits, move || client.tell(&line)));
    }

    /// Tells how the user's own `!` command has ended, with its output unless the chat shows that.
    fn tell_own_command(&self, line: &str, output: &str) {
        if self.chat.is_open() {
            self.client.tell(line);
        } else if self.client.capabilities.quirks.has_one_message_line {
            self.client.tell(&format!("{line}. {output}"));
        } else {
            self.client.answer(format!("{}\n{line}", output.trim_end()).trim_start());
        }
    }

    fn tell_ending(&self, session: &Session, ending: &Ending, whose: &str) {
        let review = session.workspace().review();
        let proposed = review.iter().map(|file| file.hunks.of_kind(HunkKind::Proposed).len()).sum();
        let to_review = (proposed > 0).then(|| format!("{} to review.", counted(proposed, "hunk")));
        let last_run = session.last_run().as_ref().map(last_run_line);
        let facts = changed_files::count_line(&ending.changes).into_iter().chain(to_review).chain(last_run);
        let facts: String = facts.map(|fact| format!(" {fact}")).collect();
        let error_would_interrupt = self.client.capabilities.quirks.long_errors_interrupt
            && self.has_typed_in_turn.load(Ordering::Relaxed);
        match (ending.status, ending_line(ending)) {
            (TurnStatus::Cancelled, Some(line)) => self.client.tell(&format!("{whose}{line}{facts}")),
            (_, Some(line)) if error_would_interrupt => {
                self.client.tell(&format!("{whose}Failed; see the chat. {line}"))
            }
            (_, Some(line)) => self.client.error(format!("{whose}{line}")),
            // The next turn has begun, and may have cut this one short.
            (_, None) if session.is_busy() => {}
            (_, None) => self.client.tell(&format!("{whose}Done.{facts} {}", ending.answer)),
        }
    }
}
