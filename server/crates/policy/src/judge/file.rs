//! Judges the reading or writing of one file.

use pillion_protocol::Mode;
use pillion_store::record::Decider;
use pillion_workspace::{Refusal, check_path};

use crate::access::Target;
use crate::policy::Policy;
use crate::rule::FileUse;
use crate::settings::Permissions;
use crate::verdict::{Ask, BY_MODE, Verdict, ask, forbidden_by, forbidden_in_plan, forbidden_secret};

pub(crate) fn judge(policy: &Policy<'_>, using: FileUse, target: &Target) -> Verdict {
    let path = &target.resolved;
    let names = [&target.resolved, &target.named];
    let Permissions { allow, ask: asked, deny, .. } = policy.permissions;
    let first = |rules| names.iter().find_map(|name| policy.paths.first_catching(rules, using, name));
    let writes = using == FileUse::Write;
    let is_in_data_folder = policy.paths.is_in_data_folder(path);
    let is_outside = policy.paths.root_of(path).is_none() || is_in_data_folder && !writes;
    let is_readable = || {
        path.starts_with(policy.spill_folder)
            || policy.places.skills.iter().any(|folder| path.starts_with(folder))
            || !is_in_data_folder && policy.paths.read_roots().any(|root| path.starts_with(root))
    };
    if let Some(refusal) = check_path(path).err().filter(Refusal::reaches_elsewhere) {
        Verdict::Forbidden(Decider::BuiltIn, refusal.to_string())
    } else if let Some(rule) = first(deny) {
        forbidden_by(rule)
    } else if names.iter().any(|name| policy.paths.holds_secrets(name)) {
        forbidden_secret()
    } else if writes && policy.mode == Mode::Plan {
        forbidden_in_plan()
    } else if let Some(why) = policy.trespass(path).filter(|_| writes) {
        Verdict::Forbidden(Decider::BuiltIn, why)
    } else if is_outside && (writes || !is_readable()) {
        let is_open_to_reviewer = !writes && first(asked).is_none() && !is_in_data_folder;
        Verdict::Ask(Ask { why: vec!["outside the workspace"], is_open_to_reviewer, ..Ask::default() })
    } else if writes && names.iter().any(|name| policy.controls_what_runs(name)) {
        ask("this file controls what may run")
    } else if first(asked).is_some() {
        ask("an ask rule covers it")
    } else if !writes || policy.mode != Mode::Suggest {
        BY_MODE
    } else {
        let rule = policy.paths.first_covering(allow, using, path);
        rule.map_or(Verdict::Propose, |rule| Verdict::Run(Decider::Rule, Some(rule.to_string())))
    }
}
