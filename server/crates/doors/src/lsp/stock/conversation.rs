//! The current session: the one that the chat shows and that prompts go to.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use pillion_engine::Session;
use pillion_protocol::command;
use serde_json::json;
use tokio::sync::Notify;

use super::chat::Chat;
use super::error::Error;
use crate::api::relay::plugin;
use crate::live::{self, Door, Live};
use crate::lsp::client::Client;
use crate::lsp::folders::Folders;
use crate::submit::{Turn, Wait};

/// Tells the front which session the chat shows, for the next host if this one is killed.
pub const SHOWN_SESSION: &str = "$/pillion/shownSession";

pub struct Conversation {
    /// Gets the events of the sessions that are opened here.
    door: Weak<dyn Door>,
    live: Arc<Live>,
    client: Client,
    folders: Arc<Folders>,
    chat: Arc<Chat>,
    current: Mutex<Option<Arc<Session>>>,
    session_shown: Notify,
}

impl Conversation {
    pub fn new(
        door: Weak<dyn Door>,
        live: &Arc<Live>,
        client: &Client,
        folders: &Arc<Folders>,
        chat: &Arc<Chat>,
    ) -> Self {
        Self {
            door,
            live: live.clone(),
            client: client.clone(),
            folders: folders.clone(),
            chat: chat.clone(),
            current: Mutex::default(),
            session_shown: Notify::new(),
        }
    }

    /// The editor's main folder, whose sessions `/resume` and `/sessions` find.
    pub fn root(&self) -> &Path {
        self.folders.root()
    }

    /// The workspace of the current session, or of the one that a prompt would start.
    pub fn current_root(&self) -> PathBuf {
        self.current().map_or_else(|| self.root().to_owned(), |session| session.workspace().root().to_owned())
    }

    pub fn current(&self) -> Option<Arc<Session>> {
        self.current.lock().clone().filter(|session| self.live.get(session.id()).is_some())
    }

    pub fn is_current(&self, session: &Arc<Session>) -> bool {
        self.current.lock().as_ref().is_some_and(|current| Arc::ptr_eq(current, session))
    }

    pub fn current_or_new(&self) -> Result<Arc<Session>, Error> {
        self.current().map_or_else(|| self.start_session(self.root(), true), Ok)
    }

    /// After a restart, the latest session is the one that the user has in mind.
    pub async fn current_or_latest(&self) -> Result<Arc<Session>, Error> {
        match self.current() {
            Some(current) => Ok(current),
            None => self.resume_latest().await,
        }
    }

    /// Resolves after `show` has made a session the current one. It is for a single waiter.
    pub async fn session_shown(&self) {
        self.session_shown.notified().await;
    }

    /// The folder that a file belongs to, if the file is outside the session's workspace.
    pub fn other_folder(&self, session: &Session, path: &Path) -> Option<PathBuf> {
        self.folders.holding(path).filter(|_| !path.starts_with(session.workspace().root()))
    }

    /// Starts a new current session if the file is in another of the editor's folders.
    pub fn switch_to_folder_of(&self, path: &Path) -> Result<(), Error> {
        if let Some(folder) = self.other_folder(&*self.current_or_new()?, path) {
            self.start_session(&folder, true)?;
        }
        Ok(())
    }

    /// Starts a session that works beside the current one.
    pub fn start_side_session(&self, folder: &Path) -> Result<Arc<Session>, Error> {
        self.start_session(folder, false)
    }

    /// Opens a stored session without making it the current one.
    pub async fn open(&self, id: &str, folder: &Path) -> Result<Arc<Session>, Error> {
        Ok(live::resume(self.door()?, id, folder).await?)
    }

    /// Leaves the current session and empties the chat. The next prompt starts a new session.
    pub fn clear(&self) {
        self.replace_current(None);
        self.chat.restart(&[]);
    }

    /// Makes a session the current one, and puts its conversation in the chat.
    pub async fn show(&self, session: Arc<Session>) -> Result<(), Error> {
        let is_plugin = self.client.capabilities.is_plugin;
        self.live.show(&session);
        session.show_to(&self.live.hub.client).await;
        let is_empty = session.title().is_empty() && !session.is_busy();
        let events = if is_empty || is_plugin { Vec::new() } else { session.conversation().await? };
        self.replace_current(Some(session.clone()));
        self.chat.restart(&events);
        self.session_shown.notify_one();
        self.door()?.caught_up_with(&session);
        if !is_plugin {
            self.return_held_messages(&session).await?;
        }
        Ok(())
    }

