//! How the MCP servers stand, in words.

use pillion_engine::Engine;
use pillion_engine::mcp::{Connected, Wanted};

pub const NONE: &str = "There are no MCP servers. Name some under [mcp] in the settings.";

pub fn roster_line(one: &Connected) -> String {
    format!("{} ({}): {}", one.server.name(), one.server.config().describe(), one.state())
}

pub fn log_out(engine: &Engine, wanted: &Wanted) -> Result<String, String> {
    let state = if engine.logins().forget(wanted.url()?)? { "are no longer" } else { "were not" };
    Ok(format!("You {state} logged in to `{}`.", wanted.name))
}
