//! The one way to submit typed text: a prompt, a slash command, a custom command or a `!command`.
//!
//! A door takes a `Submission` from its `Submissions`, runs it, and shows what it has come to. The engine knows of
//! a prompt only once it is a turn. Before that it may wait in line, or for an MCP server, and a cancel finds it here.

mod pending;
mod turn;

use std::sync::Arc;

use futures_util::future::BoxFuture;
use pillion_engine::{Session, SessionError};
use pillion_protocol::{CallStatus, Prompt, command};
use tokio_util::sync::CancellationToken;

pub use self::pending::{Submission, Submissions};
pub use self::turn::{Turn, Wait};
use crate::slash::{self, Call, Chat, Error, Outcome, Reply, Surface, Switch};

/// What submitted text has come to.
pub enum Submitted {
    /// A turn has started, or waits for the one that runs.
    Turn(Turn),
    /// A `!command` has started. The future gives how it ended, and the command goes on if that is dropped.
    OwnCommand(BoxFuture<'static, Option<CallStatus>>),
    Reply(Reply),
    /// The door is to show another session. Only `Surface::StockChat` gets this.
    Switch(Switch),
    /// The user cancelled before the text had any effect.
    Cancelled,
}

/// Keep the submission until the result is carried out, since the next one in line waits for that.
pub async fn run(submission: &mut Submission, chat: &dyn Chat, prompt: Prompt) -> Result<Submitted, Error> {
    if !slash::is_urgent(&prompt.text) {
        submission.wait_in_line().await;
    }
    if submission.token().is_cancelled() {
        return Ok(Submitted::Cancelled);
    }
    if let Some(session) = chat.shown() {
        session.show_to(submission.client()).await;
    }
    // A `!command` runs without approval, and a script's prompt may hold text that its author has not written.
    if let Some(command) = own_command(&prompt.text).filter(|_| chat.surface() != Surface::Script) {
        let ended =
            chat.shown_or_new()?.send_from(submission.client(), command::RunCommand(command.to_owned()));
        return Ok(Submitted::OwnCommand(Box::pin(async { ended.await.map(|outcome| outcome.status) })));
    }
    let call = Call {
        argument: "",
        prompt: &prompt,
        chat,
        commands: slash::COMMANDS,
        cancel: submission.token(),
        cancel_others: &|| submission.cancel_others(),
    };
    Ok(match slash::run(call).await? {
        Outcome::Turn { session, prompt: expanded } => {
            Submitted::Turn(Turn::start(session, submission.client(), Prompt { id: prompt.id, ..*expanded }))
        }
        Outcome::Reply(reply) => Submitted::Reply(reply),
        Outcome::Switch(switch) => Submitted::Switch(switch),
        Outcome::Cancelled => Submitted::Cancelled,
    })
}

/// Starts a turn with a prompt that the editor has made and nobody has typed, such as an inline edit. `None` if
/// the user cancels while the prompt is being made.
pub async fn prepared(
    submissions: &Submissions,
    session: &Arc<Session>,
    prompt: impl Future<Output = Result<Prompt, SessionError>>,
) -> Result<Option<Turn>, SessionError> {
    let submission = submissions.for_session(session.id(), CancellationToken::new());
    session.show_to(&submissions.client).await;
    let prompt = submission.token().run_until_cancelled(prompt).await.transpose()?;
    Ok(prompt.map(|prompt| Turn::start(session.clone(), &submissions.client, prompt)))
}

/// The command of a `!command`. Markdown's `![image]`, `!!` and `!=` start ordinary prompts.
pub fn own_command(text: &str) -> Option<&str> {
    let command = text.trim().strip_prefix('!').filter(|rest| !rest.starts_with(['[', '!', '=']))?.trim();
    Some(command).filter(|command| !command.is_empty())
}
