//! `/continue`

use pillion_protocol::Prompt;

use super::chat::Failure;
use super::command::{Call, Command, Kind, Outcome};

pub const COMMAND: Command =
    Command::new("continue", "", "Go on with a turn that was interrupted", |call| Box::pin(run(call)))
        .kind(Kind::Prompt);

const FOR_MODEL: &str = "Your last turn was interrupted, and the user did not cancel it. Go on from where it stopped. A call \
                         that was interrupted may have run in part, so look before you repeat it.";

#[derive(Debug, thiserror::Error)]
#[error("The last turn was not interrupted, so there is nothing to continue.")]
struct NotInterrupted;

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    let session = call.chat.shown_or_latest().await?;
    if !session.was_interrupted() {
        return Err(NotInterrupted.into());
    }
    let prompt = Prompt { text: "/continue".to_owned(), context: FOR_MODEL.to_owned(), ..Prompt::default() };
    Ok(Outcome::turn(session, prompt))
}
