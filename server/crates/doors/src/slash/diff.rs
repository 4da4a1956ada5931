//! `/diff [N]`

use std::num::NonZeroUsize;

use super::chat::Failure;
use super::command::{Call, Command, Outcome, Reply, Topic};
use crate::render::diffs;

pub const COMMAND: Command =
    Command::new("diff", "[N]", "Show what the last N turns changed in the files", |call| {
        Box::pin(run(call))
    })
    .in_scripts("To see what a session has changed, use `pillion sessions diff ID`.");

#[derive(Debug, thiserror::Error)]
#[error("/diff takes a number of turns, as in /diff 3; not `{0}`.")]
struct NotTurns(String);

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    let session = call.chat.shown_or_latest().await?;
    let turns = match call.argument {
        "" => 1,
        number => number.parse::<NonZeroUsize>().map_err(|_| NotTurns(number.to_owned()))?.get(),
    };
    let text = diffs::markdown(session.workspace(), &session.past_changes(turns).await?);
    Ok(Outcome::Reply(Reply { text, topic: Topic::Changes }))
}
