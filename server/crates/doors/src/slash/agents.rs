//! `/agents [stop NAME|NAME TEXT]`

use pillion_engine::Session;
use pillion_protocol::command;

use super::chat::Failure;
use super::command::{Call, Command, Outcome};
use crate::render::wording::fenced;

pub const COMMAND: Command = Command::new(
    "agents",
    "[stop NAME|NAME TEXT]",
    "List the subagents, stop one, or send one a message",
    |call| Box::pin(run(call)),
);

#[derive(Debug, thiserror::Error)]
#[error("Write /agents stop NAME, or /agents NAME TEXT.")]
struct Incomplete;

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    let session = call.session()?;
    let (first, rest) = call.argument.split_once(char::is_whitespace).unwrap_or((call.argument, ""));
    match (first, rest.trim()) {
        ("", _) => Ok(Outcome::reply(list(&session))),
        (_, "") => Err(Incomplete.into()),
        ("stop", name) => {
            session.send(command::StopSubagent(name.to_owned()))?;
            Ok(Outcome::reply("Stopping it."))
        }
        (name, text) => {
            session.send(command::MessageSubagent { name: name.to_owned(), text: text.to_owned() })?;
            Ok(Outcome::reply("It gets that at its next step."))
        }
    }
}

fn list(session: &Session) -> String {
    let agents = session.agents();
    if agents.is_empty() {
        return "This session has had no subagents.".to_owned();
    }
    let lines: String =
        agents.iter().map(|agent| format!("{} ({})\n", agent.line(), agent.session_id)).collect();
    format!("{}\n`pillion sessions show ID` prints one's conversation.", fenced("", &lines))
}
