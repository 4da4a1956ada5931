//! What a slash command is: its description, its input and its result.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use pillion_engine::Session;
use pillion_protocol::Prompt;
use tokio_util::sync::CancellationToken;

use super::chat::{Chat, Failure};

type Run = for<'a> fn(Call<'a>) -> BoxFuture<'a, Result<Outcome, Failure>>;

pub struct Command {
    pub name: &'static str,
    /// The form of the argument, as lists show it.
    pub hint: &'static str,
    pub description: &'static str,
    pub kind: Kind,
    pub takes_images: bool,
    /// Spaces at the start of the argument are a part of it.
    pub keeps_indentation: bool,
    /// It runs at once, ahead of whatever was submitted before it.
    pub is_urgent: bool,
    /// What `pillion exec` says to do in its place.
    pub advice_for_scripts: Option<&'static str>,
    pub run: Run,
}

/// What a command does, which decides where it is offered.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// It stands for a prompt, and works everywhere.
    Prompt,
    /// It acts and replies, in any editor.
    Action,
    /// An action that ACP editors have their own control for, so only chats list it.
    ChatAction,
    /// It moves between sessions. Plugins do that themselves, so only the stock chat runs it.
    Navigation,
}

impl Command {
    pub const fn new(name: &'static str, hint: &'static str, description: &'static str, run: Run) -> Self {
        Self {
            name,
            hint,
            description,
            kind: Kind::Action,
            takes_images: false,
            keeps_indentation: false,
            is_urgent: false,
            advice_for_scripts: None,
            run,
        }
    }

    pub const fn kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    pub const fn takes_images(self) -> Self {
        Self { takes_images: true, ..self }
    }

    pub const fn keeps_indentation(self) -> Self {
        Self { keeps_indentation: true, ..self }
    }

    pub const fn urgent(self) -> Self {
        Self { is_urgent: true, ..self }
    }

    pub const fn in_scripts(self, advice: &'static str) -> Self {
        Self { advice_for_scripts: Some(advice), ..self }
    }
}

/// One use of a command.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    /// The text after the command's name.
    pub argument: &'a str,
    /// All that was submitted, with its images and mentions.
    pub prompt: &'a Prompt,
    pub chat: &'a dyn Chat,
    /// All of the built-in commands.
    pub commands: &'static [Command],
    pub cancel: &'a CancellationToken,
    /// Cancels the chat's other submissions that are no turn yet, and returns whether there were any.
    pub cancel_others: &'a (dyn Fn() -> bool + Sync),
}

impl Call<'_> {
    /// The session that the user sees. One is started if need be.
    pub fn session(&self) -> Result<Arc<Session>, Failure> {
        self.chat.shown_or_new()
    }

    /// The session that the user sees, unless only another one has what the command is about.
    pub fn session_where(&self, has_it: impl Fn(&Session) -> bool) -> Result<Arc<Session>, Failure> {
        let mut sessions = self.chat.shown().into_iter().chain(self.chat.sessions());
        sessions.find(|session| has_it(session)).map_or_else(|| self.session(), Ok)
    }

    /// Drops the work if the user cancels. A command waits for a server in this way, but never for a write, which
    /// must not stop halfway. The cancel wins if both are ready.
    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.cancel.run_until_cancelled(work).await.filter(|_| !self.cancel.is_cancelled())
    }
}

pub enum Outcome {
    /// A turn is to be started.
    Turn {
        session: Arc<Session>,
        prompt: Box<Prompt>,
    },
    Reply(Reply),
    Switch(Switch),
    /// The user cancelled before the command had any effect.
    Cancelled,
}

impl Outcome {
    pub fn turn(session: Arc<Session>, prompt: Prompt) -> Self {
        Self::Turn { session, prompt: Box::new(prompt) }
    }

    pub fn reply(text: impl Into<String>) -> Self {
        Self::Reply(Reply { text: text.into(), topic: Topic::General })
    }
}

/// What a command tells the user.
pub struct Reply {
    /// Markdown.
    pub text: String,
    pub topic: Topic,
}

/// What a reply is about, for a door that shows some replies in a place of their own.
pub enum Topic {
    General,
    /// Work was cancelled, and will report its own end.
    Stopping,
    /// The diffs of past turns.
    Changes,
    /// A rewind that waits to be confirmed.
    RewindPreview,
    /// This session's rewind was confirmed or dropped, so its conversation may have changed.
    RewindEnded(Arc<Session>),
    /// A comment waits for this session's next prompt.
    Commented(Arc<Session>),
}

/// The session that the door is to show from now on.
pub enum Switch {
    /// None, until the next prompt starts one.
    New,
    /// The workspace's latest, other than the one that is shown.
    Latest,
    /// A stored one, by its id or the start of that.
    Resume { id: String },
    /// A copy that has just been stored. Both fields are ids.
    Fork { copy: String, original: String },
}
