//! Submits what the user sends, and shows what it has come to.

use std::path::Path;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use pillion_engine::{Services, Session};
use pillion_protocol::Prompt;

use super::chat::Chat;
use super::conversation::Conversation;
use super::error::Error;
use super::inline::InlineEdits;
use super::pages::{Cursor, Pages};
use super::pending;
use crate::live::Live;
use crate::lsp::client::Client;
use crate::slash::{self, Failure, Reply, Surface, Switch, Topic};
use crate::submit::{self, Submission, Submitted};

#[derive(PartialEq)]
pub enum Shown {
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
        }
    }

    /// Returns once a turn has started, and not when it ends.
    pub async fn submit(&self, prompt: Prompt) -> Result<Shown, Error> {
        self.submit_as(self.live.submissions.next_in_line(), prompt).await
    }

    /// Submits the chat's draft, which stays there if that fails or is cancelled.
    pub async fn send_draft(&self) -> Result<(), Error> {
        // The chat sends one draft at a time, and a cancel must also find one that waits for that.
        let submission = self.live.submissions.next_in_line();
        let submit =
            async |text| self.submit_as(submission, Prompt { text, ..Prompt::default() }).await.map(drop);
        self.chat.send_draft(submit).await
    }

    async fn submit_as(&self, mut submission: Submission, prompt: Prompt) -> Result<Shown, Error> {
        let answer = match submit::run(&mut submission, self, prompt).await? {
            Submitted::Turn(turn) => {
                self.conversation.tell_of_wait(&turn);
                None
            }
            Submitted::OwnCommand(_) => None,
            Submitted::Reply(reply) => self.route(reply).await?,
            Submitted::Switch(switch) => Some(self.switch(switch).await?),
            Submitted::Cancelled => return Err(Error::Cancelled),
        };
        Ok(answer.map_or(Shown::Done, |answer| self.answer(&answer)))
    }

    /// Shows a reply that has a place of its own, and returns the text of any other.
    async fn route(&self, Reply { text, topic }: Reply) -> Result<Option<String>, Error> {
        match topic {
            Topic::General => return Ok(Some(text)),
            Topic::Commented(session) => {
                // Otherwise the next prompt would start a new session, and leave the comment behind.
                if self.conversation.current().is_none() {
                    self.conversation.show(session).await?;
                }
                return Ok(Some(text));
            }
            Topic::Stopping => {}
            Topic::Changes => {
                self.pages.show("changes.md", Cursor::AtTop, move || format!("# Changes\n\n{text}\n")).await?
            }
            // The code actions on that page confirm it.
            Topic::RewindPreview => pending::show(&self.pages, &self.live).await?,
            Topic::RewindEnded(session) => self.conversation.show_rewound(&session, &text).await?,
        }
        Ok(None)
    }

    /// Returns what to tell the user.
    async fn switch(&self, switch: Switch) -> Result<String, Error> {
        Ok(match switch {
            Switch::New => {
                self.conversation.clear();
                "New session.".to_owned()
            }
            Switch::Latest => format!("Resumed: {}", self.conversation.resume_latest().await?.title()),
            Switch::Resume { id } => format!("Resumed: {}", self.conversation.resume(&id).await?.title()),
            Switch::Fork { copy, original } => {
                self.conversation.resume(&copy).await?;
                format!("This is a copy. `/resume {original}` goes back to the first.")
            }
        })
    }

    fn answer(&self, answer: &str) -> Shown {
        self.chat.remark(answer);
        if !answer.contains('\n') {
            self.client.tell(answer);
            return Shown::Done;
        }
        if self.chat.is_open() {
            self.client.tell("The answer is in the chat.");
        } else {
            self.client.answer(answer);
        }
        Shown::AnsweredInSeveralLines
    }
}

impl slash::Chat for Prompts {
    fn surface(&self) -> Surface {
        Surface::StockChat
    }

    fn services(&self) -> &Services {
        &self.live.hub
    }

    fn folder(&self) -> &Path {
        self.conversation.root()
    }

    fn shown(&self) -> Option<Arc<Session>> {
        self.conversation.current()
    }

    fn shown_or_new(&self) -> Result<Arc<Session>, Failure> {
        Ok(self.conversation.current_or_new()?)
    }

    fn shown_or_latest(&self) -> BoxFuture<'_, Result<Arc<Session>, Failure>> {
        Box::pin(async { Ok(self.conversation.current_or_latest().await?) })
    }

    fn sessions(&self) -> Vec<Arc<Session>> {
        self.live.all()
    }

    fn session_for_edit(&self, path: Option<&Path>) -> Result<Arc<Session>, Failure> {
        Ok(self.inline_edits.session_for(path)?)
    }
}
