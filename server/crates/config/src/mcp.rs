//! One `[mcp.NAME]` table, or one server of a `.mcp.json`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "McpServer", deny_unknown_fields)]
pub struct McpEntry {
    /// Starts a server that speaks on stdio.
    pub command: Option<String>,
    /// For that command.
    pub args: Vec<String>,
    /// For that command. `${NAME}` stands for a variable.
    pub env: BTreeMap<String, String>,
    /// Where it runs.
    pub cwd: Option<String>,
    /// The address of a server that speaks HTTP.
    pub url: Option<String>,
    /// For that address. `${NAME}` stands for a variable.
    pub headers: BTreeMap<String, String>,
    /// For a login, if the server registers no clients.
    pub client_id: Option<String>,
    /// For starting, and for a request that makes no progress; 60000 by default.
    pub timeout_ms: Option<std::num::NonZeroU32>,
    /// `false` turns it off, and a project's of that name too.
    pub enabled: Option<bool>,
    /// The opposite of `enabled`, as other agents write it.
    pub disabled: bool,
    /// Puts its tools in every request, whatever their size.
    pub listed: bool,
    /// As other agents write it. `command` or `url` decides the kind, and `sse` is refused.
    #[serde(rename = "type")]
    pub kind: Option<String>,
}
