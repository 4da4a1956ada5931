//! `/resume [ID]`

use super::chat::Failure;
use super::command::{Call, Command, Kind, Outcome, Switch};

pub const COMMAND: Command =
    Command::new("resume", "[ID]", "Go back to a session; the latest by default", |call| Box::pin(run(call)))
        .kind(Kind::Navigation);

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    Ok(Outcome::Switch(match call.argument {
        "" => Switch::Latest,
        id => Switch::Resume { id: id.to_owned() },
    }))
}
