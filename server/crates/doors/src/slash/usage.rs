//! `/usage`

use super::chat::Failure;
use super::command::{Call, Command, Outcome};
use crate::render::usage;

pub const COMMAND: Command =
    Command::new("usage", "", "Show the tokens, context and dollars used", |call| Box::pin(run(call)));

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    Ok(Outcome::reply(usage::report(&*call.session()?)))
}
