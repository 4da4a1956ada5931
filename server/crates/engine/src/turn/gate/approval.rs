//! Gets the yes that a verdict calls for, from the reviewer or the user, and records who gave it.

use std::sync::Arc;

use pillion_policy::{Access, Ask, Rule, Verdict};
use pillion_protocol::{Answer, CallStatus, Question, ShellKind};
use pillion_store::record::{Decider, Ruling};
use pillion_text::exactly;
use pillion_workspace::Diff;

use super::call::{Gate, Stopped};
use super::reviewer::{self, Advice};
use crate::commands::spec::protection;
use crate::thread::Thread;

const NO_REWIND: &str =
    "A rewind takes back what it changes in files that are not ignored, and nothing else.";
const ON_TRIAL: &str =
    "Sandbox: full. It runs on the proposals, with no network, and what it changes is only proposed.";

pub(super) async fn approve(
    gate: Gate<'_>,
    verdict: &Verdict,
    access: &Access,
    diffs: Arc<[Diff]>,
) -> Result<(), Stopped> {
    let ask @ Ask { always, exact, .. } = match verdict {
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
    match ask_reviewer(gate, ask, &facts).await? {
        Reviewed::Allowed => return Ok(()),
        Reviewed::PassedOn(reason) => facts.push(format!("The reviewer leaves it to you: {reason}")),
        Reviewed::NotAsked => {}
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

enum Reviewed {
    Allowed,
    /// The reviewer leaves the question to the user, for this reason.
    PassedOn(String),
    NotAsked,
}

/// Whether the reviewer allows the call. Its denial stops the call.
pub(super) async fn is_allowed_by_reviewer(
    gate: Gate<'_>,
    ask: &Ask,
    access: &Access,
) -> Result<bool, Stopped> {
    Ok(matches!(ask_reviewer(gate, ask, &facts(gate, access).await).await?, Reviewed::Allowed))
}

async fn ask_reviewer(gate: Gate<'_>, ask: &Ask, facts: &[String]) -> Result<Reviewed, Stopped> {
    if !ask.is_open_to_reviewer {
        return Ok(Reviewed::NotAsked);
    }
    let known: Vec<_> =
        facts.iter().chain([&ask.reason()]).filter(|fact| !fact.is_empty()).cloned().collect();
    let Some((opinion, bill)) = reviewer::review(gate, &known).await else { return Ok(Reviewed::NotAsked) };
    let reason = opinion.reason;
    let ruling = match opinion.decision {
        Advice::Allow => Ruling::Allowed,
        Advice::Deny => Ruling::Denied,
        Advice::Ask => Ruling::PassedOn,
    };
    gate.record(ruling, Decider::Reviewer, Some(reason.clone()), bill.usage).await?;
    match ruling {
        Ruling::Allowed => {
            gate.thread().events.notice(format!("The reviewer allowed: {}. {reason}", gate.card.title));
            Ok(Reviewed::Allowed)
        }
        Ruling::Denied => {
            Err(Stopped(CallStatus::Denied, format!("Denied by the user's reviewer: {reason}")))
        }
        _ => Ok(Reviewed::PassedOn(reason)),
    }
}

/// What the user should know besides the call itself.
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
    facts.extend(
        (execution.shell != ShellKind::Bash && gate.card.tool == "shell")
            .then(|| format!("Shell: {}", execution.shell.name())),
    );
    facts.push(match execution {
        _ if execution.unsandboxed => "Sandbox: none. This command runs with all of your rights.".to_owned(),
        _ if execution.network => format!(
            "Sandbox: {}, but this command has your network, and may write to the package managers' caches.",
            protection.label()
        ),
        _ if execution.is_trial => ON_TRIAL.to_owned(),
        _ => protection.describe(&gate.turn.config),
    });
    let keys = gate.card.input["env_keys"].as_array().into_iter().flatten().filter_map(|key| key.as_str());
    facts.extend(keys.map(|key| format!("It gets the variable {}.", exactly(key, 100))));
    facts.extend((!execution.is_trial).then(|| NO_REWIND.to_owned()));
    facts
}

/// Saves the rules of an `Always` for the project. If they cannot be saved, the answer counts once.
pub(super) async fn save_rules(thread: &Thread, rules: &[Rule]) {
    if let Err(error) = thread.shared.allow(rules).await {
        thread.events.notice(format!("Allowed once only, since the rule was not saved. {error}"));
    }
}
