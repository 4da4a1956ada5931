//! Counts the requests that are under way against the spending cap, since subagents send theirs at the same time.

use std::sync::Arc;

use tokio::sync::watch;

#[derive(Default)]
pub(super) struct Purse {
    /// Held by the request that is next to start, also while the user is asked to spend more.
    pub next_in_line: tokio::sync::Mutex<()>,
    state: Arc<watch::Sender<State>>,
}

#[derive(Default)]
struct State {
    /// The most that each request under way is expected to cost, in US dollars.
    reserved: Vec<f64>,
    /// What the dearest request so far has cost.
    dearest: Option<f64>,
}

/// Stands for a request from its start until its cost has been recorded.
pub(crate) struct Reservation {
    state: Arc<watch::Sender<State>>,
    dollars: f64,
}

impl Purse {
    /// Waits until something would be `left` after the requests under way, or until there are none.
    pub async fn wait_for_room(&self, left: impl Fn() -> Option<f64>) {
        let mut changes = self.state.subscribe();
        loop {
            let reserved = changes.borrow_and_update().reserved.clone();
            if reserved.is_empty() || left().is_none_or(|left| left > reserved.iter().sum()) {
                return;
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
