//! Takes what the user sends: a prompt, a `!` command or a slash command.

use std::sync::Arc;

use pillion_engine::past::Match;
use pillion_engine::{Prompt, Session};
use pillion_text::one_line;
use tokio::sync::{Mutex, MutexGuard};

use super::chat::Chat;
use super::conversation::Conversation;
use super::error::Error;
use super::inline::InlineEdits;
use super::pages::{Cursor, Pages};
use super::pending;
use crate::live::Live;
use crate::lsp::client::Client;
use crate::render::diffs;
use crate::render::sessions::summary_line;
use crate::slash::{self, Typed};

const SESSIONS_LISTED: u32 = 15;

#[derive(PartialEq)]
pub enum Submitted {
    Done,
    /// It was a slash command whose answer does not fit a line.
    AnsweredInSeveralLines,
}

pub struct Prompts {
    live: Arc<Live>,
    client: Client,
    chat: Arc<Chat>,
    pages: Arc<Pages>,
    conversation: Arc<Conversation>,
    inline_edits: Arc<InlineEdits>,
    /// Keeps what the user sends in order, since some commands wait for the history.
    order: Mutex<()>,
}

impl Prompts {
    pub fn new(
        live: &Arc<Live>,
        client: &Client,
        chat: &Arc<Chat>,
        pages: &Arc<Pages>,
        conversation: &Arc<Conversation>,
        inline_edits: &Arc<InlineEdits>,
    ) -> Self {
        Self {
            live: live.clone(),
            client: client.clone(),
            chat: chat.clone(),
            pages: pages.clone(),
            conversation: conversation.clone(),
            inline_edits: inline_edits.clone(),
            order: Mutex::default(),
        }
    }

    /// Makes whatever the user sends wait until the guard is dropped.
    pub async fn hold(&self) -> MutexGuard<'_, ()> {
        self.order.lock().await
    }

    /// Returns once a turn has started, and not when it ends.
    pub async fn submit(&self, prompt: Prompt) -> Result<Submitted, Error> {
        let _order = self.hold().await;
        let Some(answer) = self.carry_out(prompt).await? else { return Ok(Submitted::Done) };
        self.chat.remark(&answer);
        if !answer.contains('\n') {
            self.client.tell(&answer);
            return Ok(Submitted::Done);
        }
        if self.chat.is_open() {
            self.client.tell("The answer is in the chat.");
        } else {
            self.client.answer(&answer);
        }
        Ok(Submitted::AnsweredInSeveralLines)
    }

    /// Returns the answer of a slash command that has one.
    async fn carry_out(&self, prompt: Prompt) -> Result<Option<String>, Error> {
        if let Some(command) = slash::own_command(&prompt.text) {
            drop(self.conversation.current_or_new()?.run_own_command(command));
            return Ok(None);
        }
        let text = prompt.text.clone();
        let (name, argument) = slash::parse(&text).unwrap_or_default();
        if !slash::is_built_in(name) || ["compact", "queue", "goal"].contains(&name) {
            let session = self.conversation.current_or_new()?;
            if let Typed::Turn(prompt) = slash::expand(&session, prompt).await.map_err(Error::refused)? {
                self.conversation.start_turn(&session, *prompt);
                return Ok(None);
            }
        }
        let is_working = |session: &Arc<Session>| session.is_busy() || session.runs_own_command();
        match name {
            "new" => {
                self.conversation.clear();
                Ok(Some("New session.".to_owned()))
            }
            "edit" => self.inline_edits.start_from_slash_command(argument).await.map(|()| None),
            "rewind" => self.rewind(argument).await.map(|()| None),
            "diff" => self.show_changes(argument).await.map(|()| None),
            "fork" => self.fork().await.map(Some),
            "sessions" => self.list_sessions(argument).await.map(Some),
            "resume" => self.resume(argument).await.map(Some),
            "cancel" if self.live.all().iter().any(is_working) => {
                self.conversation.cancel_all_turns();
                Ok(None)
            }
            _ => {
                let session = self.session_concerned_by(name, argument)?;
                slash::run(&session, name, argument, true).await.map(Some).map_err(Error::refused)
            }
        }
    }

    /// The current session, unless the command is about something that only another one has.
    fn session_concerned_by(&self, command: &str, argument: &str) -> Result<Arc<Session>, Error> {
        let task_id =
            argument.split(' ').next().filter(|word| ["stop", "type"].contains(&command) && word.len() > 3);
        let has_named_task = |session: &Arc<Session>| {
            task_id.is_some_and(|id| session.tasks().iter().any(|task| task.id.starts_with(id)))
        };
        if let Some(session) = self.live.all().into_iter().find(has_named_task) {
            return Ok(session);
        }
        let has_subject = |session: &Arc<Session>| match command {
            "reject" => !session.files_with_proposals().is_empty(),
            "deny" => !session.approvals().is_empty(),
            "tasks" | "stop" | "type" => !session.running_tasks().is_empty(),
            _ => false,
        };
        let mut sessions = self.conversation.current().into_iter().chain(self.live.all());
        sessions.find(has_subject).map_or_else(|| self.conversation.current_or_new(), Ok)
    }

    async fn show_changes(&self, argument: &str) -> Result<(), Error> {
        let session = self.conversation.current_or_latest().await?;
        let changes = diffs::slash(&session, argument).await.map_err(Error::refused)?;
        self.pages.show("changes.md", Cursor::AtTop, move || format!("# Changes\n\n{changes}\n")).await
    }

    /// Shows a preview in the page of what is pending. The code actions there confirm it.
    async fn rewind(&self, argument: &str) -> Result<(), Error> {
        let session = self.conversation.current_or_latest().await?;
        let summary = slash::rewind::slash(&session, argument).await.map_err(Error::refused)?;
        if session.pending_rewind().is_some() {
            return pending::show(&self.pages, &self.live).await;
        }
        self.conversation.show_rewound(&session, &summary).await
    }

    async fn resume(&self, id: &str) -> Result<String, Error> {
        let session = match id {
            "" => self.conversation.resume_latest().await?,
            id => self.conversation.resume(id).await?,
        };
        Ok(format!("Resumed: {}", session.title()))
    }

    async fn fork(&self) -> Result<String, Error> {
        let original = self.conversation.fork().await?;
        Ok(format!("This is a copy. `/resume {}` goes back to the first.", original.id()))
    }

    async fn list_sessions(&self, text: &str) -> Result<String, Error> {
        let engine = &self.live.engine;
        let root = self.conversation.root();
        let lines: Vec<String> = if text.is_empty() {
            engine.recent(root, SESSIONS_LISTED).await?.iter().map(summary_line).collect()
        } else {
            let found = engine.search(Some(root), text, SESSIONS_LISTED as usize);
            let line = |found: &Match| {
                format!("{}: {}", summary_line(&found.session), one_line(&found.excerpt, 200))
            };
            found.await?.iter().map(line).collect()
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
