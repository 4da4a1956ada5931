//! Checks the tool names that settings and flags mention. With a mistyped name, a guard would never run.

use pillion_policy::mcp_names::PREFIX;
use pillion_text::suggestion;

/// The names of the built-in tools. The engine has the tools, and hands this list to whoever checks a name.
#[derive(Clone, Debug)]
pub struct ToolNames(pub Vec<&'static str>);

#[derive(Clone, Debug, thiserror::Error)]
#[error("There is no tool `{name}`. The tools are {}.{}", known.join(", "), suggestion(name, known.iter().copied()))]
pub struct UnknownTool {
    name: String,
    known: Vec<&'static str>,
}

impl ToolNames {
    /// Accepts a built-in tool's name, or any name of the form `mcp__SERVER__TOOL`.
    pub fn check(&self, name: &str) -> Result<(), UnknownTool> {
        let is_mcp_tool = name.strip_prefix(PREFIX).is_some_and(|rest| rest.contains("__"));
        if is_mcp_tool || self.0.contains(&name) {
            return Ok(());
        }
        Err(self.unknown(name))
    }

    pub fn unknown(&self, name: &str) -> UnknownTool {
        UnknownTool { name: name.to_owned(), known: self.0.clone() }
    }
}
