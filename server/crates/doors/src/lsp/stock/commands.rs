//! Carries out commands and code actions. The request returns at once, and a failure is shown as a message.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pillion_engine::{Place, Session};
use pillion_process::Task;
use pillion_protocol::wire::{ShowParams, methods};
use pillion_protocol::{AnnotationKind, Mention, Prompt, RewindScope, command};
use pillion_text::name_in;
use tower_lsp_server::ls_types as lsp;

use super::action::{Action, Topic};
use super::chat::Chat;
use super::command::{Command, InvalidCommand};
use super::conversation::Conversation;
use super::error::Error;
use super::inline::InlineEdits;
use super::pages::Pages;
use super::prompts::{Prompts, Shown};
use super::{pending, task_page};
use crate::annotations;
use crate::api::send;
use crate::live::Live;
use crate::lsp::client::Client;
use crate::lsp::quirks::helix;
use crate::lsp::sync::Documents;
use crate::ranges::{self, lines};
use crate::render::rewind;
use crate::render::wording::counted;
use crate::review::Verb;
use crate::submit;

/// How many lines on each side of a diagnostic go with the prompt.
const SURROUNDING_LINES: usize = 20;

pub struct Commands {
    pub(super) live: Arc<Live>,
    pub(super) client: Client,
    pub(super) documents: Documents,
    pub(super) chat: Arc<Chat>,
    pub(super) pages: Arc<Pages>,
    pub(super) conversation: Arc<Conversation>,
    pub(super) inline_edits: Arc<InlineEdits>,
    pub(super) prompts: Arc<Prompts>,
}

impl Commands {
    /// Starts a command in a task.
    pub fn execute(self: &Arc<Self>, params: lsp::ExecuteCommandParams) -> Result<(), InvalidCommand> {
        let command = Command::parse(params, &self.client.capabilities.quirks)?;
        let commands = self.clone();
        tokio::spawn(async move {
            let outcome = match command {
                Command::Prompt(text) => commands.prompt(text).await,
                Command::Action(action) => commands.act(action).await,
            };
            match outcome {
                Ok(()) => {}
                Err(cancelled @ Error::Cancelled) => commands.client.tell(&cancelled.to_string()),
                Err(error) => commands.client.error(error),
            }
        });
        Ok(())
    }

    async fn prompt(&self, text: String) -> Result<(), Error> {
        let opens_chat =
            self.client.capabilities.quirks.has_one_message_line && helix::opens_chat_for_answer(&text);
        let submitted = self.prompts.submit(Prompt { text, ..Prompt::default() }).await?;
        if opens_chat && submitted == Shown::AnsweredInSeveralLines {
            self.chat.show().await?;
            self.client.tell("The answer is in the chat.");
        }
        Ok(())
    }

    async fn act(&self, action: Action) -> Result<(), Error> {
        if self.show_in_plugin(&action) {
            return Ok(());
        }
        match action {
            Action::Decide { verb, hunks } => self.decide(verb, hunks.into_iter().collect()).await?,
            Action::Answer { approval, answer } => self.answer(approval, answer),
            Action::ShowChat => self.chat.show().await?,
            Action::ShowPending => pending::show(&self.pages, &self.live).await?,
            Action::ShowTask { id } => match self.task(&id) {
                Some(task) => task_page::show(&self.pages, task).await?,
                None => self.tell_stale(),
            },
            Action::TypeIntoTask { id } => self.chat.show_with(&format!("/type {id} ")).await?,
            Action::StopTask { id } => match self.task(&id).filter(|task| task.status().is_alive()) {
                Some(_) => {
                    self.live.all().iter().for_each(|session| session.send(command::StopTask(id.clone())))
                }
                None => self.tell_stale(),
            },
            Action::Send => self.prompts.send_draft().await?,
            Action::Cancel => self.prompt("/cancel".to_owned()).await?,
            Action::Rewind { preview, files, conversation, commands } => {
                self.confirm_rewind(preview, RewindScope { files, conversation, commands }).await?
            }
            Action::CancelRewind => self.cancel_rewinds(),
            Action::DoComment { path, line, instruction, selected } => {
                if !self.inline_edits.start_from_comment(&path, line, &instruction, selected).await? {
                    self.tell_stale();
                }
            }
            Action::BeginEdit { path, range } => {
                let start = format!("/edit {} ", self.place(&path, range));
                self.chat.show_with(&start).await?
            }
            Action::BeginComment { path, range } => {
                let start = format!("/comment {} ", self.place(&path, range));
                self.chat.show_with(&start).await?
            }
            Action::SendComments => self.send_comments().await?,
            Action::RemoveAnnotations { ids } => {
                if annotations::remove(&self.live.all(), &ids) == 0 {
                    self.tell_stale();
                }
            }
            Action::Ask { topic, path, range } => self.ask(topic, path, range).await?,
        }
        Ok(())
    }

