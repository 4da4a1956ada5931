//! Passes a session's events to an ACP client, and its answers to approvals back.

use std::collections::HashMap;
use std::sync::Arc;

use agent_client_protocol_schema::v1::{self as acp, PermissionOptionKind, RequestPermissionOutcome};
use parking_lot::Mutex;
use pillion_agent::{Answer, Approval, Event, Question, Session};
use serde_json::json;
use tokio::task::JoinHandle;

use super::updates;
use crate::rpc::Peer;
use crate::transcript::fenced;
use crate::wording;

/// How a client is told that a question needs no answer any more.
#[derive(Clone, Copy)]
pub enum Withdrawal {
    CancelRequest,
    /// Neovim's handlers never see a request's id.
    ByToolCall,
}

pub struct Relay {
    peer: Peer,
    withdrawal: Withdrawal,
    /// For each approval, its request's id and the task that waits for the answer.
    asked: Mutex<HashMap<u64, (u64, JoinHandle<()>)>>,
}

impl Relay {
    pub fn new(peer: Peer, withdrawal: Withdrawal) -> Self {
        Self { peer, withdrawal, asked: Mutex::default() }
    }

    pub fn event(&self, session: &Arc<Session>, event: &Event) {
        match event {
            Event::ApprovalAsked(approval) => self.ask(session, approval),
            Event::ApprovalClosed(approval) => self.withdraw(session, approval),
            Event::Rewound => self.peer.notify("_pillion/rewind/done", json!({ "sessionId": session.id() })),
            _ => updates::translate(session, event)
                .into_iter()
                .for_each(|update| updates::send(&self.peer, session, update)),
        }
    }

    /// Shows a prompt that did not come from this client's own chat.
    pub fn echo(&self, session: &Session, prompt: &str) {
        updates::send(&self.peer, session, acp::SessionUpdate::UserMessageChunk(updates::chunk(prompt)));
    }

    fn ask(&self, session: &Arc<Session>, approval: &Approval) {
        let answers = approval.question.answers();
        let option = |answer: &Answer| {
            let (id, kind) = option_of(answer);
            acp::PermissionOption::new(id, wording::answer_label(answer, &approval.question), kind)
        };
        let mut content: Vec<_> =
            wording::waiting_for(&approval.question).map(updates::text).into_iter().collect();
        content.extend(wording::command(approval).map(|command| updates::text(fenced("sh", command))));
        if let Question::Permission { diffs, .. } = &approval.question {
            content.splice(..0, updates::diffs(diffs));
        }
        let call = acp::ToolCallUpdate::new(
            approval.card.id.clone(),
            updates::described(&approval.card).content(content),
        );
        let request = acp::RequestPermissionRequest::new(
            session.id().to_owned(),
            call,
            answers.iter().map(option).collect(),
        );
        let (request_id, response) =
            self.peer.request::<_, acp::RequestPermissionResponse>("session/request_permission", request);

        let (session, id) = (session.clone(), approval.id);
        let waiting = tokio::spawn(async move {
            let denied = |reason: &str| Answer::Deny { reason: Some(reason.to_owned()) };
            let answer = match response.await.map(|response| response.outcome) {
                Ok(RequestPermissionOutcome::Selected(selected)) => {
                    let chosen =
                        answers.into_iter().find(|answer| option_of(answer).0 == &*selected.option_id.0);
                    chosen.unwrap_or_else(|| denied("the editor chose an option that was not offered."))
                }
                Ok(_) => denied("the user dismissed the question."),
                Err(error) => denied(&format!("the editor could not ask ({}).", error.message)),
            };
            session.answer(id, answer);
        });
        self.asked.lock().insert(id, (request_id, waiting));
    }

    fn withdraw(&self, session: &Session, approval: &Approval) {
        let unanswered = self.asked.lock().remove(&approval.id).filter(|(_, waiting)| !waiting.is_finished());
        let Some((request_id, waiting)) = unanswered else { return };
        waiting.abort();
        match self.withdrawal {
            Withdrawal::CancelRequest => {
                self.peer.notify("$/cancel_request", json!({ "requestId": request_id }))
            }
            Withdrawal::ByToolCall => {
                let params = json!({ "sessionId": session.id(), "toolCallId": approval.card.id });
                self.peer.notify("_pillion/permission_withdrawn", params);
            }
        }
    }
}

fn option_of(answer: &Answer) -> (&'static str, PermissionOptionKind) {
    match answer {
        Answer::Once => ("allow_once", PermissionOptionKind::AllowOnce),
        Answer::Always => ("allow_always", PermissionOptionKind::AllowAlways),
        Answer::SaveAndRun => ("save_and_run", PermissionOptionKind::AllowOnce),
        Answer::RunAsIs => ("run_as_is", PermissionOptionKind::AllowOnce),
        Answer::Deny { .. } => ("reject_once", PermissionOptionKind::RejectOnce),
    }
}
