//! Passes the events of sessions to a client that understands ACP's updates.

mod approvals;
mod form;
mod live_output;
pub mod plugin;
mod tasks;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use agent_client_protocol_schema::v1::{self as acp, SessionUpdate};
use parking_lot::Mutex;
use pillion_engine::Session;
use pillion_protocol::wire::{self, methods};
use pillion_protocol::{CallKind, Event};

use self::approvals::Approvals;
use self::live_output::LiveOutput;
pub use self::tasks::TaskFeed;
use super::cancellation::OpenPrompts;
use super::folders::{ClientFolders, ClientPaths};
use super::{send, to_wire, updates};
use crate::render::wording::ending_line;
use crate::rpc::Peer;

#[derive(Clone, Copy, PartialEq)]
pub enum Client {
    Acp,
    /// A plugin on the LSP door.
    Plugin,
}

/// What a client can show, beyond what every client must.
#[derive(Clone, Copy, Default)]
struct Shows {
    forms: bool,
    pages: bool,
    notices: bool,
}

/// A client's own way to show the commands that the agent runs.
pub trait CommandView: Send + Sync {
    /// Sends what the event calls for, and adapts `update`, which is about to tell of the event.
    fn adapt(
        &self,
        session: &Session,
        paths: &ClientPaths,
        event: &Event,
        update: Option<&mut SessionUpdate>,
    );
}

#[derive(Default)]
struct Followed {
    /// The running turn is another client's, so an ACP client has neither its request nor its response.
    is_others_turn: bool,
}

pub struct Relay {
    peer: Peer,
    client: Client,
    shows: Mutex<Shows>,
    /// The sessions whose chats the client is sent, by their ids.
    followed: Mutex<HashMap<String, Followed>>,
    approvals: Approvals,
    /// Shows a running command's output as text, unless there is a `command_view`.
    live_output: LiveOutput,
    command_view: OnceLock<Box<dyn CommandView>>,
    pub folders: ClientFolders,
    pub prompts: OpenPrompts,
    pub tasks: TaskFeed,
}

impl Relay {
    pub fn new(peer: Peer, client: Client) -> Self {
        let is_plugin = client == Client::Plugin;
        Self {
            client,
            shows: Mutex::default(),
            followed: Mutex::default(),
            approvals: Approvals::new(peer.clone(), is_plugin),
            live_output: LiveOutput::default(),
            command_view: OnceLock::new(),
            folders: ClientFolders::default(),
            prompts: OpenPrompts::default(),
            tasks: TaskFeed::new(peer.clone(), is_plugin),
            peer,
        }
    }

    pub fn set_capabilities(&self, offered: &acp::ClientCapabilities) {
        let elicitation = offered.elicitation.as_ref();
        *self.shows.lock() = Shows {
            forms: elicitation.is_some_and(|elicitation| elicitation.form.is_some()),
            pages: elicitation.is_some_and(|elicitation| elicitation.url.is_some()),
            notices: offered.session.as_ref().is_some_and(|session| session.notices.is_some()),
        };
    }

    /// Shows commands through `view` from now on, in place of text.
    pub fn show_commands_in(&self, view: Box<dyn CommandView>) {
        self.command_view.get_or_init(|| view);
    }

    pub fn opens_pages(&self) -> bool {
        self.shows.lock().pages
    }

    pub fn is_plugin(&self) -> bool {
        self.client == Client::Plugin
    }

    /// Tells the client of an event as it happens. Every event of an open session enters the relay here.
    pub fn event(&self, session: &Arc<Session>, event: &Event) {
        let paths = self.folders.of(session.id());
        let is_apart_from_chat =
            matches!(event, Event::TaskStarted(_) | Event::TaskGoesOn(_) | Event::ApprovalClosed(_));
        if !self.followed.lock().contains_key(session.id()) && !is_apart_from_chat {
            return;
        }
        self.show_others_turn(session, event);
        let mut updates = match updates::notice(event).filter(|_| self.shows.lock().notices) {
            Some(notice) => vec![notice],
            None => updates::translate(session, &paths, event),
        };
        // A replay cannot do this, since a stored diff is only an excerpt.
        if let (Client::Acp, Event::CallEnded(card, outcome), [SessionUpdate::ToolCallUpdate(update)]) =
            (self.client, event, &mut updates[..])
            && card.kind == CallKind::Edit
        {
            update.fields.locations = updates::changed_lines(&paths, &outcome.diffs);
        }
        self.pass_on(session, &paths, event, updates);
    }

    /// Sends the client a session's chat from now on, and first what is open in it: the turn, the queue, the tasks and
    /// the questions.
    pub fn follow(&self, session: &Arc<Session>) {
        if !self.followed.lock().contains_key(session.id()) {
            let start =
                session.running_turn().into_iter().filter(|event| matches!(event, Event::Prompt { .. }));
            self.catch_up(session, &Vec::from_iter(start));
        }
    }

