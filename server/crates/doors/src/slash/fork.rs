//! `/fork [TURN]`
//!
//! The plugins carry this command out themselves, and must read `TURN` in the same way.

use std::num::NonZeroU32;

use super::chat::Failure;
use super::command::{Call, Command, Kind, Outcome, Switch};

pub const COMMAND: Command = Command::new(
    "fork",
    "[TURN]",
    "Go on in a copy of this conversation, up to the end of that turn",
    |call| Box::pin(run(call)),
)
.kind(Kind::Navigation);

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("A fork takes the number of a turn, counted from 1, or nothing.")]
    NotATurn,
    #[error("There is no conversation to fork. /resume brings one back.")]
    NoConversation,
}

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    let turn = match call.argument {
        "" => None,
        number => Some(number.parse::<NonZeroU32>().map_err(|_| Error::NotATurn)?.get()),
    };
    let original = call.chat.shown().filter(|session| !session.title().is_empty());
    let original = original.ok_or(Error::NoConversation)?.id().to_owned();
    let services = call.chat.services();
    let copy = services.history.fork(&services.history.find(&original).await?, turn).await?.id;
    Ok(Outcome::Switch(Switch::Fork { copy, original }))
}
