//! `/new`

use super::chat::Failure;
use super::command::{Call, Command, Kind, Outcome, Switch};

pub const COMMAND: Command =
    Command::new("new", "", "Start a new session", |call| Box::pin(run(call))).kind(Kind::Navigation);

#[derive(Debug, thiserror::Error)]
#[error("/new takes no text.")]
struct TakesNoText;

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    if !call.argument.is_empty() {
        return Err(TakesNoText.into());
    }
    Ok(Outcome::Switch(Switch::New))
}