    /// Shows the client the whole conversation, and goes on as `follow` does.
    pub async fn replay(&self, session: &Arc<Session>) -> Result<(), pillion_engine::Error> {
        // What happens while the history is read is a part of the conversation, and must not come before it.
        self.followed.lock().remove(session.id());
        self.approvals.withdraw_all(session.id());
        self.catch_up(session, &session.conversation().await?);
        if self.is_plugin() {
            self.event(session, &Event::Usage(session.meter()));
        }
        Ok(())
    }

    fn catch_up(&self, session: &Arc<Session>, events: &[Event]) {
        let paths = self.folders.of(session.id());
        for event in events {
            if !self.is_plugin() {
                self.send_request_or_response(session, event);
            }
            self.pass_on(session, &paths, event, updates::translate(session, &paths, event));
        }
        let running = events
            .iter()
            .rev()
            .find_map(|event| if let Event::Prompt { id, .. } = event { id.as_deref() } else { None });
        let is_others_turn = running.is_some_and(|id| !self.prompts.has(id));
        self.followed.lock().insert(session.id().to_owned(), Followed { is_others_turn });
        let queue = (!session.queued().is_empty()).then_some(Event::QueueChanged);
        let tasks = session.running_tasks().into_iter().map(|task| Event::TaskStarted(task.id.clone()));
        let questions = session.approvals().into_iter().map(Event::ApprovalAsked);
        queue.into_iter().chain(tasks).chain(questions).for_each(|event| self.event(session, &event));
    }

    /// The client has closed the session.
    pub fn forget(&self, session_id: &str) {
        self.followed.lock().remove(session_id);
        self.approvals.withdraw_all(session_id);
        self.folders.forget(session_id);
    }

    /// The client is gone.
    pub fn leave(&self) {
        self.approvals.leave();
        self.tasks.unfollow_all();
    }

    /// Tells an ACP client of the prompt and the end of a turn that it has not sent.
    fn show_others_turn(&self, session: &Session, event: &Event) {
        let mut followed = self.followed.lock();
        let Some(followed) = followed.get_mut(session.id()).filter(|_| !self.is_plugin()) else { return };
        if let Event::Prompt { id: Some(id), .. } = event {
            followed.is_others_turn = !self.prompts.has(id);
        }
        if followed.is_others_turn && matches!(event, Event::Prompt { .. } | Event::TurnEnded(_)) {
            self.send_request_or_response(session, event);
        }
    }

    fn send_request_or_response(&self, session: &Session, event: &Event) {
        for update in replayed_request_or_response(event) {
            send::update(&self.peer, session.id(), update);
        }
    }

    /// Shows a plugin a slash command that the user has sent, since no turn will show it.
    pub fn echo(&self, session: &Session, typed: &str) {
        if self.is_plugin() {
            let chunk = updates::chunk(typed).meta(to_wire::meta(wire::UserMessageMeta { command: true }));
            send::update(&self.peer, session.id(), SessionUpdate::UserMessageChunk(chunk));
        }
    }

    /// Sends `updates`, adapted to the client, and any other message that the event calls for.
    fn pass_on(
        &self,
        session: &Arc<Session>,
        paths: &ClientPaths,
        event: &Event,
        mut updates: Vec<SessionUpdate>,
    ) {
        match event {
            Event::TaskStarted(id) if let Some(task) = session.task(id) => {
                self.tasks.started(session, paths, &task)
            }
            Event::TaskGoesOn(id) if let Some(task) = session.task(id) => {
                self.tasks.changed(session, paths, &task)
            }
            Event::ApprovalAsked(approval) => {
                let draws_forms = self.shows.lock().forms;
                self.approvals.ask(session, paths, approval, draws_forms);
            }
            Event::ApprovalClosed(approval) => self.approvals.withdraw(approval.id),
            Event::CommandsChanged => updates.push(updates::commands(session, self.is_plugin())),
            Event::Rewound => {
                let params = wire::RewindDoneParams { session_id: session.id().to_owned() };
                send::notification::<methods::RewindDone>(&self.peer, params);
            }
            _ => {}
        }
        let command_view = self.command_view.get();
        if let Some(view) = command_view {
            view.adapt(session, paths, event, updates.first_mut());
        }
        if self.is_plugin() {
            plugin::adapt(&self.peer, session, paths, event, &mut updates);
        }
        for update in updates {
            send::update(&self.peer, session.id(), update);
        }
        if command_view.is_none() {
            self.live_output.event(&self.peer, session, event);
        }
    }
}

/// What an ACP client knows from its own request and the response while a turn runs, and must be told in a replay.
fn replayed_request_or_response(event: &Event) -> Vec<SessionUpdate> {
    match event {
        Event::CallStarted(card) if card.is_users => {
            let typed = format!("!{}", card.input["command"].as_str().unwrap_or_default());
            vec![SessionUpdate::UserMessageChunk(updates::chunk(typed))]
        }
        Event::TurnEnded(ending) => Vec::from_iter(ending_line(ending).as_deref().map(updates::remark)),
        _ => updates::prompt(event).collect(),
    }
}
