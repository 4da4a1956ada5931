//! Shows the engine's events in a stock editor. None of them opens a document or moves the cursor.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use pillion_engine::{Ending, Event, Frontend, PlanStatus, Session, TurnStatus};
use pillion_text::{HunkKind, one_line};

use crate::lsp::LspDoor;
use crate::lsp::quirks::notes::asking_line;
use crate::render::changed_files;
use crate::render::usage;
use crate::render::wording::{approval_line, call_line, counted, ending_line, waiting_for_agents};

impl Frontend for LspDoor {
    fn event(&self, session: &Arc<Session>, event: &Event) {
        if self.is_current(session) && self.relay.is_none() {
            self.chat.push(event);
        }
        self.show_progress(session, event);
        match event {
            Event::AwaitingAgents if self.is_current(session) && self.relay.is_none() => {
                self.chat.waits(&waiting_for_agents(session))
            }
            Event::Text(_) | Event::Reasoning(_) => {}
            Event::ReviewChanged => {
                self.hunks_changed.notify_one();
                self.pages.changed.notify_one();
            }
            _ => self.pages.changed.notify_one(),
        }
        // A plugin draws the rest itself.
        if let Some(relay) = &self.relay {
            return relay.event(session, event);
        }
        match event {
            Event::ApprovalAsked(approval) if self.is_helix => {
                self.client.tell(&asking_line(approval));
                self.remind(session, approval);
                self.hunks_changed.notify_one();
            }
            Event::ApprovalClosed(_) | Event::QueueChanged if self.is_helix => {
                self.hunks_changed.notify_one()
            }
            Event::ApprovalAsked(approval) => self.client.tell(&approval_line(approval)),
            Event::Prompt { .. } => self.typed_in_turn.store(false, Ordering::Relaxed),
            Event::Notice(text) | Event::Aside(text) => self.client.tell(text),
            Event::TaskEnded(task, _) => {
                self.client.tell(&format!("Task {}: {}", task.status(), task.command))
            }
            Event::CallEnded(card, outcome) if card.is_users && self.chat_buffer().is_some() => {
                self.client.tell(&call_line(card, outcome))
            }
            Event::CallEnded(card, outcome) if card.is_users && self.is_helix => {
                self.client.tell(&format!("{}. {}", call_line(card, outcome), outcome.text))
            }
            Event::CallEnded(card, outcome) if card.is_users => self
                .client
                .answer(format!("{}\n{}", outcome.text.trim_end(), call_line(card, outcome)).trim_start()),
            Event::TurnEnded(ending) => self.tell_ending(session, ending),
            _ => {}
        }
    }
}

impl LspDoor {
    fn show_progress(&self, session: &Session, event: &Event) {
        let doing = match event {
            Event::Usage(meter) => return *self.meter.lock() = Some(*meter),
            // A plugin draws the whole plan.
            Event::Plan(steps) if self.relay.is_none() => {
                let current = steps.iter().zip(1..).find(|(step, _)| step.status == PlanStatus::InProgress);
                *self.step.lock() = current
                    .map(|(step, at)| format!("{at}/{} {}: ", steps.len(), one_line(&step.content, 40)));
                "Thinking".to_owned()
            }
            // It is no turn, so no turn's end would clear this.
            Event::CallRunning(card) | Event::CallEnded(card, _) if card.is_users => return,
            Event::CallEnded(card, _) if card.agent.is_some() => self.own_work.lock().clone(),
            Event::Prompt { .. } | Event::CallEnded(..) | Event::Reasoning(_) => "Thinking".to_owned(),
            Event::Text(_) => "Answering".to_owned(),
            Event::AwaitingAgents => waiting_for_agents(session),
            Event::Compacting => "Compacting".to_owned(),
            Event::Checking(command) => format!("Checking with `{command}`"),
            Event::CallRunning(card) => card.title.clone(),
            Event::ApprovalAsked(approval) => approval_line(approval),
            Event::TurnEnded(_) if !self.live.all().iter().any(|session| session.is_busy()) => {
                (*self.meter.lock(), *self.step.lock()) = (None, None);
                return self.progress.set(None);
            }
            _ => return,
        };
        let is_a_subagents = match event {
            Event::CallRunning(card) => card.agent.is_some(),
            Event::ApprovalAsked(approval) => approval.card.agent.is_some(),
            _ => false,
        };
        if !is_a_subagents {
            self.own_work.lock().clone_from(&doing);
        }
        let meter = *self.meter.lock();
        let used = meter.map(|meter| format!(" ({})", usage::live(&meter)));
        let step = self.step.lock().clone().unwrap_or_default();
        self.progress.set(Some(step + &one_line(&doing, 80) + &used.unwrap_or_default()));
    }

    fn tell_ending(&self, session: &Session, ending: &Ending) {
        let review = session.workspace().review();
        let proposed = review
            .iter()
            .flat_map(|file| file.hunks.iter())
            .filter(|hunk| hunk.kind == HunkKind::Proposed)
            .count();
        let to_review = (proposed > 0).then(|| format!("{} to review.", counted(proposed, "hunk")));
        let facts = changed_files::count_line(&ending.changes).into_iter().chain(to_review);
        let facts: String = facts.map(|fact| format!(" {fact}")).collect();
        match (ending.status, ending_line(ending)) {
            (TurnStatus::Cancelled, Some(line)) => self.client.tell(&format!("{line}{facts}")),
            (_, Some(line)) if self.client.is_neovim && self.typed_in_turn.load(Ordering::Relaxed) => {
                self.client.tell(&format!("Failed; see the chat. {line}"));
            }
            (_, Some(line)) => self.client.error(&line),
            // The next one has begun, and may have cut this one short.
            (_, None) if session.is_busy() => {}
            (_, None) => self.client.tell(&format!("Done.{facts} {}", ending.answer)),
        }
    }
}
