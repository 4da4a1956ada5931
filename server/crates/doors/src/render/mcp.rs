//! How the MCP servers stand, in words.

use pillion_engine::mcp::Connected;

pub const NONE: &str = "There are no MCP servers. Name some under [mcp] in the settings.";

pub fn roster_line(one: &Connected) -> String {
    format!("{} ({}): {}", one.server.name(), one.server.config().describe(), one.state())
}

pub fn logout_line(server: &str, was_logged_in: bool) -> String {
    let state = if was_logged_in { "are no longer" } else { "were not" };
    format!("You {state} logged in to `{server}`.")
}
