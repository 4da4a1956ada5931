//! A call's result as the user sees it, the same live and replayed.

use std::sync::Arc;

use pillion_protocol::{CallKind, CallStatus, Card, ErrorKind, Outcome, TaskState};
use pillion_store::record::CallResult;
use pillion_text::one_line;
use pillion_workspace::Diff;

use super::builtin::{edit, patch};
use crate::shared::task_report::Report;

pub(crate) fn outcome(card: &Card, result: &CallResult, diffs: Arc<[Diff]>) -> Outcome {
    let report = (card.kind == CallKind::Execute).then(|| Report::from_result(&result.content)).flatten();
    let is_cut = report.as_ref().is_some_and(|report| report.omitted_bytes > 0);
    let sandbox_hint = report
        .as_ref()
        .filter(|_| result.status == CallStatus::Failed)
        .and_then(|report| report.hint.clone());
    let fault = report.as_ref().map(|report| {
        if report.state == TaskState::TimedOut { ErrorKind::TimedOut } else { ErrorKind::ExitCode }
    });
    let (text, gist) = match (report, result.status) {
        (Some(report), _) => report.for_people(),
        (None, CallStatus::Done) if ["ask", "plan"].contains(&&*card.tool) => {
            let answer = result.content.split_once(": ").map_or("", |(_, answer)| answer);
            (result.content.clone(), one_line(answer, 160))
        }
        // A traceback's point is its last line.
        (None, CallStatus::Failed) if card.tool == "repl" => {
            (result.content.clone(), one_line(result.content.lines().last().unwrap_or_default(), 160))
        }
        (None, CallStatus::Done) => (result.content.clone(), String::new()),
        (None, CallStatus::Proposed) => (result.content.clone(), "proposed".to_owned()),
        (None, _) => {
            (result.content.clone(), one_line(result.content.split(". ").next().unwrap_or_default(), 160))
        }
    };
    Outcome { status: result.status, text, gist, diffs, is_cut, sandbox_hint, fault }
}

/// The diffs that a stored call's own arguments show.
pub(crate) fn stored_diffs(card: &Card) -> Vec<Diff> {
    let argument = |name: &str| card.input[name].as_str().map(str::to_owned);
    match (card.tool.as_str(), card.paths.first()) {
        ("apply_patch", _) => patch::stored_diffs(&argument("input").unwrap_or_default(), &card.paths),
        ("edit", _) => edit::stored_diffs(&card.input, &card.paths),
        ("write", Some(path)) => {
            vec![Diff { path: path.clone(), from: None, old: None, new: argument("content") }]
        }
        _ => Vec::new(),
    }
}
