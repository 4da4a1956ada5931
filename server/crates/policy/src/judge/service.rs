//! Judges a call that is neither about a file nor a command.

use pillion_protocol::Mode;
use pillion_store::record::Decider;

use crate::policy::Policy;
use crate::rule::Rule;
use crate::service::{Effect, Service};
use crate::verdict::{Ask, BY_MODE, Verdict, ask, forbidden_by, forbidden_in_plan};

pub(crate) fn judge(policy: &Policy<'_>, service: &Service) -> Verdict {
    let covers = |rule: &&Rule| rule.covers_service(service);
    let allows = |rule: &&Rule| covers(rule) && (service.insists.is_none() || rule.is_literal());
    let runs = match service.effect {
        _ if service.is_unnamed_host => policy.mode == Mode::FullAuto,
        Effect::Network | Effect::Write => policy.mode >= Mode::AutoEdit,
        Effect::Execute | Effect::Query => policy.mode == Mode::FullAuto,
    };
    if let Some(rule) = policy.permissions.deny.iter().find(covers) {
        forbidden_by(rule)
    } else if policy.mode == Mode::Plan && matches!(service.effect, Effect::Write | Effect::Execute) {
        forbidden_in_plan()
    } else if policy.permissions.ask.iter().any(|rule| covers(&rule)) {
        ask("an ask rule covers it")
    } else if let Some(rule) = policy.permissions.allow.iter().find(allows) {
        Verdict::Run(Decider::Rule, Some(rule.to_string()))
    } else if runs && service.insists.is_none() {
        BY_MODE
    } else {
        let unnamed = service.is_unnamed_host.then_some("a host that you did not name");
        Verdict::Ask(Ask {
            why: service.insists.or(unnamed).into_iter().collect(),
            always: Rule::for_service(service).into_iter().collect(),
            is_open_to_reviewer: service.insists.is_none(),
            ..Ask::default()
        })
    }
}
