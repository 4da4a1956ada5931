//! `/effort [EFFORT|default]`

use pillion_protocol::command;

use super::chat::Failure;
use super::command::{Call, Command, Outcome};

pub const COMMAND: Command =
    Command::new("effort", "[EFFORT|default]", "Show or change how hard the model reasons", |call| {
        Box::pin(run(call))
    });

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    let session = call.session()?;
    if !call.argument.is_empty() {
        session.send(call.argument.parse::<command::SetEffort>()?);
    }
    let effort = session.effort().map_or("the provider's default", |effort| effort.name());
    Ok(Outcome::reply(format!("Reasoning effort: {effort}")))
}
