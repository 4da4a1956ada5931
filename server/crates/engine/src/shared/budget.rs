//! What a session may still spend: its cap on dollars, and its limit on tool calls.
//!
//! Subagents send requests at the same time, so each request under way counts against the cap with the most that
//! it is expected to cost.

use std::sync::Arc;

use pillion_config::{Config, Dollars};
use tokio::sync::{MutexGuard, watch};

/// Sums of prices are not exact, so this many dollars count as none.
pub(crate) const ROUNDING: f64 = 1e-9;

#[derive(Default)]
pub(crate) struct Budget {
    /// Held by the request that is next to start, also while the user is asked to spend more.
    next_in_line: tokio::sync::Mutex<()>,
    state: Arc<watch::Sender<State>>,
}

#[derive(Default)]
struct State {
    /// The most that each request under way is expected to cost, in US dollars.
    reserved: Vec<f64>,
    /// What the dearest request so far has cost.
    dearest: Option<f64>,
    /// What the session had cost when it was opened, or when its cap was last extended.
    cost_at_allowance: f64,
    /// The user has refused to extend the cap in this turn, which answers for every subagent too.
    is_stopped_at_cap: bool,
    /// The tool calls since the session was opened, with those of its subagents.
    calls: u32,
}

/// Stands for a request from its start until its cost has been recorded.
pub(crate) struct Reservation {
    state: Arc<watch::Sender<State>>,
    dollars: f64,
}

impl Budget {
    /// What is left before the cap, if there is one. `cost` is what the session has cost so far.
    pub fn allowance(&self, config: &Config, cost: f64) -> Option<f64> {
        config.max_cost.map(|Dollars(cap)| cap - (cost - self.state.borrow().cost_at_allowance))
    }

    /// Lets the session spend its whole cap again, from `cost` on.
    pub fn renew_allowance(&self, cost: f64) {
        self.state.send_modify(|state| state.cost_at_allowance = cost);
    }

    pub fn is_stopped_at_cap(&self) -> bool {
        self.state.borrow().is_stopped_at_cap
    }

    pub fn set_stopped_at_cap(&self, is_stopped: bool) {
        self.state.send_modify(|state| state.is_stopped_at_cap = is_stopped);
    }

    pub fn count_call(&self) {
        self.state.send_modify(|state| state.calls += 1);
    }

    pub fn is_over_call_limit(&self, config: &Config) -> bool {
        config.run.max_tool_calls.is_some_and(|most| self.state.borrow().calls > most.get())
    }

    /// Waits until something would be `left` after the requests under way, or until there are none. No other
    /// request starts until the guard is dropped.
    pub async fn wait_for_room(&self, left: impl Fn() -> Option<f64>) -> MutexGuard<'_, ()> {
        let next_in_line = self.next_in_line.lock().await;
        let mut changes = self.state.subscribe();
        loop {
            let reserved = changes.borrow_and_update().reserved.clone();
            if reserved.is_empty() || left().is_none_or(|left| left - ROUNDING > reserved.iter().sum()) {
                return next_in_line;
            }
            let _ = changes.changed().await;
        }
    }

    /// `by_price` is the most that the request can cost at the model's price, if that is known. While nothing is
    /// known of what a request costs, it takes all that is left.
    pub fn reserve(&self, by_price: Option<f64>) -> Reservation {
        let known = by_price.into_iter().chain(self.state.borrow().dearest);
        let dollars = known.reduce(f64::max).unwrap_or(f64::INFINITY);
        self.state.send_modify(|state| state.reserved.push(dollars));
        Reservation { state: self.state.clone(), dollars }
    }
}

impl Reservation {
    /// A request of unknown cost counts as free. The cap cannot hold such requests back, so none waits for another.
    pub fn note_cost(&self, dollars: Option<f64>) {
        let dollars = dollars.unwrap_or_default();
        self.state.send_modify(|state| state.dearest = Some(state.dearest.unwrap_or_default().max(dollars)));
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.state.send_modify(|state| {
            if let Some(own) = state.reserved.iter().position(|dollars| *dollars == self.dollars) {
                state.reserved.swap_remove(own);
            }
        });
    }
}
