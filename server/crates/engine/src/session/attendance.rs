//! The clients that are attached to a session, and whether its work may go on without them.

use std::sync::Arc;

use parking_lot::Mutex;
use pillion_workspace::ClientId;

use crate::client::Client;

/// Says whether a client's user has the session before them.
pub(super) type IsShown = Box<dyn Fn() -> bool + Send + Sync>;

#[derive(Default)]
pub(super) struct Attendance(Mutex<State>);

#[derive(Default)]
struct State {
    attached: Vec<Attached>,
    detachment: Detachment,
    /// How often a client that showed the session has left. Each time, the grace period starts anew.
    departures: u64,
}

struct Attached {
    subscription: usize,
    client: Arc<Client>,
    is_shown: IsShown,
}

/// `/detach` holds for one stretch of turns: that which is under way, or else the next. It covers the tasks meanwhile.
#[derive(Clone, Copy, Default, PartialEq)]
enum Detachment {
    #[default]
    None,
    ForNextWork,
    ForThisWork,
}

impl Attendance {
    pub fn add(&self, subscription: usize, client: Arc<Client>, is_shown: IsShown) {
        let attached = &mut self.0.lock().attached;
        attached.retain(|other| other.subscription != subscription);
        attached.push(Attached { subscription, client, is_shown });
    }

    pub fn remove(&self, subscription: usize) {
        let mut state = self.0.lock();
        let left = state.attached.extract_if(.., |other| other.subscription == subscription).next();
        state.departures += u64::from(left.is_some_and(|left| (left.is_shown)()));
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().attached.is_empty()
    }

    pub fn has(&self, client: ClientId) -> bool {
        self.0.lock().attached.iter().any(|attached| attached.client.id == client)
    }

    /// The clients that show the session, the latest to attach last.
    pub fn showing(&self) -> Vec<Arc<Client>> {
        let state = self.0.lock();
        state
            .attached
            .iter()
            .filter(|attached| (attached.is_shown)())
            .map(|attached| attached.client.clone())
            .collect()
    }

    pub fn departures(&self) -> u64 {
        self.0.lock().departures
    }

    pub fn detach(&self, is_in_turn: bool) {
        self.0.lock().detachment = if is_in_turn { Detachment::ForThisWork } else { Detachment::ForNextWork };
    }

    /// A new stretch of work begins.
    pub fn work_begins(&self) {
        let detachment = &mut self.0.lock().detachment;
        *detachment =
            if *detachment == Detachment::ForNextWork { Detachment::ForThisWork } else { Detachment::None };
    }

    pub fn is_detached(&self) -> bool {
        self.0.lock().detachment != Detachment::None
    }
}
