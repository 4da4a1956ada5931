//! `/withdraw`

use pillion_protocol::command;

use super::chat::Failure;
use super::command::{Call, Command, Kind, Outcome};
use crate::render::wording::fenced;

pub const COMMAND: Command =
    Command::new("withdraw", "", "Take back the messages that have not reached the model", |call| {
        Box::pin(run(call))
    })
    .kind(Kind::ChatAction);

#[derive(Debug, thiserror::Error)]
#[error("No message waits.")]
struct NothingWaits;

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    let withdrawn = call.session()?.send(command::Withdraw(None));
    if withdrawn.is_empty() {
        return Err(NothingWaits.into());
    }
    let texts: Vec<_> = withdrawn.iter().map(|queued| fenced("", &queued.text)).collect();
    Ok(Outcome::reply(format!("Withdrawn:\n{}", texts.join("\n"))))
}
