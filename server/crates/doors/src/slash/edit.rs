//! `/edit [PATH:LINES] TEXT`

use super::chat::Failure;
use super::command::{Call, Command, Kind, Outcome};
use super::place::Placed;

pub const COMMAND: Command = Command::new(
    "edit",
    "[PATH:LINES] TEXT",
    "Rewrite these lines in one request; with no place, refine the last",
    |call| Box::pin(run(call)),
)
.kind(Kind::Prompt);

#[derive(Debug, thiserror::Error)]
#[error("Say what to do, as in /edit src/main.rs:10-20 Handle the empty list.")]
struct NoInstruction;

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    let place = Placed::parse(&*call.session()?, call.argument);
    let names_file = place.lines.is_some() || place.path.is_file();
    let session = call.chat.session_for_edit(names_file.then_some(&place.path))?;
    // The session that takes the edit may work in another folder.
    let place = Placed::parse(&session, call.argument);
    let is_file = place.path.is_file() || session.workspace().buffers().text(&place.path).is_some();
    let prepare = async {
        Ok::<_, Failure>(match place.lines.or(is_file.then_some(1..=usize::MAX)) {
            Some(lines) if !place.rest.is_empty() => {
                session.inline_edit(place.name.as_ref(), lines, place.rest, None).await?
            }
            None if !call.argument.is_empty() => session.refined_edit(call.argument).await?,
            _ => return Err(NoInstruction.into()),
        })
    };
    let Some(prompt) = call.unless_cancelled(prepare).await else { return Ok(Outcome::Cancelled) };
    Ok(Outcome::turn(session, prompt?))
}
