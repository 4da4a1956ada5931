//! The current session: where a stock editor's prompts go, and how it is changed for another.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use pillion_engine::past::Match;
use pillion_engine::{Engine, Prompt, Session};
use pillion_text::one_line;
use pillion_workspace::{Editor, Workspace};

use crate::api::relay::plugin;
use crate::live;
use crate::lsp::LspDoor;
use crate::render::diffs;
use crate::render::sessions::summary_line;
use crate::render::wording::counted;
use crate::slash::{self, Typed};

const STEERS: &str = "The model gets it at its next step.";
const SESSIONS_LISTED: u32 = 15;
/// An older session's review comes back when that is resumed.
const REVIEWS_RESTORED: u32 = 10;

#[derive(Default)]
pub struct Conversation {
    current: Mutex<Option<Arc<Session>>>,
    /// Keeps what the user sends in order, since some commands wait on the history.
    order: tokio::sync::Mutex<()>,
    /// The session of the last inline edit, which a further instruction goes to.
    pub last_inline: Mutex<Weak<Session>>,
    /// Takes inline edits while the current session is busy.
    pub aside: Mutex<Weak<Session>>,
}

impl LspDoor {
    pub(in crate::lsp) fn current(&self) -> Option<Arc<Session>> {
        self.conversation.current.lock().clone().filter(|session| self.live.get(session.id()).is_some())
    }

    pub(in crate::lsp) fn is_current(&self, session: &Arc<Session>) -> bool {
        self.conversation.current.lock().as_ref().is_some_and(|current| Arc::ptr_eq(current, session))
    }

    /// Reports bad settings now rather than at the first prompt, sets right what a kill has left, and brings
    /// back pending reviews.
    pub(in crate::lsp) async fn greet(self: Arc<Self>) {
        let engine = &self.live.engine;
        if let Err(message) = engine.settings.load(&self.root) {
            return self.client.error(&message);
        }
        if !engine.history_file().exists() {
            return;
        }
        let _order = self.conversation.order.lock().await;
        let (mut waiting, mut hunks) = (Vec::new(), 0);
        for folder in self.all_folders() {
            if let Ok(settings) = engine.settings.load(&folder) {
                settings.declare_encodings(&folder, &self.buffers);
            }
            let workspace = Workspace::new(folder.clone(), self.buffers.clone(), None);
            engine.recover_files(&workspace).await.iter().for_each(|said| self.client.warn(said));
            match engine.with_reviews(&folder, REVIEWS_RESTORED).await {
                Ok(reviewed) => waiting.extend(reviewed),
                Err(error) => return self.client.error(&error.to_string()),
            }
        }
        for summary in waiting.into_iter().rev() {
            match live::resume(self.clone(), &summary.id, summary.workspace.as_ref()).await {
                Ok(session) => {
                    hunks += session
                        .workspace()
                        .review()
                        .iter()
                        .map(|file| file.hunks.iter().count())
                        .sum::<usize>()
                }
                Err(error) => self.client.error(&error.to_string()),
            }
        }
        if hunks > 0 {
            self.hunks_changed.notify_one();
        }
        // A plugin keeps the count in view.
        if hunks > 0 && self.relay.is_none() {
            self.client.tell(&format!("{} from last time to review.", counted(hunks, "hunk")));
        }
    }

