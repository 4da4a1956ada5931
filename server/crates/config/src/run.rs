//! What only flags can set, for one run.

use std::num::NonZeroU32;

use pillion_policy::mcp_names::{PREFIX, plain_name};

use crate::tool_names::{ToolNames, UnknownTool};

#[derive(Clone, Debug, Default)]
pub struct Run {
    pub tools: ToolFilter,
    /// The most tool calls in the run, counting those of subagents.
    pub max_tool_calls: Option<NonZeroU32>,
    pub appended_prompt: Option<String>,
}

/// Which tools a model has.
#[derive(Clone, Debug, Default)]
pub struct ToolFilter {
    /// The only tools that the model gets. `None` gives it every tool.
    pub allowed: Option<Vec<ToolPattern>>,
    pub denied: Vec<ToolPattern>,
}

/// A tool's name. The name of an MCP tool may end in `*`, to cover several.
#[derive(Clone, Debug)]
pub struct ToolPattern(String);

impl ToolPattern {
    pub fn parse(name: &str, tools: &ToolNames) -> Result<Self, UnknownTool> {
        let name = name.trim();
        let is_wildcard = name.starts_with(PREFIX) && name.ends_with('*');
        if !is_wildcard {
            tools.check(name)?;
        }
        Ok(Self::new(name))
    }

    /// Takes a name that has been checked before.
    pub fn new(name: &str) -> Self {
        Self(plain_name(name))
    }

    fn covers(&self, tool: &str) -> bool {
        // A model gets either `edit` or `apply_patch`, and the user need not know which, so each name covers both.
        let edits = |name: &str| ["edit", "apply_patch"].contains(&name);
        match self.0.strip_suffix('*').or((self.0 == "mcp").then_some("mcp")) {
            Some(start) => tool.starts_with(start),
            None => self.0 == tool || edits(&self.0) && edits(tool),
        }
    }
}

impl Run {
    pub fn has_tool(&self, name: &str) -> bool {
        self.tools.has(name)
    }
}

impl ToolFilter {
    pub fn has(&self, name: &str) -> bool {
        let name = &*plain_name(name);
        // A server's tools may be reached only through `mcp`.
        let allows =
            |pattern: &ToolPattern| pattern.covers(name) || name == "mcp" && pattern.0.starts_with(PREFIX);
        self.allowed.as_ref().is_none_or(|allowed| allowed.iter().any(allows))
            && !self.denied.iter().any(|pattern| pattern.covers(name))
    }
}
