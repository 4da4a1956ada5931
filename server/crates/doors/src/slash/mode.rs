//! `/mode [MODE]`

use pillion_protocol::{Mode, command};

use super::chat::Failure;
use super::command::{Call, Command, Outcome};

pub const COMMAND: Command =
    Command::new("mode", "[MODE]", "Show or change the mode", |call| Box::pin(run(call)));

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    let session = call.session()?;
    if !call.argument.is_empty() {
        session.send(command::SetMode(call.argument.parse::<Mode>()?));
    }
    let mode = session.mode();
    Ok(Outcome::reply(format!("Mode: {}. {}.", mode.name(), mode.description())))
}
