//! The state of a session's trials, which are the commands that run on the proposals.

pub(crate) mod runs;
pub(crate) mod site;

use std::sync::Arc;

use parking_lot::Mutex;
use pillion_process::{LayeredSandbox, Task};
use tokio::sync::watch;

use self::runs::Runs;
use self::site::Site;
use super::port_watcher::PortWatcher;

#[derive(Default)]
pub(crate) struct Trials {
    /// Held while the layers are made, prepared or searched for changes. `None` until the first trial.
    pub site: tokio::sync::Mutex<Option<Site>>,
    pub runs: Runs,
    pub port_watcher: Arc<PortWatcher>,
    /// How many calls are between preparing the layers and their end.
    calls: watch::Sender<usize>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    sandbox: Option<LayeredSandbox>,
    /// The commands that run in the layers, each with whether it may reach `sandbox.host_ports`.
    tasks: Vec<(Arc<Task>, bool)>,
    /// The turn in which the layers have failed, and why. The next turn tries them again.
    failure: Option<(u32, String)>,
    /// The turn of the last trial, unless a real command has run since.
    last_turn: Option<u32>,
}

/// Counts a call as using the layers, until it is dropped.
pub(crate) struct TrialCall(Arc<Trials>);

impl Drop for TrialCall {
    fn drop(&mut self) {
        self.0.calls.send_modify(|count| *count -= 1);
    }
}

impl Trials {
    pub fn sandbox(&self) -> Option<LayeredSandbox> {
        self.state.lock().sandbox.clone()
    }

    /// With `None` the sandbox ends, and the layers stay on disk for the next.
    pub fn set_sandbox(&self, sandbox: Option<LayeredSandbox>) {
        self.state.lock().sandbox = sandbox;
    }

    pub fn count_call(self: &Arc<Self>) -> TrialCall {
        self.calls.send_modify(|count| *count += 1);
        TrialCall(self.clone())
    }

    pub fn has_calls(&self) -> bool {
        *self.calls.borrow() > 0
    }

    pub async fn until_no_calls(&self) {
        let _ = self.calls.subscribe().wait_for(|count| *count == 0).await;
    }

    pub fn add_task(&self, task: Arc<Task>, has_host_ports: bool) {
        self.state.lock().tasks.push((task, has_host_ports));
    }

    /// The commands that still have a process in the layers.
    pub fn running(&self) -> Vec<Arc<Task>> {
        let tasks = &mut self.state.lock().tasks;
        tasks.retain(|(task, _)| task.status().is_alive());
        tasks.iter().map(|(task, _)| task.clone()).collect()
    }

    pub fn is_in_use(&self) -> bool {
        self.has_calls() || !self.running().is_empty()
    }

    /// Trials share one network, so the user's ports are open only while every one of them may reach those.
    pub fn may_all_reach_host_ports(&self) -> bool {
        self.state.lock().tasks.iter().all(|(task, may_reach)| *may_reach || !task.status().is_alive())
    }

    pub fn failure_in(&self, turn: u32) -> Option<String> {
        self.state.lock().failure.clone().filter(|(failed_in, _)| *failed_in == turn).map(|(_, why)| why)
    }

    pub fn set_failure(&self, turn: u32, why: String) {
        self.state.lock().failure = Some((turn, why));
    }

    /// Notes that a trial starts in this turn, or with `None` a real command. Returns what was noted before.
    pub fn swap_last_turn(&self, turn: Option<u32>) -> Option<u32> {
        std::mem::replace(&mut self.state.lock().last_turn, turn)
    }
}
