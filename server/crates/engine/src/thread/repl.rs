//! Holds a thread's one Python process between its uses.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use pillion_process::Owned;
use pillion_workspace::ClientId;

use crate::shared::command_watch::Observer;

#[derive(Default)]
pub(crate) struct Repl(Mutex<State>);

#[derive(Default)]
struct State {
    idle: Option<Owned>,
    /// The client with whose environment and sandbox the process was started.
    client: ClientId,
    /// The process runs on the proposals.
    is_trial: bool,
    has_started: bool,
    /// The observer of the latest process's writes. The process counts as running only while it evaluates code.
    observer: Weak<Observer>,
}

impl Repl {
    /// Ends the process. Returns whether there was one.
    pub fn stop(&self) -> bool {
        self.0.lock().idle.take().is_some()
    }

    pub fn is_running(&self) -> bool {
        self.0.lock().idle.as_ref().is_some_and(|Owned(task)| task.status().is_alive())
    }

    /// Takes the process out for a use, if there is one that takes input. One that another client's prompt has started ends,
    /// and so does one that sees the real files where a trial is wanted, or the other way round.
    pub fn take(&self, client: ClientId, is_trial: bool) -> Option<Owned> {
        let mut state = self.0.lock();
        let is_own = std::mem::replace(&mut state.client, client) == client;
        let sees_same_files = std::mem::replace(&mut state.is_trial, is_trial) == is_trial;
        state.idle.take().filter(|Owned(task)| is_own && sees_same_files && task.takes_input())
    }

    pub fn stop_if_started_by(&self, client: ClientId) {
        if self.0.lock().client == client {
            self.stop();
        }
    }

    pub fn put_back(&self, process: Owned) {
        self.0.lock().idle = Some(process);
    }

    /// Notes that a process is starting. Returns whether there has been one before.
    pub fn mark_started(&self, observer: Option<&Arc<Observer>>) -> bool {
        let mut state = self.0.lock();
        state.observer = observer.map(Arc::downgrade).unwrap_or_default();
        std::mem::replace(&mut state.has_started, true)
    }

    /// Says whether writes that are seen now are the code's.
    pub fn set_evaluating(&self, is_evaluating: bool) {
        let observer = self.0.lock().observer.upgrade();
        if let Some(observer) = observer {
            observer.0.set_running(is_evaluating);
        }
    }
}
