//! `--output jsonl`: a run's events, one a line. docs/schemas/exec.schema.json describes them.

use std::collections::HashMap;
use std::time::Instant;

use jiff::Timestamp;
use pillion_doors::render::usage;
use pillion_engine::Session;
use pillion_protocol::{CallStatus, Card, Diff, Event, Meter, Outcome, Totals, TurnStatus, wire};
use serde::Serialize;

use super::receipt::{Receipt, Run, VERSION};
use crate::terminal::out_json;

#[derive(Serialize)]
struct Line<'a> {
    #[serde(rename = "type")]
    kind: &'static str,
    version: u32,
    time: String,
    #[serde(flatten)]
    fields: Fields<'a>,
}

/// What a line has beside the fields that all of them start with.
#[derive(Serialize)]
#[serde(untagged)]
enum Fields<'a> {
    Start {
        session_id: &'a str,
        workspace: String,
        model: Option<String>,
        mode: &'static str,
    },
    Content {
        text: &'a str,
    },
    Reasoning {
        text: &'a str,
    },
    ToolUse {
        id: &'a str,
        tool: &'a str,
        agent: Option<&'a str>,
        title: &'a str,
        input: &'a serde_json::Value,
    },
    SandboxDenial {
        id: &'a str,
        hint: &'a str,
    },
    ToolResult {
        id: &'a str,
        tool: &'a str,
        agent: Option<&'a str>,
        status: CallStatus,
        error_kind: Option<&'static str>,
        output: &'a str,
        truncated: bool,
        files_changed: Vec<String>,
        started_at: String,
        duration_ms: u64,
    },
    Retry {
        cause: &'a str,
        wait_ms: u64,
        attempt: u32,
        max_attempts: u32,
    },
    Subagent {
        agent: &'a str,
        session_id: &'a str,
        state: &'static str,
        status: Option<TurnStatus>,
    },
    Usage {
        step: u32,
        usage: wire::Tokens,
        cost_usd: Option<f64>,
        context_tokens: u64,
    },
    Notice {
        text: &'a str,
    },
    Receipt(&'a Run),
}

impl Fields<'_> {
    fn print(self) {
        let kind = match self {
            Self::Start { .. } => "start",
            Self::Content { .. } => "content",
            Self::Reasoning { .. } => "reasoning",
            Self::ToolUse { .. } => "tool_use",
            Self::SandboxDenial { .. } => "sandbox_denial",
            Self::ToolResult { .. } => "tool_result",
            Self::Retry { .. } => "retry",
            Self::Subagent { .. } => "subagent",
            Self::Usage { .. } => "usage",
            Self::Notice { .. } => "notice",
            Self::Receipt(_) => "receipt",
        };
        out_json(&Line { kind, version: VERSION, time: Timestamp::now().to_string(), fields: self });
    }
}

pub fn print_receipt(receipt: &Receipt) {
    Fields::Receipt(&receipt.run).print();
}

#[derive(Default)]
pub struct Stream {
    /// When each running call began, by its id.
    started: HashMap<String, (Timestamp, Instant)>,
    /// The turn's totals as of the last `usage` line.
    used: Totals,
}

impl Stream {
    pub fn print(&mut self, session: &Session, event: &Event) {
        let fields = match event {
            Event::Prompt { .. } => Fields::Start {
                session_id: session.id(),
                workspace: session.workspace().root().to_string_lossy().into_owned(),
                model: session.model(),
                mode: session.mode().name(),
            },
            Event::Text(text) => Fields::Content { text },
            Event::Reasoning(text) => Fields::Reasoning { text },
            Event::CallStarted(card) => {
                self.started.insert(card.id.clone(), (Timestamp::now(), Instant::now()));
                let Card { id, tool, title, input, .. } = card;
                Fields::ToolUse { id, tool, agent: card.agent.as_deref(), title, input }
            }
            Event::CallEnded(card, outcome) => return self.print_result(session, card, outcome),
            Event::Retrying { cause, wait, next, tries } => Fields::Retry {
                cause,
                wait_ms: wait.as_millis() as u64,
                attempt: *next,
                max_attempts: *tries,
            },
            Event::Subagent { name, session_id, ended } => {
                let state = if ended.is_some() { "ended" } else { "started" };
                Fields::Subagent { agent: name, session_id, state, status: *ended }
            }
            Event::Usage(meter) => return self.print_usage(meter),
            Event::Notice(text) | Event::Remark(text) | Event::Aside(text) => Fields::Notice { text },
            _ => return,
        };
        fields.print();
    }

    fn print_result(&mut self, session: &Session, card: &Card, outcome: &Outcome) {
        if let Some(hint) = &outcome.sandbox_hint {
            Fields::SandboxDenial { id: &card.id, hint }.print();
        }
        let (time, since) = self.started.remove(&card.id).unwrap_or((Timestamp::now(), Instant::now()));
        let files = outcome.diffs.iter().flat_map(Diff::paths).map(|path| session.workspace().name(path));
        let result = Fields::ToolResult {
            id: &card.id,
            tool: &card.tool,
            agent: card.agent.as_deref(),
            status: outcome.status,
            error_kind: outcome.error_kind(),
            output: &outcome.text,
            truncated: outcome.is_cut,
            files_changed: files.collect(),
            started_at: time.to_string(),
            duration_ms: since.elapsed().as_millis() as u64,
        };
        result.print();
    }

    /// Prints what was used since the last such line, if anything was.
    fn print_usage(&mut self, meter: &Meter) {
        let used = meter.turn.since(&std::mem::replace(&mut self.used, meter.turn));
        if used.priced + used.unpriced > 0 {
            let usage = usage::to_wire(&used).usage;
            Fields::Usage {
                step: meter.turn.requests,
                usage,
                cost_usd: used.cost_usd(),
                context_tokens: meter.used,
            }
            .print();
        }
    }
}
