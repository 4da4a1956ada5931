//! How MCP servers and their tools are named, both to the model and in rules.

/// Starts the name of every MCP tool, as in `mcp__SERVER__TOOL`.
pub const PREFIX: &str = "mcp__";

/// A tool's name as a model calls it, and as a rule names it.
pub fn plain_name(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && !"_-*".contains(c), "_")
}

/// As it stands in its tools' names, where two underscores end it, and in rules.
pub fn server_name(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric() && !"-*".contains(c));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}
