//! All that a script may want to know of a run, at its end. docs/schemas/exec.schema.json describes it.

use std::collections::BTreeSet;
use std::time::Duration;

use pillion_doors::render::{changed_files, usage};
use pillion_engine::Session;
use pillion_protocol::{CallKind, CallStatus, Diff, Ending, Event, Standing, TurnStatus, wire};
use serde::Serialize;
use sha2::{Digest, Sha256};

/// The version of the receipt's and the stream's format.
pub const VERSION: u32 = 1;

#[derive(Serialize)]
pub struct Receipt {
    version: u32,
    #[serde(flatten)]
    pub run: Run,
}

/// The receipt without its version, which every line of the stream has already.
#[derive(Serialize)]
pub struct Run {
    session_id: Option<String>,
    status: TurnStatus,
    error: Option<String>,
    answer: String,
    provider: Option<String>,
    model: Option<String>,
    mode: Option<&'static str>,
    sandbox: Option<Sandbox>,
    steps: u32,
    tool_calls: u32,
    retries: u32,
    duration_ms: u64,
    #[serde(flatten)]
    turn: wire::Totals,
    context: Option<Context>,
    session: Option<wire::Totals>,
    files_changed: BTreeSet<String>,
    changes: Vec<wire::ChangedFile>,
    denials: Vec<Denial>,
    prompt_sha256: Option<String>,
    system_prompt_sha256: Option<String>,
    tools_sha256: Option<String>,
    resume_command: Option<String>,
}

#[derive(Serialize)]
struct Sandbox {
    level: &'static str,
    /// `None` if no command has run.
    protection: Option<&'static str>,
}

#[derive(Serialize)]
struct Context {
    used_tokens: u64,
    /// `None` if the model's window is unknown or only assumed.
    window_tokens: Option<u64>,
}

#[derive(Clone, Serialize)]
struct Denial {
    tool: String,
    input: serde_json::Value,
    status: CallStatus,
    message: String,
}

/// What the receipt takes from the turn's events.
#[derive(Clone, Default)]
pub struct Tally {
    prompt: Option<String>,
    edited_files: BTreeSet<String>,
    denials: Vec<Denial>,
    calls: u32,
    retries: u32,
}

impl Tally {
    pub fn count(&mut self, session: &Session, event: &Event) {
        match event {
            Event::Prompt { text, .. } => self.prompt = Some(text.clone()),
            Event::Retrying { .. } => self.retries += 1,
            // The questions about trust and spending are shown as calls, but the model has not made them.
            Event::CallEnded(card, outcome) if !["trust", "spending"].contains(&&*card.tool) => {
                self.calls += 1;
                if card.kind == CallKind::Edit {
                    let paths = outcome.diffs.iter().flat_map(Diff::paths);
                    self.edited_files.extend(paths.map(|path| session.workspace().name(path)));
                }
                if matches!(outcome.status, CallStatus::Denied | CallStatus::Forbidden) {
                    self.denials.push(Denial {
                        tool: card.tool.clone(),
                        input: card.input.clone(),
                        status: outcome.status,
                        message: outcome.text.clone(),
                    });
                }
            }
            _ => {}
        }
    }
}

impl Receipt {
    /// There is no session if the run ended before its prompt was accepted.
    pub fn new(session: Option<&Session>, ending: &Ending, tally: Tally, duration: Duration) -> Self {
        let meter = session.map(Session::meter);
        let model = session.and_then(Session::last_model);
        let sent = session.and_then(Session::system_and_tools);
        let run = Run {
            session_id: session.map(|session| session.id().to_owned()),
            status: ending.status,
            error: ending.message.clone(),
            answer: ending.answer.clone(),
            provider: model
                .as_deref()
                .and_then(|id| id.split_once('/'))
                .map(|(provider, _)| provider.to_owned()),
            model,
            mode: session.map(|session| session.mode().name()),
            sandbox: session.map(|session| Sandbox {
                level: session.config().sandbox.level.name(),
                protection: session.last_protection().map(|protection| protection.name()),
            }),
            steps: ending.totals.requests,
            tool_calls: tally.calls,
            retries: tally.retries,
            duration_ms: duration.as_millis() as u64,
            turn: usage::to_wire(&ending.totals),
            context: meter.map(|meter| Context {
                used_tokens: meter.used,
                window_tokens: Some(meter.window).filter(|window| *window > 0 && !meter.window_is_assumed),
            }),
            session: meter.map(|meter| usage::to_wire(&meter.session)),
            files_changed: tally.edited_files.into_iter().chain(agents_files(ending)).collect(),
            changes: ending.changes.iter().map(changed_files::to_wire).collect(),
            denials: tally.denials,
            prompt_sha256: tally.prompt.as_deref().map(sha256),
            system_prompt_sha256: sent.as_ref().map(|(system, _)| sha256(system)),
            tools_sha256: sent.as_ref().map(|(_, tools)| sha256(tools)),
            resume_command: resume_command(session),
        };
        Self { version: VERSION, run }
    }
}

/// `None` if nothing was stored.
pub fn resume_command(session: Option<&Session>) -> Option<String> {
    let stored = session.filter(|session| !session.title().is_empty());
    stored.map(|session| format!("pillion exec --resume {} \"Go on\"", session.id()))
}

fn sha256(text: &str) -> String {
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The files that the turn is known to have changed, by commands too.
fn agents_files(ending: &Ending) -> impl Iterator<Item = String> {
    let known = ending.changes.iter().filter(|file| file.standing != Standing::Unsure);
    known.flat_map(|file| file.from.iter().chain([&file.name])).cloned()
}
