//! Numbers a session's events, and passes each to every client that is attached.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use pillion_protocol::{Event, NumberedEvent};

use super::backlog::{Backlog, Boundary};

pub(crate) struct Subscription {
    pub id: usize,
    pub receive: Box<dyn Fn(&NumberedEvent) + Send + Sync>,
}

#[derive(Default)]
pub(crate) struct Subscribers(Mutex<State>);

#[derive(Default)]
struct State {
    subscriptions: Vec<Arc<Subscription>>,
    last_number: u64,
    /// Covers exactly the events that have been delivered.
    backlog: Backlog,
    /// The events that wait while an earlier one is being delivered.
    undelivered: std::collections::VecDeque<NumberedEvent>,
    is_delivering: bool,
    /// The warnings that have been given, and are not repeated.
    warnings: HashSet<String>,
}

/// Lets the next event be delivered, even if a subscriber panics.
struct Delivering<'a>(&'a Subscribers);

impl Drop for Delivering<'_> {
    fn drop(&mut self) {
        self.0.0.lock().is_delivering = false;
    }
}

impl Subscribers {
    pub fn add(&self, subscription: Subscription) {
        self.remove(subscription.id);
        self.0.lock().subscriptions.push(Arc::new(subscription));
    }

    pub fn remove(&self, id: usize) {
        self.0.lock().subscriptions.retain(|subscription| subscription.id != id);
    }

    /// Whether the main thread has a turn whose end has not been told.
    pub fn is_in_turn(&self) -> bool {
        self.0.lock().backlog.is_in_turn()
    }

    /// The events that a client which joins now has missed, after those that the history has up to the boundary.
    pub fn backlog(&self) -> Vec<Event> {
        self.0.lock().backlog.events()
    }

    pub fn boundary(&self) -> Boundary {
        self.0.lock().backlog.boundary()
    }

    /// The running turn is about to be stored, after the turn with this number.
    pub fn set_last_stored_turn(&self, turn: u32) {
        self.0.lock().backlog.set_last_stored_turn(turn);
    }

    /// Delivers the event with no lock held. One that a subscriber causes meanwhile waits its turn, so that every
    /// subscriber gets the events in the order of their numbers.
    pub fn emit(&self, event: Event) {
        {
            let mut state = self.0.lock();
            state.last_number += 1;
            let number = state.last_number;
            state.undelivered.push_back(NumberedEvent { number, event });
            if std::mem::replace(&mut state.is_delivering, true) {
                return;
            }
        }
        let _delivering = Delivering(self);
        while let Some((event, subscriptions)) = self.next_delivery() {
            for subscription in subscriptions {
                (subscription.receive)(&event);
            }
        }
    }

    fn next_delivery(&self) -> Option<(NumberedEvent, Vec<Arc<Subscription>>)> {
        let mut state = self.0.lock();
        let next = state.undelivered.pop_front()?;
        state.backlog.add(&next.event);
        Some((next, state.subscriptions.clone()))
    }

    pub fn notice(&self, text: String) {
        self.emit(Event::Notice(text));
    }

    /// Gives a notice, unless the same one has been given since the session was opened.
    pub fn warn_once(&self, warning: impl ToString) {
        let warning = warning.to_string();
        if self.0.lock().warnings.insert(warning.clone()) {
            self.notice(warning);
        }
    }

    /// `warn_once`, for work that may outlast the session.
    pub fn warner(self: &Arc<Self>) -> impl Fn(String) + Clone + Send + 'static + use<> {
        let subscribers = Arc::downgrade(self);
        move |warning| {
            if let Some(subscribers) = subscribers.upgrade() {
                subscribers.warn_once(warning);
            }
        }
    }

    /// Finishes a write that nobody waits for. If it fails, the user is told.
    pub fn report_failure_of<T>(
        self: &Arc<Self>,
        write: impl Future<Output = Result<T, pillion_store::Error>> + Send + 'static,
    ) {
        let warn = self.warner();
        tokio::spawn(async move {
            if let Some(error) = write.await.err() {
                tracing::error!(%error, "a background write failed");
                warn(error.to_string());
            }
        });
    }
}
