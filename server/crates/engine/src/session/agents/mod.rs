//! Subagents. Each is a session of its own, with its own log, under the one that started it. They share that one's
//! workspace and review, its tasks and sandbox, its bill and its user, and can only lose authority.

mod roster;
mod scope;
mod start;

use std::path::PathBuf;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use pillion_store::record;

pub use self::roster::Subagent;
pub(crate) use self::start::Assignment;
use crate::prompt::Section;
use crate::{Card, Ending, Event, Session, TurnStatus};

/// What makes a session a subagent.
pub(super) struct Parent {
    session: Weak<Session>,
    agent: record::Agent,
    /// The files that it has written, if it has no scope.
    claimed: Mutex<Vec<PathBuf>>,
    /// A message to it starts a further turn.
    endings: Mutex<Vec<Ending>>,
}

impl Session {
    pub(crate) fn parent(&self) -> Option<Arc<Session>> {
        self.parent.as_ref()?.session.upgrade()
    }

    /// The session that the user sees.
    pub(crate) fn top(self: &Arc<Self>) -> Arc<Session> {
        self.parent().map_or_else(|| self.clone(), |parent| parent.top())
    }

    pub(crate) fn depth(&self) -> usize {
        self.parent().map_or(0, |parent| parent.depth() + 1)
    }

    pub(super) fn agent_name(&self) -> Option<&str> {
        self.parent.as_ref().map(|parent| &*parent.agent.name)
    }

    pub(super) fn role(&self) -> Option<Section> {
        let agent = &self.parent.as_ref()?.agent;
        let names =
            |scope: Vec<PathBuf>| scope.iter().map(|path| self.workspace.name(path)).collect::<Vec<_>>();
        let scope = self
            .scope()
            .map(|scope| format!(" You and your commands may write only to: {}.", names(scope).join(", ")));
        let role = include_str!("role.md").trim().replace("{name}", &agent.name);
        Some(Section::new("role", role + &scope.unwrap_or_default()))
    }

    /// Its calls show among its parent's, and its words do not.
    pub(super) fn pass_up(&self, own: &Parent, event: Event) {
        let said = |text| format!("[{}] {text}", own.agent.name);
        let event = match event {
            Event::CallStarted(card) | Event::CallRunning(card) | Event::CallEnded(card, _)
                if card.tool == "todo" =>
            {
                return;
            }
            Event::CallStarted(card) => Event::CallStarted(self.lifted(card)),
            Event::CallRunning(card) => Event::CallRunning(self.lifted(card)),
            Event::CallEnded(card, outcome) => Event::CallEnded(self.lifted(card), outcome),
            Event::Notice(text) | Event::Aside(text) => Event::Aside(said(text)),
            Event::Prompt { .. } => self.news(None),
            Event::TurnEnded(ending) => self.news(Some(own.endings.lock().push_mut(ending).status)),
            Event::Subagent { name, session_id, ended } => {
                Event::Subagent { name: format!("{}/{name}", own.agent.name), session_id, ended }
            }
            event @ (Event::Checking(_)
            | Event::Retrying { .. }
            | Event::TaskStarted(_)
            | Event::TaskGoesOn(_)) => event,
            _ => return,
        };
        own.session.upgrade().inspect(|parent| parent.emit(event));
    }

    fn news(&self, ended: Option<TurnStatus>) -> Event {
        Event::Subagent {
            name: self.agent_name().unwrap_or_default().to_owned(),
            session_id: self.id.clone(),
            ended,
        }
    }

    /// As its parent shows it. Two models may give their calls the same id.
    pub(super) fn lifted(&self, card: Card) -> Card {
        let Some(Parent { agent, .. }) = &self.parent else { return card };
        let path = card.agent.as_ref().map_or(agent.name.clone(), |below| format!("{}/{below}", agent.name));
        let title = card.agent.as_ref().and_then(|below| card.title.strip_prefix(&format!("[{below}] ")));
        let title = format!("[{path}] {}", title.unwrap_or(&card.title));
        Card { id: format!("{}_{}", agent.key, card.id), title, agent: Some(path), ..card }
    }

    /// A call's id as the user's client has it.
    pub(crate) fn shown_id(&self, id: &str) -> String {
        match self.parent.as_ref().zip(self.parent()) {
            Some((own, parent)) => parent.shown_id(&format!("{}_{id}", own.agent.key)),
            None => id.to_owned(),
        }
    }

    /// This one, and all that run below it.
    fn family(self: &Arc<Self>) -> Vec<Arc<Session>> {
        let children = self.children.lock().clone();
        let below = children.iter().filter(|child| child.is_busy()).flat_map(Session::family);
        [self.clone()].into_iter().chain(below).collect()
    }

    /// So that the others do not take this one's edits for the user's.
    pub(crate) fn credit_edits(self: &Arc<Self>, paths: &[PathBuf]) {
        let who =
            self.agent_name().map_or("The main agent".to_owned(), |name| format!("The subagent {name}"));
        for other in self.top().family().iter().filter(|other| !Arc::ptr_eq(other, self)) {
            other.history.lock().known.changed_by(paths, &who);
        }
    }
}
