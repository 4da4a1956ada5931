//! A thread's way to the user. A subagent's calls and questions show among the main thread's, and its words do not.

use std::path::PathBuf;
use std::sync::Arc;

use pillion_protocol::{Answer, CallKind, CallStatus, Card, Event, Outcome, Question, TurnStatus};
use pillion_store::record::Agent;
use serde_json::Value;

use crate::random_id;
use crate::shared::Shared;
use crate::shared::approvals::Approvals;
use crate::shared::subscribers::Subscribers;

#[derive(Clone)]
pub(crate) struct Reporter {
    subscribers: Arc<Subscribers>,
    approvals: Arc<Approvals>,
    thread_id: String,
    lineage: Lineage,
}

/// A thread's place among the subagents, which marks its calls for the user.
#[derive(Clone, Default)]
pub(crate) struct Lineage {
    /// The names of the subagents from the main thread down to this thread. It is empty for the main thread.
    names: Vec<String>,
    /// Put before the ids of this thread's calls, since two models may give their calls the same id.
    call_prefix: String,
}

impl Lineage {
    pub fn below(&self, agent: &Agent) -> Self {
        Self {
            names: [&self.names[..], std::slice::from_ref(&agent.name)].concat(),
            call_prefix: format!("{}{}_", self.call_prefix, agent.key),
        }
    }

    /// An event of a subagent's call as the user sees it. `None` for any other event, and for its `todo` calls.
    pub fn shown_call(&self, event: Event) -> Option<Event> {
        match event {
            Event::CallStarted(card) | Event::CallRunning(card) | Event::CallEnded(card, _)
                if card.tool == "todo" =>
            {
                None
            }
            Event::CallStarted(card) => Some(Event::CallStarted(self.shown_card(card))),
            Event::CallRunning(card) => Some(Event::CallRunning(self.shown_card(card))),
            Event::CallEnded(card, outcome) => Some(Event::CallEnded(self.shown_card(card), outcome)),
            _ => None,
        }
    }

    fn shown_id(&self, call_id: &str) -> String {
        format!("{}{call_id}", self.call_prefix)
    }

    fn shown_card(&self, card: Card) -> Card {
        if self.names.is_empty() {
            return card;
        }
        let path = self.names.join("/");
        Card {
            id: self.shown_id(&card.id),
            title: format!("[{path}] {}", card.title),
            agent: Some(path),
            ..card
        }
    }
}

/// The card of a question that belongs to no call. It ends however the wait for the answer ends.
pub(crate) struct QuestionCard<'a> {
    events: &'a Reporter,
    pub card: Card,
    status: CallStatus,
    gist: String,
}

impl QuestionCard<'_> {
    pub fn end(&mut self, status: CallStatus, gist: impl ToString) {
        self.status = status;
        self.gist = gist.to_string();
    }
}

impl Drop for QuestionCard<'_> {
    fn drop(&mut self) {
        let outcome = Outcome::plain(self.status, self.gist.clone(), self.gist.clone());
        self.events.emit(Event::CallEnded(self.card.clone(), outcome));
    }
}

impl Reporter {
    pub fn for_main(shared: &Shared) -> Self {
        Self {
            subscribers: shared.subscribers.clone(),
            approvals: shared.approvals.clone(),
            thread_id: shared.id.clone(),
            lineage: Lineage::default(),
        }
    }

    pub fn for_child(&self, thread_id: &str, agent: &Agent) -> Self {
        Self { thread_id: thread_id.to_owned(), lineage: self.lineage.below(agent), ..self.clone() }
    }

    pub fn emit(&self, event: Event) {
        let event = if self.lineage.names.is_empty() { Some(event) } else { self.as_subagents(event) };
        if let Some(event) = event {
            self.subscribers.emit(event);
        }
    }

    pub fn notice(&self, text: impl ToString) {
        self.emit(Event::Notice(text.to_string()));
    }

    /// Gives a notice, unless any thread has given the same one since the session was opened.
    pub fn warn_once(&self, warning: impl ToString) {
        self.subscribers.warn_once(warning);
    }

    /// Waits for the user's answer to a question about one of this thread's cards.
    pub async fn ask(&self, card: &Card, question: Question) -> Answer {
        self.approvals.ask(self.lineage.shown_card(card.clone()), question).await
    }

    pub fn show_question(
        &self,
        topic: &str,
        title: String,
        paths: Vec<PathBuf>,
        input: Value,
    ) -> QuestionCard<'_> {
        let id = format!("{topic}_{}", random_id(12));
        let card = Card {
            id,
            tool: topic.to_owned(),
            title,
            kind: CallKind::Other,
            paths,
            input,
            is_users: false,
            agent: None,
        };
        self.emit(Event::CallStarted(card.clone()));
        QuestionCard { events: self, card, status: CallStatus::Cancelled, gist: "Cancelled".to_owned() }
    }

    /// A call's id as the user's client has it.
    pub fn shown_id(&self, call_id: &str) -> String {
        self.lineage.shown_id(call_id)
    }

    /// What the user sees of a subagent's event, if anything.
    fn as_subagents(&self, event: Event) -> Option<Event> {
        Some(match event {
            Event::Notice(text) | Event::Aside(text) => {
                Event::Aside(format!("[{}] {text}", self.lineage.names.join("] [")))
            }
            Event::Prompt { .. } => self.subagent_event(None),
            Event::TurnEnded(ending) => self.subagent_event(Some(ending.status)),
            Event::Checking(_) | Event::Retrying { .. } | Event::TaskStarted(_) | Event::TaskGoesOn(_) => {
                event
            }
            _ => return self.lineage.shown_call(event),
        })
    }

    fn subagent_event(&self, ended: Option<TurnStatus>) -> Event {
        Event::Subagent { name: self.lineage.names.join("/"), session_id: self.thread_id.clone(), ended }
    }
}
