//! `/sandbox`

use super::chat::Failure;
use super::command::{Call, Command, Outcome};

pub const COMMAND: Command =
    Command::new("sandbox", "", "Say which protection commands run under", |call| Box::pin(run(call)));

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    let session = call.session()?;
    session.reload_config().await?;
    Ok(Outcome::reply(session.protection().await.describe(&session.config())))
}
