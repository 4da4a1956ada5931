//! All that a script may want to know of a run, at its end.

use std::time::Instant;

use pillion_doors::render::changed_files;
use pillion_doors::render::usage;
use pillion_engine::{Ending, Session};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::progress::Progress;
use super::stream::VERSION;

/// `None` if nothing was stored.
pub fn resume_command(session: Option<&Session>) -> Option<String> {
    let stored = session.filter(|session| !session.title().is_empty());
    stored.map(|session| format!("pillion exec --resume {} \"Go on\"", session.id()))
}

pub fn receipt(session: Option<&Session>, ending: &Ending, progress: &Progress, began: Instant) -> Value {
    let (totals, seen, meter) = (ending.totals, progress.seen.lock(), session.map(Session::meter));
    let (model, sent) = (session.and_then(Session::last_model), session.and_then(Session::system_and_tools));
    let hash =
        |text: &String| Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    json!({
        "version": VERSION,
        "session_id": session.map(Session::id),
        "status": ending.status,
        "error": ending.message,
        "answer": ending.answer,
        "provider": model.as_deref().and_then(|id| Some(id.split_once('/')?.0)),
        "model": model,
        "mode": session.map(|session| session.mode().name()),
        "sandbox": session.map(|session| json!({
            "level": session.settings().sandbox.level.name(),
            "protection": session.last_protection().map(|protection| protection.name()),
        })),
        "steps": totals.requests,
        "tool_calls": seen.calls,
        "retries": seen.retries,
        "duration_ms": began.elapsed().as_millis() as u64,
        "usage": usage::tokens_json(&totals),
        "cost_usd": totals.cost_usd(),
        "cost_is_estimated": totals.is_estimated,
        "context": meter.map(|meter| json!({
            "used_tokens": meter.used,
            "window_tokens": Some(meter.window).filter(|window| *window > 0 && !meter.window_is_assumed),
        })),
        "session": meter.map(|meter| usage::totals_json(&meter.session)),
        "files_changed": seen.changed,
        "changes": changed_files::files_json(&ending.changes),
        "denials": seen.denials,
        "prompt_sha256": seen.prompt.as_ref().map(hash),
        "system_prompt_sha256": sent.as_ref().map(|(system, _)| hash(system)),
        "tools_sha256": sent.as_ref().map(|(_, tools)| hash(tools)),
        "resume_command": resume_command(session),
    })
}
