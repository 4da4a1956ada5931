//! Before a command starts, asks what holds for all of the project's commands.

use std::sync::Arc;

use pillion_policy::{Access, Consent, Execution, Found, Rule, Verdict};
use pillion_protocol::{Answer, CallStatus, Question};
use pillion_store::record::Decider;
use pillion_text::exact_line;
use serde_json::json;

use super::approval::save_rules;
use super::call::{Gate, Stopped};
use crate::commands::spec::protection;
use crate::shared::sandbox::Protection;
use crate::thread::Thread;
use crate::wording::listed_files;

const ON_SECRETS: [&str; 3] = [
    "A build or a test may need them, and can give a wrong result without them.",
    "Commands can then read them, but not change them. Their values are masked in what commands print.",
    "A command could still print a value in another form, or send it where it has the network.",
];
const ON_LANDLOCK: &str = "A command could read these, and a hostile one could change them. `pillion doctor` says how \
                           to get the full sandbox.";

/// Returns the files that the sandbox must guard, if they have just been looked for.
pub(super) async fn settle(
    gate: Gate<'_>,
    verdict: &Verdict,
    execution: &Execution,
) -> Result<Option<Found>, Stopped> {
    let shared = &gate.thread().shared;
    let config = &gate.turn.config;
    let protection = protection(shared, config).await;
    let runs_unasked = matches!(verdict, Verdict::Run(Decider::Mode | Decider::User, _));
    let guards_files = protection.guards_single_files();
    let may_ask = match protection {
        _ if guards_files => execution.may_load_secrets(),
        Protection::Landlock(Some(_)) => runs_unasked && !execution.unsandboxed,
        _ => false,
    };
    if !may_ask {
        return Ok(None);
    }
    let _asking = shared.guard.asking.lock().await;
    let found = shared.guard.survey(shared.paths(config)).await.map_err(Stopped::failed)?;
    let consent = {
        let policy = gate.thread().policy(config);
        match guards_files {
            true => policy.consent_to_secrets(&found, &shared.guard.declined()),
            false => policy.consent_to_landlock(&found),
        }
    };
    match consent {
        None => return Ok(Some(found)),
        Some(consent) if guards_files => ask_about_secrets(gate.thread(), consent).await,
        Some(consent) => ask_about_landlock(gate, consent).await?,
    }
    Ok(None)
}

/// The access with the files that the sandbox must guard. None if it has them already, or needs none.
pub(super) async fn surveyed(gate: Gate<'_>, access: &Access) -> Result<Option<Access>, Stopped> {
    let shared = &gate.thread().shared;
    let config = &gate.turn.config;
    let Access::Execute(execution) = access else { return Ok(None) };
    let has_sandbox = shared.sandbox.last_used().is_some_and(|protection| protection.kind().is_some());
    if !has_sandbox || execution.found.is_some() || execution.unsandboxed || execution.is_users {
        return Ok(None);
    }
    let found = shared.guard.survey(shared.paths(config)).await.map_err(Stopped::failed)?;
    Ok(Some(Access::Execute(Execution { found: Some(found), ..execution.clone() })))
}

/// Asks whether commands may read the secret files. Whatever the answer, the command then runs.
async fn ask_about_secrets(thread: &Arc<Thread>, consent: Consent) {
    let shared = &thread.shared;
    let names = listed_files(thread.workspace(), &consent.files);
    if !thread.main().has_user() {
        let flags = Rule::as_flags(&consent.rules);
        thread.events.warn_once(format!("Commands cannot open the secret {names}. {flags} would let them."));
        return shared.guard.decline(consent.rules);
    }
    let title = format!("Let commands read the secret {names}");
    match ask(&thread.main(), "secrets", title, &consent, &ON_SECRETS).await {
        Answer::Deny { .. } => decline_for_good(thread, consent.rules).await,
        Answer::Nobody { .. } => shared.guard.decline(consent.rules),
        _ => {}
    }
}

async fn ask_about_landlock(gate: Gate<'_>, consent: Consent) -> Result<(), Stopped> {
    let names = listed_files(gate.thread().workspace(), &consent.files);
    let answer = if gate.thread().main().has_user() {
        let title = format!("Run commands unasked, though this sandbox cannot guard {names}");
        ask(&gate.thread().main(), "sandbox", title, &consent, &[ON_LANDLOCK]).await
    } else {
        let flags = Rule::as_flags(&consent.rules);
        let why = format!("this sandbox cannot guard {names}; {flags} would allow it");
        Answer::Nobody { reason: format!("nobody is there to approve it ({why}).") }
    };
    gate.require_yes(answer, Some(consent.rules[0].to_string())).await.map(drop)
}

/// Asks, and puts a yes into effect for the session or for the project.
async fn ask(main: &Thread, topic: &str, title: String, consent: &Consent, facts: &[&str]) -> Answer {
    let rules = Vec::from_iter(consent.rules.iter().map(Rule::to_string));
    let input = json!({ "rules": rules });
    let mut shown = main.events.show_question(topic, exact_line(&title), Vec::new(), input);
    let question = Question::Permission {
        why: None,
        always: rules,
        once_lasts: true,
        exact: Vec::new(),
        diffs: Arc::default(),
        facts: facts.iter().map(ToString::to_string).collect(),
    };
    let answer = main.events.ask(&shown.card, question).await;
    match answer {
        Answer::Always => {
            save_rules(main, &consent.rules).await;
            shown.end(CallStatus::Done, "allowed in this project");
        }
        Answer::Once => shown.end(CallStatus::Done, "allowed in this session"),
        _ => shown.end(CallStatus::Denied, "not allowed"),
    }
    if matches!(answer, Answer::Once | Answer::Always) {
        main.shared.guard.grant(consent.rules.clone());
    }
    answer
}

/// Saves a no for the project.
async fn decline_for_good(thread: &Thread, rules: Vec<Rule>) {
    let notice = match thread.shared.project.decline(rules.clone()).await {
        Ok(()) => format!(
            "The secret files stay closed to this project's commands, so a build may differ from yours. {} opens them.",
            Vec::from_iter(rules.iter().map(|rule| format!("/allow {rule}"))).join(" with ")
        ),
        Err(error) => format!("You will be asked again in the next session. {error}"),
    };
    thread.events.notice(notice);
    thread.shared.guard.decline(rules);
}
