//! Asks the client for approvals, and passes its answers to the session.

use std::collections::HashMap;
use std::sync::Arc;

use agent_client_protocol_schema::v1::{self as acp, PermissionOptionKind, RequestPermissionOutcome};
use parking_lot::Mutex;
use pillion_engine::Session;
use pillion_protocol::wire::{self, methods};
use pillion_protocol::{Answer, Approval, Question, command};
use serde::Deserialize;
use tokio::task::JoinHandle;

use super::{form, plugin};
use crate::api::folders::ClientPaths;
use crate::api::{send, to_wire, updates};
use crate::render::wording;
use crate::rpc::Peer;

pub struct Approvals {
    peer: Peer,
    is_plugin: bool,
    /// The questions that the client was sent and that are not closed, by their approvals' ids.
    asked: Mutex<HashMap<u64, Asked>>,
}

struct Asked {
    session_id: String,
    call_id: String,
    request_id: u64,
    /// Waits for the client's answer, and passes it to the session.
    waiting: JoinHandle<()>,
}

impl Approvals {
    pub fn new(peer: Peer, is_plugin: bool) -> Self {
        Self { peer, is_plugin, asked: Mutex::default() }
    }

    pub fn ask(&self, session: &Arc<Session>, paths: &ClientPaths, approval: &Approval, draws_forms: bool) {
        if self.asked.lock().contains_key(&approval.id) {
            return;
        }
        let (request_id, waiting) = match form::request(session, approval).filter(|_| draws_forms) {
            Some(request) => self.ask_in_form(session.clone(), approval, request),
            None => self.ask_for_permission(session.clone(), paths, approval),
        };
        self.asked.lock().insert(
            approval.id,
            Asked {
                session_id: session.id().to_owned(),
                call_id: approval.card.id.clone(),
                request_id,
                waiting,
            },
        );
    }

    /// The client is gone. Its open questions go on waiting, for another editor or its return.
    pub fn leave(&self) {
        self.asked.lock().drain().for_each(|(_, asked)| asked.waiting.abort());
    }

    /// Takes a question back, unless the client itself has answered it.
    pub fn withdraw(&self, approval_id: u64) {
        let Some(asked) = self.asked.lock().remove(&approval_id).filter(|asked| !asked.waiting.is_finished())
        else {
            return;
        };
        asked.waiting.abort();
        if self.is_plugin {
            // Neovim's handlers never see a request's id, so the question is named by its call.
            let params =
                wire::PermissionWithdrawnParams { session_id: asked.session_id, tool_call_id: asked.call_id };
            send::notification::<methods::PermissionWithdrawn>(&self.peer, params);
        } else {
            send::cancel_request(&self.peer, asked.request_id);
        }
    }

    /// Takes back a session's questions, so that they are asked anew when its chat is opened again.
    pub fn withdraw_all(&self, session_id: &str) {
        let of_session = |(id, asked): (&u64, &Asked)| (asked.session_id == session_id).then_some(*id);
        let ids = Vec::from_iter(self.asked.lock().iter().filter_map(of_session));
        ids.into_iter().for_each(|id| self.withdraw(id));
    }

    fn ask_in_form(
        &self,
        session: Arc<Session>,
        approval: &Approval,
        request: acp::CreateElicitationRequest,
    ) -> (u64, JoinHandle<()>) {
        let (request_id, response) = self.peer.request("elicitation/create", request);
        let id = approval.id;
        let answers = approval.question.answers();
        let waiting = tokio::spawn(async move {
            pass_on_answer(&session, id, form::answer(response.await.ok(), &answers));
        });
        (request_id, waiting)
    }