    /// Returns false unless the editor has a plugin, and that has a view of its own for the action.
    fn show_in_plugin(&self, action: &Action) -> bool {
        let uri = |path| self.documents.uri(path).map(|uri| uri.as_str().to_owned()).unwrap_or_default();
        let view = match action {
            _ if !self.client.capabilities.is_plugin => return false,
            Action::ShowChat => ShowParams::Chat,
            Action::ShowPending => ShowParams::Pending,
            Action::ShowTask { id } | Action::TypeIntoTask { id } => ShowParams::Task { task_id: id.clone() },
            Action::BeginEdit { path, range } => {
                ShowParams::Edit { uri: uri(path), range: ranges::to_wire(*range) }
            }
            Action::BeginComment { path, range } => {
                ShowParams::Comment { uri: uri(path), range: ranges::to_wire(*range) }
            }
            _ => return false,
        };
        send::notification::<methods::Show>(&self.client.peer, view);
        true
    }

    fn tell_stale(&self) {
        self.client.tell("That action is out of date, so nothing was done.");
    }

    fn task(&self, id: &str) -> Option<Arc<Task>> {
        self.live.all().iter().find_map(|session| session.task(id))
    }

    async fn decide(&self, verb: Verb, hunks: HashSet<u64>) -> Result<(), Error> {
        let sessions = self.live.all();
        let decided = verb.decide(&self.live.hub.client, &sessions, None, &hunks).await?;
        match hunks.len().saturating_sub(decided) {
            0 => {}
            _ if decided == 0 => self.tell_stale(),
            left => self.client.tell(&format!("Left {} that had changed meanwhile.", counted(left, "hunk"))),
        }
        Ok(())
    }

    async fn send_comments(&self) -> Result<(), Error> {
        let mut sessions = self.live.all();
        sessions.retain(|session| !annotations::of_kind(session, AnnotationKind::Comment).is_empty());
        if sessions.is_empty() {
            self.tell_stale();
        }
        for session in sessions {
            let prompt = async { Ok(Prompt::for_comments()) };
            if let Some(turn) = submit::prepared(&self.live.submissions, &session, prompt).await? {
                self.conversation.tell_of_wait(&turn);
            }
        }
        Ok(())
    }

    fn answer(&self, approval_id: u64, answer_index: usize) {
        let answer_in = |session: &Arc<Session>| {
            let approval = session.approvals().into_iter().find(|approval| approval.id == approval_id);
            let answer =
                approval.and_then(|approval| approval.question.answers().into_iter().nth(answer_index));
            answer.is_some_and(|answer| session.send(command::AnswerQuestion(approval_id, answer)))
        };
        if !self.live.all().iter().any(answer_in) {
            self.tell_stale();
        }
    }

    async fn confirm_rewind(&self, preview: u64, scope: RewindScope) -> Result<(), Error> {
        let has_preview =
            |session: &Arc<Session>| session.pending_rewind().is_some_and(|shown| shown.id == preview);
        let Some(session) = self.live.all().into_iter().find(has_preview) else {
            self.tell_stale();
            return Ok(());
        };
        session.turn_to(&self.live.hub.client).await;
        let done = session.send(command::ConfirmRewind(preview, scope)).await?;
        let summary = rewind::confirmation(&session, &done, scope).await;
        self.conversation.show_rewound(&session, &summary).await
    }

    fn cancel_rewinds(&self) {
        let cancelled = self.live.all().iter().filter(|session| session.send(command::CancelRewind)).count();
        if cancelled == 0 {
            self.tell_stale();
        }
    }

    async fn ask(&self, topic: Topic, path: PathBuf, range: lsp::Range) -> Result<(), Error> {
        self.conversation.switch_to_folder_of(&path)?;
        let Some(prompt) = self.prompt_about(&topic, path, range) else {
            self.tell_stale();
            return Ok(());
        };
        self.prompts.submit(prompt).await?;
        // An explanation changes no file, so the chat is the only place to see it.
        if matches!(topic, Topic::Selection) && !self.show_in_plugin(&Action::ShowChat) {
            self.chat.show().await?;
        }
        Ok(())
    }

    fn place(&self, path: &Path, range: lsp::Range) -> Place {
        let name = name_in(&self.conversation.current_root(), path);
        let lines = lines(range);
        Place { name, lines: Some(lines.start() + 1..=lines.end() + 1) }
    }

    /// `None` if the place is no longer there.
    fn prompt_about(&self, topic: &Topic, path: PathBuf, range: lsp::Range) -> Option<Prompt> {
        let document = self.documents.text(&path)?;
        let place = self.place(&path, range);
        let prompt = |text, context: &str, excerpt| Prompt {
            text,
            context: context.to_owned(),
            mentions: vec![Mention { path, excerpt: Some(excerpt) }],
            ..Prompt::default()
        };
        Some(match topic {
            Topic::Diagnostic(message) => {
                let first = lines(range).start().saturating_sub(SURROUNDING_LINES);
                let count = lines(range).end() + 1 + SURROUNDING_LINES - first;
                let around = document.get_lines_at(first)?.take(count).map(String::from).collect();
                prompt(format!("Fix this at {place}: {message}"), "", around)
            }
            Topic::Selection => {
                let selected = document.byte_slice(self.client.span(&document, range).range()).to_string();
                prompt(format!("Explain {place}"), "This is the user's selection.", selected)
            }
        })
    }
}
