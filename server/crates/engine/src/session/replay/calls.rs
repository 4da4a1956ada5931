//! The cards of one thread's stored calls.

use std::collections::VecDeque;

use pillion_protocol::{CallStatus, Card, Event};
use pillion_store::record::{Call, CallResult};
use pillion_workspace::Workspace;

use crate::tools;

/// The calls that have no result yet. Each starts when it did live: with the others that run beside it, once those
/// before them have ended.
#[derive(Default)]
pub(super) struct OpenCalls {
    running: Vec<Card>,
    waiting: VecDeque<Call>,
}

impl OpenCalls {
    /// Takes the calls of a reply.
    pub fn add(&mut self, calls: Vec<Call>, workspace: &Workspace) -> Vec<Event> {
        self.waiting.extend(calls);
        self.start_next(workspace)
    }

    pub fn end(&mut self, result: &CallResult, workspace: &Workspace) -> Vec<Event> {
        let Some(card) = self.running.extract_if(.., |card| card.id == result.call_id).next() else {
            return Vec::new();
        };
        let diffs = if result.status.went_well() { tools::stored_diffs(&card) } else { Vec::new() };
        let outcome = tools::outcome(&card, result, diffs.into());
        let plan = tools::plan_of(&card, outcome.status);
        [Event::CallEnded(card, outcome)].into_iter().chain(plan).chain(self.start_next(workspace)).collect()
    }

    /// Ends the calls that were running when their process died.
    pub fn interrupt(self) -> Vec<Event> {
        let interrupted = |card: Card| {
            let why = "Interrupted: Pillion stopped before the result was known.".to_owned();
            let result = CallResult::new(card.id.clone(), CallStatus::Interrupted, why);
            let outcome = tools::outcome(&card, &result, Default::default());
            Event::CallEnded(card, outcome)
        };
        self.running.into_iter().map(interrupted).collect()
    }

    fn start_next(&mut self, workspace: &Workspace) -> Vec<Event> {
        if !self.running.is_empty() {
            return Vec::new();
        }
        let together =
            self.waiting.make_contiguous().chunk_by(tools::run_together).next().map_or(0, <[_]>::len);
        self.running =
            self.waiting.drain(..together).map(|call| tools::parse(&call, workspace).card).collect();
        self.running.iter().cloned().map(Event::CallStarted).collect()
    }
}

/// The start and the end of a call that no reply has made, and of which only the result is stored.
pub(super) fn whole_call(card: Card, result: &CallResult) -> [Event; 2] {
    let outcome = tools::outcome(&card, result, Default::default());
    [Event::CallStarted(card.clone()), Event::CallEnded(card, outcome)]
}
