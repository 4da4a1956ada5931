//! `/trust`

use pillion_protocol::command;

use super::chat::Failure;
use super::command::{Call, Command, Outcome};
use crate::render::wording::project_settings;

pub const COMMAND: Command =
    Command::new("trust", "", "Let this project's own settings take effect", |call| Box::pin(run(call)));

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    let project = call.session()?.send(command::Trust).await?;
    Ok(Outcome::reply(format!("Trusted, until any of this changes.\n\n{}", project_settings(&project))))
}
