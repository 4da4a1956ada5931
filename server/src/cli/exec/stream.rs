//! `--output jsonl`: a run's events, one a line. docs/schemas/exec.schema.json describes them.

use std::collections::HashMap;
use std::time::Instant;

use jiff::Timestamp;
use parking_lot::Mutex;
use pillion_doors::render::usage;
use pillion_engine::{Card, Diff, Event, Outcome, Session, Totals};
use serde_json::{Value, json};

use crate::terminal::out_json;

pub const VERSION: u32 = 1;

#[derive(Default)]
pub struct Stream {
    started: Mutex<HashMap<String, (Timestamp, Instant)>>,
    /// As of the last `usage` line.
    used: Mutex<Totals>,
}

pub fn line(kind: &str, fields: Value) {
    let mut line = json!({ "type": kind, "version": VERSION, "time": Timestamp::now().to_string() });
    fields.as_object().into_iter().flatten().for_each(|(name, value)| line[name] = value.clone());
    out_json(&line);
}

impl Stream {
    pub fn event(&self, session: &Session, event: &Event) {
        let (kind, fields) = match event {
            Event::Prompt { .. } => {
                let workspace = session.workspace().root().to_string_lossy();
                (
                    "start",
                    json!({ "session_id": session.id(), "workspace": workspace, "model": session.model(), "mode": session.mode().name() }),
                )
            }
            Event::Text(text) => ("content", json!({ "text": text })),
            Event::Reasoning(text) => ("reasoning", json!({ "text": text })),
            Event::CallStarted(card) => {
                self.started.lock().insert(card.id.clone(), (Timestamp::now(), Instant::now()));
                (
                    "tool_use",
                    json!({ "id": card.id, "tool": card.tool, "agent": card.agent, "title": card.title, "input": card.input }),
                )
            }
            Event::CallEnded(card, outcome) => {
                if let Some(hint) = &outcome.sandbox_hint {
                    line("sandbox_denial", json!({ "id": card.id, "hint": hint }));
                }
                ("tool_result", self.result(session, card, outcome))
            }
            Event::Retrying { cause, wait, next, tries } => (
                "retry",
                json!({ "cause": cause, "wait_ms": wait.as_millis() as u64, "attempt": next, "max_attempts": tries }),
            ),
            Event::Subagent { name, session_id, ended } => (
                "subagent",
                json!({ "agent": name, "session_id": session_id, "state": if ended.is_some() { "ended" } else { "started" }, "status": ended }),
            ),
            Event::Usage(meter) => {
                let step = meter.turn.since(&std::mem::replace(&mut self.used.lock(), meter.turn));
                if step.priced + step.unpriced == 0 {
                    return;
                }
                (
                    "usage",
                    json!({ "step": meter.turn.requests, "usage": usage::tokens_json(&step), "cost_usd": step.cost_usd(), "context_tokens": meter.used }),
                )
            }
            Event::Notice(text) | Event::Remark(text) | Event::Aside(text) => {
                ("notice", json!({ "text": text }))
            }
            _ => return,
        };
        line(kind, fields);
    }

    fn result(&self, session: &Session, card: &Card, outcome: &Outcome) -> Value {
        let (time, since) =
            self.started.lock().remove(&card.id).unwrap_or((Timestamp::now(), Instant::now()));
        let files = outcome.diffs.iter().flat_map(Diff::paths).map(|path| session.workspace().name(path));
        json!({
            "id": card.id,
            "tool": card.tool,
            "agent": card.agent,
            "status": outcome.status,
            "error_kind": outcome.error_kind(),
            "output": outcome.text,
            "truncated": outcome.is_cut,
            "files_changed": Vec::from_iter(files),
            "started_at": time.to_string(),
            "duration_ms": since.elapsed().as_millis() as u64,
        })
    }
}