    /// Takes a prompt or a slash command. It returns once a turn has started, not when it ends.
    pub(in crate::lsp) async fn submit(self: &Arc<Self>, prompt: Prompt) -> Result<(), String> {
        let _order = self.conversation.order.lock().await;
        if let Some(command) = slash::own_command(&prompt.text) {
            let session = self.current_or_new()?;
            drop(session.run_own_command(command));
            return Ok(());
        }
        let text = prompt.text.clone();
        let (name, argument) = slash::parse(&text).unwrap_or_default();
        if !slash::is_built_in(name) || ["compact", "queue", "goal"].contains(&name) {
            let session = self.current_or_new()?;
            if let Typed::Turn(prompt) = slash::expand(&session, prompt).await? {
                self.start_turn(&session, *prompt);
                return Ok(());
            }
        }
        let said = match name {
            "new" => {
                self.switch_to(None);
                self.chat.restart(&[]);
                "New session.".to_owned()
            }
            "edit" => return self.edit_inline(argument).await,
            "fork" => self.fork().await?,
            "rewind" => return self.rewind(argument).await,
            "diff" => return self.show_changes(argument).await,
            "sessions" => self.list_sessions(argument).await?,
            "resume" => self.resume(argument).await?,
            "cancel"
                if self.live.all().iter().any(|session| session.is_busy() || session.runs_own_command()) =>
            {
                self.cancel_turns();
                return Ok(());
            }
            _ => slash::run(&self.concerned_by(name, argument)?, name, argument, true).await?,
        };
        self.chat.remark(&said);
        match said.contains('\n') {
            true if self.chat_buffer().is_some() => self.client.tell("The answer is in the chat."),
            true => self.client.answer(&said),
            false => self.client.tell(&said),
        }
        Ok(())
    }

    pub(in crate::lsp) fn start_turn(&self, session: &Arc<Session>, mut prompt: Prompt) {
        let waits = session.is_busy() && self.relay.is_none();
        let id = prompt.id.get_or_insert_with(Engine::new_session_id).clone();
        drop(session.prompt(prompt));
        if waits {
            let steers = session.queued().iter().any(|queued| queued.id == id && queued.steers);
            self.client.tell(if steers { STEERS } else { "Queued until the running turn ends." });
        }
    }

    /// After a restart, the last session is what the user has in mind.
    async fn current_or_last(self: &Arc<Self>) -> Result<Arc<Session>, String> {
        if self.current().is_none() {
            self.resume("").await?;
        }
        self.current_or_new()
    }

    async fn show_changes(self: &Arc<Self>, argument: &str) -> Result<(), String> {
        let page =
            format!("# Changes\n\n{}\n", diffs::slash(&self.current_or_last().await?, argument).await?);
        self.show_page("changes.md", false, Arc::new(move |_| page.clone())).await
    }

    /// Shows a preview in the page of what is pending. The code actions there confirm it.
    async fn rewind(self: &Arc<Self>, argument: &str) -> Result<(), String> {
        let session = self.current_or_last().await?;
        let said = slash::rewind::slash(&session, argument).await?;
        if session.pending_rewind().is_some() {
            return self.show_pending().await;
        }
        self.rewound(&session, &said).await
    }

    /// Says so, and shows the conversation as it now stands.
    pub(in crate::lsp) async fn rewound(&self, session: &Arc<Session>, said: &str) -> Result<(), String> {
        if self.is_current(session) {
            self.turn_to(session.clone()).await?;
            self.chat.remark(said);
        }
        self.client.tell(said.lines().next().unwrap_or_default());
        Ok(())
    }

    pub(in crate::lsp) fn cancel_turns(&self) {
        self.live.all().iter().for_each(|session| session.cancel());
    }

    /// The current session, unless the command is about something that only another one has.
    fn concerned_by(self: &Arc<Self>, command: &str, argument: &str) -> Result<Arc<Session>, String> {
        let first =
            argument.split(' ').next().filter(|first| ["stop", "type"].contains(&command) && first.len() > 3);
        let has_task = |session: &Arc<Session>| {
            first.is_some_and(|id| session.tasks().iter().any(|task| task.id.starts_with(id)))
        };
        if let Some(session) = self.live.all().into_iter().find(has_task) {
            return Ok(session);
        }
        let has_it = |session: &Arc<Session>| match command {
            "reject" => !session.files_with_proposals().is_empty(),
            "deny" => !session.approvals().is_empty(),
            "tasks" | "stop" | "type" => !session.running_tasks().is_empty(),
            _ => false,
        };
        self.current()
            .into_iter()
            .chain(self.live.all())
            .find(has_it)
            .map_or_else(|| self.current_or_new(), Ok)
    }

    pub(in crate::lsp) fn current_or_new(self: &Arc<Self>) -> Result<Arc<Session>, String> {
        self.current().map_or_else(|| self.start_session(&self.root, true), Ok)
    }

