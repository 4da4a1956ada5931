//! `/mcp [restart|login|logout NAME]`

use std::sync::Arc;

use pillion_engine::Session;
use pillion_protocol::command;

use super::chat::Failure;
use super::command::{Call, Command, Outcome};
use crate::render::mcp::{NONE, logout_line, roster_line};
use crate::render::wording::fenced;

pub const COMMAND: Command =
    Command::new("mcp", "[restart|login|logout NAME]", "Show how the MCP servers stand", |call| {
        Box::pin(run(call))
    });

#[derive(Debug, thiserror::Error)]
#[error("Write /mcp, or after it `restart`, `login` or `logout` and a server's name.")]
struct UnknownRequest;

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    let session = call.session()?;
    let settings = session.reload_config().await?;
    let warnings = session.start_mcp_servers();
    match call.argument.split_whitespace().collect::<Vec<_>>()[..] {
        [] => {
            let mut lines: Vec<_> = session.mcp_servers().iter().map(roster_line).chain(warnings).collect();
            if settings.project.as_ref().is_some_and(|own| !own.is_trusted && own.mcp.is_some()) {
                lines.push("This project's .mcp.json has no effect until /trust.".to_owned());
            }
            Ok(Outcome::reply(if lines.is_empty() { NONE.to_owned() } else { fenced("", &lines.join("\n")) }))
        }
        ["restart", name] => {
            session.send(command::RestartMcpServer(name.to_owned()))?;
            Ok(Outcome::reply("It is starting."))
        }
        ["login", name] => log_in(&call, &session, name).await,
        ["logout", name] => {
            let connected = session.mcp_server(name)?;
            let wanted = connected.wanted();
            let was_logged_in =
                call.chat.services().mcp.logins().forget(pillion_engine::mcp::login_url(wanted)?)?;
            session.send(command::RestartMcpServer(name.to_owned()))?;
            Ok(Outcome::reply(logout_line(&wanted.name, was_logged_in)))
        }
        _ => Err(UnknownRequest.into()),
    }
}

async fn log_in(call: &Call<'_>, session: &Arc<Session>, name: &str) -> Result<Outcome, Failure> {
    if let Some(login) = call.chat.log_in_with_page(name, call.cancel) {
        return Ok(login.await?.map_or(Outcome::Cancelled, Outcome::reply));
    }
    let Some(url) = call.unless_cancelled(session.send(command::LogInToMcpServer(name.to_owned()))).await
    else {
        return Ok(Outcome::Cancelled);
    };
    Ok(Outcome::reply(format!("Log in at this page, within five minutes:\n\n<{}>", url?)))
}
