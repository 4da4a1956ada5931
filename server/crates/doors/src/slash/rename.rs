//! `/rename TITLE`

use super::chat::Failure;
use super::command::{Call, Command, Outcome};
use super::stored;

pub const COMMAND: Command =
    Command::new("rename", "TITLE", "Give this session another title", |call| Box::pin(run(call)));

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    let summary = stored::summary(&*call.session()?).await?;
    call.chat.services().history.rename(&summary, call.argument).await?;
    Ok(Outcome::reply("Renamed."))
}
