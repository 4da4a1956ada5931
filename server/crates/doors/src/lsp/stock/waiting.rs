//! The line that tells of an approval where no buttons can be shown.

use pillion_protocol::{Approval, Question};

use crate::render::wording::approval_line;

/// Says what waits, with a question's options. Those of a plan are always the same, and would fill the line.
pub fn waiting_line(approval: &Approval) -> String {
    match &approval.question {
        Question::Choice { options, .. } if approval.card.tool != "plan" => {
            format!("{} [{}]", approval_line(approval), options.join(" | "))
        }
        _ => approval_line(approval),
    }
}
