//! Notices a model that is stuck on one failing call.

use std::collections::HashMap;

use pillion_protocol::{CallKind, CallStatus, Card};

const MOST_FAILURES: u32 = 3;

/// How often each call has failed since anything last changed.
#[derive(Default)]
pub(super) struct Repeats(HashMap<String, u32>);

impl Repeats {
    /// Takes note of how a call went, and returns whether it has now failed too often.
    pub fn is_one_too_many(&mut self, card: &Card, status: CallStatus) -> bool {
        if status.went_well() {
            // After an edit or a command the same call may well fare better. After a read it will not.
            if matches!(card.kind, CallKind::Edit | CallKind::Execute) {
                self.0.clear();
            }
            return false;
        }
        let mut input = card.input.clone();
        input.sort_all_objects();
        let failures = self.0.entry(format!("{} {input}", card.tool)).or_default();
        *failures += u32::from(status != CallStatus::Cancelled);
        *failures >= MOST_FAILURES
    }
}