    /// The messages that waited for an interrupted turn become the chat's draft again.
    async fn return_held_messages(&self, session: &Arc<Session>) -> Result<(), Error> {
        let held = Vec::from_iter(session.queued().into_iter().filter(|queued| queued.is_held));
        if !held.is_empty() {
            self.chat
                .return_to_draft(&Vec::from_iter(held.iter().map(|queued| &*queued.text)).join("\n\n"))
                .await?;
            held.into_iter().for_each(|queued| drop(session.send(command::Withdraw(Some(queued.id)))));
            self.chat.remark("The messages that were not sent are in the draft again.");
        }
        Ok(())
    }

    /// Attaches to a session that is open in this process, and counts as showing it.
    pub fn adopt(&self, session: &Arc<Session>) -> Result<(), Error> {
        self.live.show(session);
        self.join(session)
    }

    /// Attaches to a session that is open in this process, only to draw its hunks.
    pub fn join(&self, session: &Arc<Session>) -> Result<(), Error> {
        live::join(self.door()?, session);
        Ok(())
    }

    /// A session has been closed from elsewhere.
    pub fn closed(&self, session: &Arc<Session>) {
        if self.is_current(session) {
            *self.current.lock() = None;
            self.chat.restart(&[]);
        }
    }

    /// Tells of a rewind, and shows the conversation as it now stands.
    pub async fn show_rewound(&self, session: &Arc<Session>, summary: &str) -> Result<(), Error> {
        if self.is_current(session) {
            self.show(session.clone()).await?;
            self.chat.remark(summary);
        }
        self.client.tell(summary.lines().next().unwrap_or_default());
        Ok(())
    }

    /// `id` may be the start of a session's id.
    pub async fn resume(&self, id: &str) -> Result<Arc<Session>, Error> {
        let session = self.open(id, self.root()).await?;
        self.show(session.clone()).await?;
        Ok(session)
    }

    /// Resumes the latest session other than the current one.
    pub async fn resume_latest(&self) -> Result<Arc<Session>, Error> {
        let current = self.current();
        let mut recent = self.live.hub.history.recent(self.root(), 2).await?.into_iter();
        let latest = recent.find(|summary| current.as_ref().is_none_or(|current| current.id() != summary.id));
        self.resume(&latest.ok_or(Error::NoEarlierSession)?.id).await
    }

    /// Tells a stock editor's user if a turn has to wait.
    pub fn tell_of_wait(&self, turn: &Turn) {
        match turn.wait.filter(|_| !self.client.capabilities.is_plugin) {
            Some(Wait::ForNextStep) => self.client.tell("The model gets it at its next step."),
            Some(Wait::ForEndOfTurn) => self.client.tell("Queued until the running turn ends."),
            None => {}
        }
    }

    /// Also ends what has been submitted and is no turn yet.
    pub fn cancel_all_turns(&self) {
        self.live.submissions.cancel(None);
        self.live.shown().iter().for_each(|session| session.send(command::Cancel));
    }

    fn start_session(&self, folder: &Path, is_current: bool) -> Result<Arc<Session>, Error> {
        let session = live::start(self.door()?, folder)?;
        if is_current {
            self.replace_current(Some(session.clone()));
        }
        if self.client.capabilities.is_plugin {
            plugin::announce(&self.client.peer, &session, is_current);
            self.door()?.will_prompt(&session);
        }
        Ok(session)
    }

    /// The session that is left finishes its work, and then gives up its processes. It is dropped at once if it
    /// has no work and no hunks.
    fn replace_current(&self, next: Option<Arc<Session>>) {
        if self.live.hub.is_host() && !self.client.capabilities.is_plugin {
            self.client
                .peer
                .notify(SHOWN_SESSION, json!({ "sessionId": next.as_ref().map(|next| next.id()) }));
        }
        let Some(left) = std::mem::replace(&mut *self.current.lock(), next) else { return };
        // A plugin closes its sessions itself, and may be using several.
        if self.client.capabilities.is_plugin || self.is_current(&left) {
            return;
        }
        left.send(command::Leave);
        if !left.is_busy()
            && left.workspace().review().is_empty()
            && left.running_tasks().is_empty()
            && let Some(door) = self.door.upgrade()
        {
            self.live.detach(&left, &*door);
        }
    }

    fn door(&self) -> Result<Arc<dyn Door>, Error> {
        self.door.upgrade().ok_or(Error::Disconnected)
    }
}