    /// The folder that a file belongs to, if it is not the session's.
    pub(in crate::lsp) fn other_folder(&self, session: &Session, path: &Path) -> Option<PathBuf> {
        self.folder_of(path).filter(|_| !path.starts_with(session.workspace().root()))
    }

    pub(in crate::lsp) fn start_session(
        self: &Arc<Self>,
        folder: &Path,
        is_current: bool,
    ) -> Result<Arc<Session>, String> {
        let session = live::start(self.clone(), folder).map_err(|error| error.to_string())?;
        if is_current {
            self.switch_to(Some(session.clone()));
        }
        if self.relay.is_some() {
            plugin::announce(&self.client.peer, &session, is_current);
        }
        Ok(session)
    }

    /// The session that is left finishes its work, and then gives up its processes. It is let go at once if it
    /// has no work and no hunks.
    fn switch_to(&self, next: Option<Arc<Session>>) {
        let left = std::mem::replace(&mut *self.conversation.current.lock(), next);
        // A client that opens sessions itself also closes them, and may be using several.
        let Some(left) = left.filter(|left| self.relay.is_none() && !self.is_current(left)) else { return };
        left.leave();
        if !left.is_busy() && left.workspace().review().is_empty() && left.running_tasks().is_empty() {
            self.live.remove(left.id());
        }
    }

    pub(in crate::lsp) async fn turn_to(&self, session: Arc<Session>) -> Result<(), String> {
        let events = match session.title().is_empty() || self.relay.is_some() {
            true => Vec::new(),
            false => self
                .live
                .engine
                .replay(session.id(), session.workspace())
                .await
                .map_err(|error| error.to_string())?,
        };
        self.switch_to(Some(session));
        self.chat.restart(&events);
        self.hunks_changed.notify_one();
        Ok(())
    }

    async fn resume(self: &Arc<Self>, id: &str) -> Result<String, String> {
        let id = match id {
            "" => {
                let current = self.current();
                let mut recent = self
                    .live
                    .engine
                    .recent(&self.root, 2)
                    .await
                    .map_err(|error| error.to_string())?
                    .into_iter();
                let other =
                    recent.find(|summary| current.as_ref().is_none_or(|current| current.id() != summary.id));
                other.ok_or("This workspace has no earlier session.")?.id
            }
            id => id.to_owned(),
        };
        let session = live::resume(self.clone(), &id, &self.root).await.map_err(|error| error.to_string())?;
        let said = format!("Resumed: {}", session.title());
        self.turn_to(session).await.map(|()| said)
    }

    async fn fork(self: &Arc<Self>) -> Result<String, String> {
        let (engine, current) =
            (&self.live.engine, self.current().filter(|session| !session.title().is_empty()));
        let current = current.ok_or("There is no conversation to fork. /resume brings one back.")?;
        let forked = async { engine.fork(&engine.find(current.id()).await?, None).await };
        self.resume(&forked.await.map_err(|error| error.to_string())?.id).await?;
        Ok(format!("This is a copy. `/resume {}` goes back to the first.", current.id()))
    }

    async fn list_sessions(&self, text: &str) -> Result<String, String> {
        let engine = &self.live.engine;
        let lines: Vec<String> = if text.is_empty() {
            let recent = engine.recent(&self.root, SESSIONS_LISTED).await;
            recent.map_err(|error| error.to_string())?.iter().map(summary_line).collect()
        } else {
            let found = engine.search(Some(&self.root), text, SESSIONS_LISTED as usize);
            let line = |found: &Match| {
                format!("{}: {}", summary_line(&found.session), one_line(&found.excerpt, 200))
            };
            found.await.map_err(|error| error.to_string())?.iter().map(line).collect()
        };
        Ok(match &lines[..] {
            [] if text.is_empty() => "This workspace has no sessions yet.".to_owned(),
            [] => "No session has that text.".to_owned(),
            _ => format!(
                "The latest sessions. `/resume ID` opens one; the start of an id will do.\n- {}",
                lines.join("\n- ")
            ),
        })
    }
}
