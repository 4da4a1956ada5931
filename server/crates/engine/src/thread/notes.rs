//! What waits to be told to the model at its next request.

use std::collections::HashSet;

use parking_lot::Mutex;
use pillion_store::record::{Agent, Entry};
use tokio::sync::watch;

#[derive(Default)]
pub(crate) struct Notes {
    state: Mutex<State>,
    /// Whether the user has rejected an edit with a reason that the model has yet to hear.
    holds_rejection: watch::Sender<bool>,
}

#[derive(Default)]
struct State {
    waiting: Vec<Entry>,
    /// The notes that are given only once while the session is open.
    given_once: HashSet<String>,
}

impl Notes {
    /// Adds an entry. Neighbouring notes become one.
    pub fn push(&self, entry: Entry) {
        let waiting = &mut self.state.lock().waiting;
        match (waiting.last_mut(), entry) {
            (Some(Entry::Note { text, .. }), Entry::Note { text: more, .. }) => *text += &format!("\n{more}"),
            (_, entry) => waiting.push(entry),
        }
    }

    pub fn mark_rejection(&self) {
        self.holds_rejection.send_replace(true);
    }

    pub async fn until_rejection_waits(&self) {
        let _ = self.holds_rejection.subscribe().wait_for(|holds| *holds).await;
    }

    pub fn take(&self) -> Vec<Entry> {
        self.holds_rejection.send_replace(false);
        std::mem::take(&mut self.state.lock().waiting)
    }

    /// Puts entries that could not be stored back in front.
    pub fn put_back(&self, entries: Vec<Entry>) {
        self.state.lock().waiting.splice(..0, entries);
    }

    /// Returns true the first time that it is given this text.
    pub fn is_first_time(&self, text: &str) -> bool {
        self.state.lock().given_once.insert(text.to_owned())
    }

    /// Whether the entry that marks this subagent as ended is waiting here.
    pub fn has_end_of(&self, agent: &Agent) -> bool {
        self.state
            .lock()
            .waiting
            .iter()
            .any(|entry| matches!(entry, Entry::Agent(ended) if ended.key == agent.key))
    }

    /// Drops the entry that marks the subagent of this name as ended, since it is starting again.
    pub fn drop_end_of(&self, name: &str) {
        self.state.lock().waiting.retain(|entry| !matches!(entry, Entry::Agent(ended) if ended.name == name));
    }
}
