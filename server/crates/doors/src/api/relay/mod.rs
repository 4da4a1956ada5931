//! Passes a session's events to an ACP client, and its answers to approvals back.

mod elicitation;
mod live_output;
pub mod plugin;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use agent_client_protocol_schema::v1::{self as acp, PermissionOptionKind, RequestPermissionOutcome};
use parking_lot::Mutex;
use pillion_engine::{Answer, Approval, CallKind, Event, Question, Session};
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use self::live_output::LiveOutput;
use super::cancellation::OpenPrompts;
use super::extensions::Following;
use super::folders::OtherFolders;
use super::updates;
use crate::render::wording;
use crate::rpc::Peer;

#[derive(Clone, Copy, PartialEq)]
pub enum Client {
    Acp,
    /// On the LSP door, where a question also shows as code actions.
    Plugin,
}

/// What a client can show, beyond what all must.
#[derive(Clone, Copy, Default)]
struct Shows {
    forms: bool,
    pages: bool,
    notices: bool,
}

/// A client's own way to show the commands that the agent runs.
pub trait CommandView: Send + Sync {
    /// Sends what the event calls for, and changes the update that would tell of it to fit.
    fn adapt(&self, peer: &Peer, session: &Session, event: &Event, update: Option<&mut acp::SessionUpdate>);
}

pub struct Relay {
    peer: Peer,
    client: Client,
    live_output: LiveOutput,
    /// In its place, for a client that draws them.
    terminals: OnceLock<Box<dyn CommandView>>,
    shows: Mutex<Shows>,
    pub other_folders: OtherFolders,
    pub prompts: OpenPrompts,
    pub tasks: Following,
    /// For each approval, its request's id and the task that waits for the answer.
    asked: Mutex<HashMap<u64, (u64, JoinHandle<()>)>>,
}

impl Relay {
    pub fn new(peer: Peer, client: Client) -> Self {
        let (live_output, tasks) = (LiveOutput::default(), Following::new(client == Client::Plugin));
        Self {
            peer,
            client,
            live_output,
            terminals: OnceLock::new(),
            shows: Mutex::default(),
            other_folders: OtherFolders::default(),
            prompts: OpenPrompts::default(),
            tasks,
            asked: Mutex::default(),
        }
    }

    /// Takes note of the client's capabilities.
    pub fn meet(&self, offered: &Value) {
        *self.shows.lock() = Shows {
            forms: offered["elicitation"]["form"].is_object(),
            pages: offered["elicitation"]["url"].is_object(),
            notices: offered["session"]["notices"].is_object(),
        };
    }

    /// Shows commands through `view` from now on, in place of text.
    pub fn show_commands_in(&self, view: Box<dyn CommandView>) {
        self.terminals.get_or_init(|| view);
    }

    pub fn opens_pages(&self) -> bool {
        self.shows.lock().pages
    }

    pub fn event(&self, session: &Arc<Session>, event: &Event) {
        let notice = updates::notice(event).filter(|_| self.shows.lock().notices);
        let mut updates = notice.map_or_else(|| updates::translate(session, event), |notice| vec![notice]);
        if let (Client::Acp, Event::CallEnded(card, outcome), [acp::SessionUpdate::ToolCallUpdate(update)]) =
            (self.client, event, &mut updates[..])
            && card.kind == CallKind::Edit
        {
            update.fields.locations = updates::changed_lines(&outcome.diffs);
        }
        self.pass_on(session, event, updates);
    }

    /// A stored diff is an excerpt, so it tells no line.
    pub fn replayed(&self, session: &Arc<Session>, event: &Event) {
        self.pass_on(session, event, updates::translate(session, event));
    }

    fn pass_on(&self, session: &Arc<Session>, event: &Event, mut updates: Vec<acp::SessionUpdate>) {
        match event {
            Event::TaskStarted(task) => self.tasks.started(&self.peer, session, task),
            Event::TaskGoesOn(task) => self.tasks.changed(&self.peer, session, task),
            Event::ApprovalAsked(approval) => self.ask(session, approval),
            Event::ApprovalClosed(approval) => self.withdraw(session, approval),
            Event::CommandsChanged => {
                updates::send(&self.peer, session, updates::commands(session, self.is_plugin()))
            }
            Event::Rewound => self.peer.notify("_pillion/rewind/done", json!({ "sessionId": session.id() })),
            _ => {}
        }
        let terminals = self.terminals.get();
        terminals.inspect(|terminals| terminals.adapt(&self.peer, session, event, updates.first_mut()));
        if self.is_plugin() {
            plugin::adapt(&self.peer, session, event, updates.first_mut());
            // A plugin has had the turn's changes with its end.
            updates.retain(|_| !matches!(event, Event::TurnEnded(_)));
        }
        updates.into_iter().for_each(|update| updates::send(&self.peer, session, update));
        if terminals.is_none() {
            self.live_output.event(&self.peer, session, event);
        }
    }

