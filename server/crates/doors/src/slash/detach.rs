//! `/detach`

use pillion_protocol::command;

use super::chat::Failure;
use super::command::{Call, Command, Outcome};

pub const COMMAND: Command =
    Command::new("detach", "", "Let this session's work run to its end with no editor", |call| {
        Box::pin(run(call))
    });

#[derive(Debug, thiserror::Error)]
#[error(
    "This session runs in the editor's own Pillion, which ends with it. Only a session of `pillion lsp` can be detached."
)]
struct NoHost;

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    if !call.chat.services().is_host() {
        return Err(NoHost.into());
    }
    let session = call.session()?;
    session.send(command::Detach);
    Ok(Outcome::reply(match session.is_busy() {
        true => "Detached. The work goes on if you quit, and a question waits for your return.",
        false => {
            "Detached. The tasks and the next prompt's turn go on if you quit, and a question waits for your return."
        }
    }))
}
