//! `/cancel`
//!
//! It also ends whatever was submitted before it and is no turn yet.

use pillion_protocol::command;

use super::chat::Failure;
use super::command::{Call, Command, Kind, Outcome, Reply, Topic};

pub const COMMAND: Command =
    Command::new("cancel", "", "Stop the turn", |call| Box::pin(run(call))).kind(Kind::ChatAction).urgent();

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    let had_submissions = (call.cancel_others)();
    let sessions = call.chat.sessions();
    if !had_submissions && !sessions.iter().any(|session| session.is_busy() || session.runs_own_command()) {
        return Ok(Outcome::reply("No turn is running."));
    }
    for session in sessions {
        session.send(command::Cancel);
    }
    Ok(Outcome::Reply(Reply { text: "Stopping.".to_owned(), topic: Topic::Stopping }))
}
