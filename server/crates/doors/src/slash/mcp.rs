//! `/mcp`.

use std::sync::Arc;

use pillion_engine::Session;

use crate::render::mcp::{NONE, roster_line};
use crate::render::wording::fenced;

pub async fn run(session: &Arc<Session>, argument: &str) -> Result<String, String> {
    let settings = session.reload_settings()?;
    let mut notes = session.start_mcp_servers();
    match argument.split_whitespace().collect::<Vec<_>>()[..] {
        [] => {
            let is_ignored =
                settings.project.as_ref().is_some_and(|own| !own.is_trusted && own.mcp.is_some());
            notes.extend(
                is_ignored.then(|| "This project's .mcp.json has no effect until /trust.".to_owned()),
            );
            let lines: Vec<_> = session.mcp_servers().iter().map(roster_line).chain(notes).collect();
            Ok(if lines.is_empty() { NONE.to_owned() } else { fenced("", &lines.join("\n")) })
        }
        ["restart", name] => {
            session.mcp_server(name).map(|one| one.server.restart()).map(|()| "It is starting.".to_owned())
        }
        ["login", name] => Ok(format!(
            "Log in at this page, within five minutes:\n\n<{}>",
            session.log_in_to_mcp_server(name).await?
        )),
        ["logout", name] => {
            let one = session.mcp_server(name)?;
            crate::render::mcp::log_out(session.engine(), one.wanted()).inspect(|_| one.server.restart())
        }
        _ => Err("Write /mcp, or after it `restart`, `login` or `logout` and a server's name.".to_owned()),
    }
}
