//! `/deny [REASON]`

use pillion_protocol::{Answer, command};

use super::chat::Failure;
use super::command::{Call, Command, Kind, Outcome};

pub const COMMAND: Command =
    Command::new("deny", "[REASON]", "Deny what waits for approval, and tell the model why", |call| {
        Box::pin(run(call))
    })
    .kind(Kind::ChatAction);

#[derive(Debug, thiserror::Error)]
#[error("Nothing waits for approval.")]
struct NothingWaits;

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    let session = call.session_where(|session| !session.approvals().is_empty())?;
    let approval = session.approvals().into_iter().next().ok_or(NothingWaits)?;
    let reason = Some(call.argument.to_owned()).filter(|reason| !reason.is_empty());
    session.send(command::AnswerQuestion(approval.id, Answer::Deny { reason }));
    Ok(Outcome::reply(format!("Denied: {}", approval.card.title)))
}
