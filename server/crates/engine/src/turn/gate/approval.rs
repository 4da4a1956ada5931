//! Gets the yes that a verdict calls for, from the reviewer or the user, and records who gave it.

use std::sync::Arc;

use pillion_policy::{Access, Ask, Rule, Verdict};
use pillion_protocol::{Answer, CallStatus, Question};
use pillion_store::record::{Decider, Ruling};
use pillion_text::exactly;
use pillion_workspace::Diff;

use super::call::{Gate, Stopped};
use super::reviewer::{self, Advice};
use crate::commands::spec::protection;
use crate::thread::Thread;

const NO_REWIND: &str =
    "A rewind takes back what it changes in files that are not ignored, and nothing else.";

pub(super) async fn approve(
    gate: Gate<'_>,
    verdict: &Verdict,
    access: &Access,
    diffs: Arc<[Diff]>,
) -> Result<(), Stopped> {
    let ask @ Ask { always, exact, is_open_to_reviewer, .. } = match verdict {
        Verdict::Ask(ask) => ask,
        // Looking is what the agent does all day, and needs nobody's leave.
        Verdict::Run(Decider::Mode, _) if matches!(access, Access::Read(_) | Access::Session) => {
            return Ok(());
        }
        Verdict::Run(by, rule) => return gate.record(Ruling::Allowed, *by, rule.clone(), None).await,
        _ => return Ok(()),
    };
    let why = ask.reason();
    let mut facts = facts(gate, access).await;
    let known: Vec<_> = facts.iter().chain([&why]).filter(|fact| !fact.is_empty()).cloned().collect();
    if *is_open_to_reviewer && let Some((opinion, bill)) = reviewer::review(gate, &known).await {
        let reason = opinion.reason;
        let title = &gate.card.title;
        let ruling = match opinion.decision {
            Advice::Allow => Ruling::Allowed,
            Advice::Deny => Ruling::Denied,
            Advice::Ask => Ruling::PassedOn,
        };
        gate.record(ruling, Decider::Reviewer, Some(reason.clone()), bill.usage).await?;
        match ruling {
            Ruling::Allowed => {
                gate.thread().events.notice(format!("The reviewer allowed: {title}. {reason}"));
                return Ok(());
            }
            Ruling::Denied => {
                return Err(Stopped(CallStatus::Denied, format!("Denied by the user's reviewer: {reason}")));
            }
            _ => facts.push(format!("The reviewer leaves it to you: {reason}")),
        }
    }
    let why = Some(why).filter(|why| !why.is_empty());
    let texts = |rules: &[Rule]| Vec::from_iter(rules.iter().map(Rule::to_string));
    let once_lasts = always.iter().any(Rule::is_consent);
    let question =
        Question::Permission { why, always: texts(always), exact: texts(exact), once_lasts, diffs, facts };
    let answer = gate.thread().events.ask(gate.card, question).await;
    let rules = match answer {
        Answer::Always => &always[..],
        Answer::AlwaysExactly => exact,
        _ => &[],
    };
    gate.require_yes(answer, (!rules.is_empty()).then(|| format!("always: {}", texts(rules).join(", "))))
        .await?;
    if !rules.is_empty() {
        save_rules(gate.thread(), rules).await;
    }
    Ok(())
}

/// What the user should know besides the call itgate.
async fn facts(gate: Gate<'_>, access: &Access) -> Vec<String> {
    let execution = match access {
        Access::Execute(execution) => execution,
        Access::Input { task_id, .. } => {
            let task = gate.thread().shared.tasks.get(task_id);
            let shown = |name, text: &str| format!("{name}: {}", exactly(text, 4096));
            let facts = task.iter().flat_map(|task| {
                [shown("The task", &task.command), shown("Started in", &task.folder.to_string_lossy())]
            });
            return facts.chain([NO_REWIND.to_owned()]).collect();
        }
        // A title has room for only so much, and the reviewer sees only the first URL.
        Access::Service(service) if service.hops > 0 || !gate.card.title.contains(&service.subject) => {
            return vec![exactly(&service.subject, 32 << 10)];
        }
        _ => return Vec::new(),
    };
    let protection = protection(&gate.thread().shared, &gate.turn.config).await;
    let mut facts = vec![format!("Folder: {}", exactly(&execution.folder.to_string_lossy(), 4096))];
    facts.push(match execution {
        _ if execution.unsandboxed => "Sandbox: none. This command runs with all of your rights.".to_owned(),
        _ if execution.network => format!(
            "Sandbox: {}, but this command has your network, and may write to the package managers' caches.",
            protection.label()
        ),
        _ => protection.describe(&gate.turn.config),
    });
    let keys = gate.card.input["env_keys"].as_array().into_iter().flatten().filter_map(|key| key.as_str());
    facts.extend(keys.map(|key| format!("It gets the variable {}.", exactly(key, 100))));
    facts.push(NO_REWIND.to_owned());
    facts
}

/// Saves the rules of an `Always` for the project. If they cannot be saved, the answer counts once.
pub(super) async fn save_rules(thread: &Thread, rules: &[Rule]) {
    if let Err(error) = thread.shared.allow(rules).await {
        thread.events.notice(format!("Allowed once only, since the rule was not saved. {error}"));
    }
}
