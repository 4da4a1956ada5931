//! What a plugin is told beyond ACP, so that its chat follows from the server's messages alone.

use agent_client_protocol_schema::v1::{self as acp, SessionUpdate};
use pillion_engine::{CallKind, Diff, Event, Session};
use serde_json::{Value, json};

use crate::api::options::config_options;
use crate::api::updates;
use crate::render::changed_files;
use crate::render::usage;
use crate::render::wording::ending_line;
use crate::rpc::Peer;

/// Sends what the event calls for, and adds to the update that tells of it.
pub fn adapt(peer: &Peer, session: &Session, event: &Event, update: Option<&mut SessionUpdate>) {
    let tell = |method, mut params: Value| {
        params["sessionId"] = session.id().into();
        peer.notify(method, params);
    };
    match (event, update) {
        (Event::Prompt { id, .. }, _) => {
            updates::prompt(event).for_each(|update| updates::send(peer, session, update));
            id.iter().for_each(|id| tell("_pillion/turn/started", json!({ "id": id })));
        }
        (Event::TurnEnded(ending), _) => {
            let (message, used) = (ending_line(ending), usage::turn_line(&ending.totals, None));
            let ended = json!({
                "turn": ending.turn,
                "status": ending.status,
                "message": message,
                "usage": used,
                "summary": changed_files::summary(&ending.changes),
                "changes": changed_files::files_json(&ending.changes),
            });
            tell("_pillion/turn/ended", ended);
        }
        (Event::QueueChanged, _) => {
            let queued = session.queued().into_iter();
            let messages =
                queued.map(|next| json!({ "id": next.id, "text": next.text, "steers": next.steers }));
            tell("_pillion/queue/changed", json!({ "messages": Vec::from_iter(messages) }));
        }
        (Event::Remark(text), _) => updates::send(peer, session, updates::remark(text)),
        // Zed has no better place for these than the reasoning.
        (Event::Aside(text), Some(update)) => *update = updates::remark(text),
        (Event::Compacting, Some(update)) => *update = updates::remark("Compacting the conversation."),
        (Event::CallStarted(card), Some(SessionUpdate::ToolCall(call))) => {
            call.meta =
                updates::meta(json!({ "tool": card.tool, "byUser": card.is_users, "agent": card.agent }));
        }
        (Event::CallEnded(card, outcome), Some(SessionUpdate::ToolCallUpdate(update))) => {
            let (shown, left_out) = match card.kind {
                CallKind::Edit => (outcome.diffs.iter().collect(), 0),
                _ => updates::shown_of(&outcome.diffs),
            };
            update.meta = updates::meta(json!({
                "status": outcome.status,
                "gist": outcome.gist,
                "patches": patches(session, shown),
                "patchesLeftOut": left_out,
            }));
        }
        _ => {}
    }
}

/// A plugin computes no diff.
fn patches<'a>(session: &Session, diffs: impl IntoIterator<Item = &'a Diff>) -> Value {
    let workspace = session.workspace();
    let patch = |diff: &Diff| json!({ "path": diff.path, "name": workspace.name(&diff.path), "diff": workspace.unified(diff, 2) });
    diffs.into_iter().map(patch).collect()
}

/// Tells of a session that the server has started for a code action or an inline edit.
pub fn announce(peer: &Peer, session: &Session, is_current: bool) {
    let (cwd, options) = (session.workspace().root().to_string_lossy(), config_options(session));
    let started =
        json!({ "sessionId": session.id(), "cwd": cwd, "current": is_current, "configOptions": options });
    peer.notify("_pillion/session/started", started);
    updates::send(peer, session, updates::commands(session, true));
}

/// What a permission request is about, beyond its call.
pub fn question_meta(session: &Session, approval: &pillion_engine::Approval) -> Option<acp::Meta> {
    use pillion_engine::Question;
    let (kind, diffs): (_, &[Diff]) = match &approval.question {
        Question::Permission { diffs, .. } => ("permission", diffs),
        Question::Trust(_) => ("trust", &[]),
        Question::Spending { .. } => ("spending", &[]),
        Question::Undecided { .. } => ("undecided", &[]),
        Question::Unsaved { .. } => ("unsaved", &[]),
        Question::Choice { .. } => ("choice", &[]),
    };
    let line = crate::render::wording::approval_line(approval);
    updates::meta(
        json!({ "kind": kind, "line": line, "agent": approval.card.agent, "patches": patches(session, diffs) }),
    )
}