    fn ask_for_permission(
        &self,
        session: Arc<Session>,
        paths: &ClientPaths,
        approval: &Approval,
    ) -> (u64, JoinHandle<()>) {
        let mut request = permission_request(&session, paths, approval);
        if self.is_plugin {
            request.meta = to_wire::meta(plugin::permission_meta(&session, paths, approval));
        }
        let (request_id, response) = send::request::<methods::RequestPermission>(&self.peer, request);
        let id = approval.id;
        let answers = approval.question.answers();
        let is_plugin = self.is_plugin;
        let waiting = tokio::spawn(async move {
            let answer = match response.await.map(|response| response.outcome) {
                Ok(RequestPermissionOutcome::Selected(selected)) => selected_answer(selected, answers),
                // On the LSP door a dismissed question goes on waiting as code actions.
                Ok(_) if is_plugin => return,
                Ok(_) => Answer::Nobody { reason: "the user dismissed the question.".to_owned() },
                Err(error) => {
                    Answer::Nobody { reason: format!("the editor could not ask ({}).", error.message) }
                }
            };
            pass_on_answer(&session, id, answer);
        });
        (request_id, waiting)
    }
}

/// A question that this client has dismissed or could not ask goes on waiting if another editor shows it.
fn pass_on_answer(session: &Arc<Session>, id: u64, answer: Answer) {
    if !matches!(answer, Answer::Nobody { .. }) || session.shown_in().len() < 2 {
        session.send(command::AnswerQuestion(id, answer));
    }
}

fn permission_request(
    session: &Session,
    paths: &ClientPaths,
    approval: &Approval,
) -> acp::RequestPermissionRequest {
    let mut content = match &approval.question {
        Question::Permission { diffs, .. } => updates::diffs(paths, diffs),
        _ => Vec::new(),
    };
    // The details explain a trial, and the review names its files.
    if !approval.question.offers_trial() {
        content.extend(wording::waiting_for(&approval.question).map(updates::text));
    }
    content.extend(wording::details(approval).into_iter().map(updates::text));
    let fields = updates::pending_call(paths, &approval.card).content(content);
    let option = |(index, answer)| {
        let (id, kind) = option_of(index, answer);
        acp::PermissionOption::new(id, wording::answer_label(answer, &approval.question), kind)
    };
    acp::RequestPermissionRequest::new(
        session.id().to_owned(),
        acp::ToolCallUpdate::new(approval.card.id.clone(), fields),
        approval.question.answers().iter().enumerate().map(option).collect(),
    )
}

fn selected_answer(selected: acp::SelectedPermissionOutcome, answers: Vec<Answer>) -> Answer {
    let is_selected =
        |(index, answer): &(usize, Answer)| option_of(*index, answer).0 == *selected.option_id.0;
    match answers.into_iter().enumerate().find(is_selected) {
        Some((_, Answer::Deny { .. })) => {
            let meta =
                selected.meta.and_then(|meta| wire::DenialMeta::deserialize(meta).ok()).unwrap_or_default();
            Answer::Deny { reason: meta.reason.filter(|reason| !reason.trim().is_empty()) }
        }
        Some((_, answer)) => answer,
        None => Answer::Nobody { reason: "the editor chose an option that was not offered.".to_owned() },
    }
}

/// The id and the kind of the option that stands for the answer at `index`.
fn option_of(index: usize, answer: &Answer) -> (String, PermissionOptionKind) {
    let (id, kind) = match answer {
        Answer::Chosen(_) => return (format!("option_{index}"), PermissionOptionKind::AllowOnce),
        Answer::Once => ("allow_once", PermissionOptionKind::AllowOnce),
        Answer::Always => ("allow_always", PermissionOptionKind::AllowAlways),
        Answer::AlwaysExactly => ("allow_always_exactly", PermissionOptionKind::AllowAlways),
        Answer::Try => ("try_once", PermissionOptionKind::AllowOnce),
        Answer::AlwaysTry => ("try_always", PermissionOptionKind::AllowAlways),
        Answer::AcceptAllAndRun => ("accept_all_and_run", PermissionOptionKind::AllowOnce),
        Answer::SaveAndRun => ("save_and_run", PermissionOptionKind::AllowOnce),
        Answer::RunAsIs => ("run_as_is", PermissionOptionKind::AllowOnce),
        Answer::Trust => ("trust", PermissionOptionKind::AllowAlways),
        Answer::Deny { .. } | Answer::Nobody { .. } => ("reject_once", PermissionOptionKind::RejectOnce),
    };
    (id.to_owned(), kind)
}
