//! How MCP servers and their tools are named, both to the model and in rules.

/// Starts the name of every MCP tool, as in `mcp__SERVER__TOOL`.
pub const PREFIX: &str = "mcp__";

/// A tool's name as a model calls it, and as a rule names it.
pub fn plain_name(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && !"_-*".contains(c), "_")
}

/// A server's name as rules and its tools' names spell it. It never holds two underscores in a row, which end it.
pub fn server_name(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric() && !"-*".contains(c));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}

/// The name that stands for a server's resources in a list of tools.
pub fn resources_name(server: &str) -> String {
    format!("{PREFIX}{server}__resources")
}
