//! `/agents [stop NAME|NAME TEXT]`

use pillion_engine::Session;
use pillion_engine::library::roles::Role;
use pillion_protocol::command;
use pillion_text::one_line;

use super::chat::Failure;
use super::command::{Call, Command, Outcome};
use crate::render::wording::fenced;

pub const COMMAND: Command = Command::new(
    "agents",
    "[stop NAME|NAME TEXT]",
    "List the subagents and roles, stop a subagent, or send one a message",
    |call| Box::pin(run(call)),
);

#[derive(Debug, thiserror::Error)]
#[error("Write /agents stop NAME, or /agents NAME TEXT.")]
struct Incomplete;

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    let session = call.session()?;
    let (first, rest) = call.argument.split_once(char::is_whitespace).unwrap_or((call.argument, ""));
    match (first, rest.trim()) {
        ("", _) => Ok(Outcome::reply(format!("{}\n\n{}", list(&session), roles(&session).await?))),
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
        agents.iter().map(|agent| format!("{}\n  ID {}\n", agent.line(), agent.session_id)).collect();
    format!("{}\n`pillion sessions show ID` prints one's conversation.", fenced("", &lines))
}

async fn roles(session: &Session) -> Result<String, Failure> {
    let settings = session.reload_config().await?;
    let lines: String = session.roles().await.iter().map(role_lines).collect();
    let mut text = format!("The roles that a subagent can have:\n{}", fenced("", &lines));
    if settings.project.as_ref().is_some_and(|project| !project.is_trusted && !project.roles.is_empty()) {
        text += "\nThis project's own roles are not loaded until /trust.";
    }
    Ok(text)
}

fn role_lines(role: &Role) -> String {
    let terms = &role.terms;
    let tools = match &terms.tools {
        Some(tools) if tools.is_empty() => "no tools".to_owned(),
        Some(tools) => format!("tools: {}", tools.join(" ")),
        None => "all tools".to_owned(),
    };
    let denied =
        (!terms.denied_tools.is_empty()).then(|| format!("denied: {}", terms.denied_tools.join(" ")));
    let source = role.file.clone().unwrap_or_else(|| "built in".to_owned());
    let model = role.model.as_ref().map(|model| format!("model {model}"));
    let mode = terms.mode.as_ref().map(|mode| format!("mode {mode}"));
    let facts = [Some(source), model, mode, Some(tools), denied];
    let facts = Vec::from_iter(facts.into_iter().flatten()).join(", ");
    format!("{}: {}\n  {}\n", role.name(), one_line(&role.description, 100), one_line(&facts, 400))
}
