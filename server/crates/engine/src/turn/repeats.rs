//! Notices a model that is stuck on one failing call.

use std::collections::HashMap;

use pillion_protocol::{CallKind, CallStatus, Card};

/// How often each call has failed since anything last changed.
#[derive(Default)]
pub(super) struct Repeats {
    failures: HashMap<String, Failures>,
    /// The number of the reply whose calls are running.
    reply: u32,
}

#[derive(Default)]
struct Failures {
    count: u32,
    /// The number of the reply after which the model was warned.
    warned_after: Option<u32>,
}

/// What is to be done about a call that has failed before.
pub(super) enum Repeat {
    Warn,
    Stop,
}

impl Repeats {
    pub fn begin_reply(&mut self) {
        self.reply += 1;
    }

    /// Takes note of how a call went. Its second failure earns a warning, and one after that warning ends the turn.
    pub fn count(&mut self, card: &Card, status: CallStatus) -> Option<Repeat> {
        if status.went_well() {
            // After an edit or a command the same call may well fare better. After a read it will not.
            if matches!(card.kind, CallKind::Edit | CallKind::Execute) {
                self.failures.clear();
            }
            return None;
        } else if status == CallStatus::Cancelled {
            return None;
        }
        let mut input = card.input.clone();
        input.sort_all_objects();
        let failures = self.failures.entry(format!("{} {input}", card.tool)).or_default();
        failures.count += 1;
        match failures.warned_after {
            Some(reply) => (reply < self.reply).then_some(Repeat::Stop),
            None if failures.count > 1 => {
                failures.warned_after = Some(self.reply);
                Some(Repeat::Warn)
            }
            None => None,
        }
    }
}