    pub fn is_plugin(&self) -> bool {
        self.client == Client::Plugin
    }

    /// Shows a plugin what the user has sent, where that starts no turn.
    pub fn echo(&self, session: &Session, typed: &str) {
        if self.is_plugin() {
            let chunk = updates::chunk(typed).meta(updates::meta(json!({ "command": true })));
            updates::send(&self.peer, session, acp::SessionUpdate::UserMessageChunk(chunk));
        }
    }

    fn ask(&self, session: &Arc<Session>, approval: &Approval) {
        let answers = approval.question.answers();
        if let Some(form) = elicitation::form(session, approval).filter(|_| self.shows.lock().forms) {
            let (request_id, response) = self.peer.request::<_, Value>("elicitation/create", form);
            let (session, id) = (session.clone(), approval.id);
            let waiting = tokio::spawn(async move {
                session.answer(id, elicitation::answer(&response.await.unwrap_or_default(), &answers));
            });
            self.asked.lock().insert(id, (request_id, waiting));
            return;
        }
        let option = |(index, answer)| {
            let (id, kind) = option_of(index, answer);
            acp::PermissionOption::new(id, wording::answer_label(answer, &approval.question), kind)
        };
        let mut content: Vec<_> =
            wording::waiting_for(&approval.question).map(updates::text).into_iter().collect();
        content.extend(wording::details(approval).into_iter().map(updates::text));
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
            answers.iter().enumerate().map(option).collect(),
        )
        .meta(self.is_plugin().then(|| plugin::question_meta(session, approval)).flatten());
        let (request_id, response) =
            self.peer.request::<_, acp::RequestPermissionResponse>("session/request_permission", request);

        let (session, id, client) = (session.clone(), approval.id, self.client);
        let waiting = tokio::spawn(async move {
            let nobody = |reason: &str| Answer::Nobody { reason: reason.to_owned() };
            let answer = match response.await.map(|response| response.outcome) {
                Ok(RequestPermissionOutcome::Selected(selected)) => {
                    let reason = selected.meta.as_ref().and_then(|meta| meta.get("reason")?.as_str());
                    let reason = reason.filter(|reason| !reason.trim().is_empty()).map(str::to_owned);
                    let is_chosen =
                        |(index, answer): &(_, _)| option_of(*index, answer).0 == *selected.option_id.0;
                    match answers.into_iter().enumerate().find(is_chosen).map(|(_, answer)| answer) {
                        Some(Answer::Deny { .. }) => Answer::Deny { reason },
                        chosen => chosen
                            .unwrap_or_else(|| nobody("the editor chose an option that was not offered.")),
                    }
                }
                // It can still be found and answered there.
                Ok(_) if client == Client::Plugin => return,
                Ok(_) => nobody("the user dismissed the question."),
                Err(error) => nobody(&format!("the editor could not ask ({}).", error.message)),
            };
            session.answer(id, answer);
        });
        self.asked.lock().insert(id, (request_id, waiting));
    }

    fn withdraw(&self, session: &Session, approval: &Approval) {
        let unanswered = self.asked.lock().remove(&approval.id).filter(|(_, waiting)| !waiting.is_finished());
        let Some((request_id, waiting)) = unanswered else { return };
        waiting.abort();
        match self.client {
            Client::Acp => self.peer.notify("$/cancel_request", json!({ "requestId": request_id })),
            // Neovim's handlers never see a request's id.
            Client::Plugin => {
                let params = json!({ "sessionId": session.id(), "toolCallId": approval.card.id });
                self.peer.notify("_pillion/permission_withdrawn", params);
            }
        }
    }
}

fn option_of(index: usize, answer: &Answer) -> (String, PermissionOptionKind) {
    let (id, kind) = match answer {
        Answer::Chosen(_) => return (format!("option_{index}"), PermissionOptionKind::AllowOnce),
        Answer::Once => ("allow_once", PermissionOptionKind::AllowOnce),
        Answer::Always => ("allow_always", PermissionOptionKind::AllowAlways),
        Answer::AlwaysExactly => ("allow_always_exactly", PermissionOptionKind::AllowAlways),
        Answer::SaveAndRun => ("save_and_run", PermissionOptionKind::AllowOnce),
        Answer::RunAsIs => ("run_as_is", PermissionOptionKind::AllowOnce),
        Answer::Trust => ("trust", PermissionOptionKind::AllowAlways),
        Answer::Deny { .. } | Answer::Nobody { .. } => ("reject_once", PermissionOptionKind::RejectOnce),
    };
    (id.to_owned(), kind)
}
