//! `/queue TEXT`

use pillion_protocol::Prompt;

use super::chat::{Failure, OneSession, Surface};
use super::command::{Call, Command, Kind, Outcome};
use super::dispatch::{self, Meaning};

const NAME: &str = "queue";

pub const COMMAND: Command =
    Command::new(NAME, "TEXT", "Send this after the running turn, and not at its next step", |call| {
        Box::pin(run(call))
    })
    .kind(Kind::Prompt)
    .takes_images();

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("Say what to send, as in /queue Now add a test.")]
    NoText,
    #[error("One /queue is enough.")]
    Repeated,
}

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    if call.argument.is_empty() {
        return Err(Error::NoText.into());
    }
    if dispatch::parse(call.commands, call.argument).is_some_and(|(name, _)| name == NAME) {
        return Err(Error::Repeated.into());
    }
    let later = Prompt { text: call.argument.to_owned(), is_for_later: true, ..call.prompt.clone() };
    // Even a queued `/edit` waits for this session, where it would otherwise go to an idle one.
    let chat = OneSession { session: call.session()?, surface: Surface::Script };
    let queued = Call { chat: &chat, prompt: &later, ..call };
    match dispatch::meaning(&queued).await? {
        Meaning::Outcome(outcome) => Ok(outcome),
        Meaning::BuiltIn(command, argument) if command.kind == Kind::Prompt => {
            (command.run)(Call { argument, ..queued }).await
        }
        // Only a prompt can wait, so any other command goes to the model as text.
        Meaning::BuiltIn(..) | Meaning::Unknown(_) => Ok(Outcome::turn(chat.session.clone(), later.clone())),
    }
}
