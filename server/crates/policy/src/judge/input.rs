//! Judges input for a running command. A shell would run that input like any other command.

use pillion_protocol::Mode;
use pillion_store::record::Decider;

use crate::policy::Policy;
use crate::rule::Rule;
use crate::verdict::{Ask, BY_MODE, Verdict, ask, forbidden_in_plan};

/// `is_only_a_trial` says that the task can change nothing real.
pub(crate) fn judge(policy: &Policy<'_>, reaches_further: bool, is_only_a_trial: bool) -> Verdict {
    let every_trial = Rule::every_trial();
    match policy.mode {
        Mode::Plan => forbidden_in_plan(),
        _ if reaches_further => ask("that task reaches beyond the sandbox"),
        _ if policy.lacks_sandbox => ask("no sandbox is available"),
        Mode::FullAuto => BY_MODE,
        _ if is_only_a_trial && policy.permissions.allow.contains(&every_trial) => {
            Verdict::Run(Decider::Rule, Some(every_trial.to_string()))
        }
        Mode::Suggest | Mode::AutoEdit => Verdict::Ask(Ask { is_open_to_reviewer: true, ..Ask::default() }),
    }
}
