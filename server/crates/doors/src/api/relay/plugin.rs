//! What a plugin is told beyond ACP, so that its chat follows from the server's messages alone.

use std::time::Duration;

use agent_client_protocol_schema::v1::SessionUpdate;
use pillion_engine::Session;
use pillion_protocol::wire::{self, QuestionKind, methods};
use pillion_protocol::{Approval, CallKind, Diff, Ending, Event, Question};
use tokio::sync::watch;

use crate::api::folders::ClientPaths;
use crate::api::options::config_options;
use crate::api::{send, to_wire, updates};
use crate::render::{changed_files, usage, wording};
use crate::rpc::Peer;

/// A plugin answers each such notice with a request for the list.
const ACTIVITY_PACE: Duration = Duration::from_millis(100);

/// Sends what the event calls for, and adapts the `pending` updates, which are about to tell of the event.
pub(super) fn adapt(
    peer: &Peer,
    session: &Session,
    paths: &ClientPaths,
    event: &Event,
    pending: &mut Vec<SessionUpdate>,
) {
    let session_id = || session.id().to_owned();
    match (event, pending.first_mut()) {
        (Event::Prompt { id, .. }, _) => {
            updates::prompt(event).for_each(|update| send::update(peer, session.id(), update));
            if let Some(id) = id.clone() {
                send::notification::<methods::TurnStarted>(
                    peer,
                    wire::TurnStartedParams { session_id: session_id(), id },
                );
            }
        }
        (Event::TurnEnded(ending), _) => {
            // The notification has the turn's changes, which the update would repeat.
            pending.clear();
            send::notification::<methods::TurnEnded>(peer, turn_ended(session_id(), ending));
        }
        (Event::QueueChanged, _) => {
            let queued = session.queued().into_iter();
            let messages = queued.map(|next| wire::QueuedPrompt {
                id: next.id,
                text: next.text,
                steers: next.steers,
                held: next.is_held,
            });
            let params = wire::QueueChangedParams { session_id: session_id(), messages: messages.collect() };
            send::notification::<methods::QueueChanged>(peer, params);
        }
        (Event::Findings(findings), _) => {
            // A plugin lists the findings itself, and needs no calls for them.
            pending.clear();
            let params = wire::FindingsParams { session_id: session_id(), count: findings.len() };
            send::notification::<methods::Findings>(peer, params);
        }
        (Event::Remark(text), _) => pending.push(updates::remark(text)),
        // An ACP client gets these two as reasoning, for want of a better place.
        (Event::Aside(text), Some(update)) => *update = updates::remark(text),
        (Event::Compacting, Some(update)) => *update = updates::remark("Compacting the conversation."),
        (Event::CallStarted(card), Some(SessionUpdate::ToolCall(call))) => {
            call.meta = to_wire::meta(wire::CallStartedMeta {
                tool: card.tool.clone(),
                by_user: card.is_users,
                agent: card.agent.clone(),
            });
        }
        (Event::CallEnded(card, outcome), Some(SessionUpdate::ToolCallUpdate(update))) => {
            let (shown, patches_left_out) = match card.kind {
                CallKind::Edit => (outcome.diffs.iter().collect(), 0),
                _ => updates::shown_of(&outcome.diffs),
            };
            update.meta = to_wire::meta(wire::CallEndedMeta {
                status: to_wire::call_status(outcome.status),
                gist: outcome.gist.clone(),
                patches: to_wire::patches(session, paths, shown),
                patches_left_out,
            });
        }
        _ => {}
    }
}

fn turn_ended(session_id: String, ending: &Ending) -> wire::TurnEndedParams {
    wire::TurnEndedParams {
        session_id,
        turn: ending.turn,
        status: to_wire::turn_status(ending.status),
        message: wording::ending_line(ending),
        usage: usage::turn_line(&ending.totals, None),
        summary: changed_files::summary(&ending.changes),
        changes: ending.changes.iter().map(changed_files::to_wire).collect(),
    }
}

/// Tells of a session that the server has started for a code action or an inline edit.
pub fn announce(peer: &Peer, session: &Session, is_current: bool) {
    let params = wire::SessionStartedParams {
        session_id: session.id().to_owned(),
        cwd: session.workspace().root().to_string_lossy().into_owned(),
        current: is_current,
        config_options: config_options(session),
    };
    send::notification::<methods::SessionStarted>(peer, params);
    send::update(peer, session.id(), updates::commands(session, true));
}

pub(super) fn permission_meta(
    session: &Session,
    paths: &ClientPaths,
    approval: &Approval,
) -> wire::PermissionMeta {
    let (kind, diffs): (_, &[Diff]) = match &approval.question {
        Question::Permission { diffs, .. } => (QuestionKind::Permission, diffs),
        Question::Trust(_) => (QuestionKind::Trust, &[]),
        Question::Spending { .. } => (QuestionKind::Spending, &[]),
        Question::Undecided { .. } => (QuestionKind::Undecided, &[]),
        Question::Unsaved { .. } => (QuestionKind::Unsaved, &[]),
        Question::Choice { .. } => (QuestionKind::Choice, &[]),
    };
    wire::PermissionMeta {
        kind,
        line: wording::approval_line(approval),
        agent: approval.card.agent.clone(),
        patches: to_wire::patches(session, paths, diffs),
    }
}

/// Tells a plugin whenever its overview of the sessions is out of date.
pub async fn tell_of_activity(peer: Peer, mut activity: watch::Receiver<()>) {
    while activity.changed().await.is_ok() {
        send::notification::<methods::SessionsChanged>(&peer, wire::Empty {});
        tokio::time::sleep(ACTIVITY_PACE).await;
    }
}

pub fn tell_of_close(peer: &Peer, session: &Session) {
    send::notification::<methods::SessionClosed>(
        peer,
        wire::SessionClosedParams { session_id: session.id().to_owned() },
    );
}
