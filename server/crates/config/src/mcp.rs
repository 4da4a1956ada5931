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
    /// The arguments of `command`.
    pub args: Vec<String>,
    /// Variables for `command`. `${NAME}` stands for a variable.
    pub env: BTreeMap<String, String>,
    /// The folder that `command` runs in.
    pub cwd: Option<String>,
    /// The address of a server that speaks HTTP.
    pub url: Option<String>,
    /// Headers for `url`. `${NAME}` stands for a variable.
    pub headers: BTreeMap<String, String>,
    /// The OAuth client id for a login, if the server registers no clients.
    pub client_id: Option<String>,
    /// How long the start, or a request that makes no progress, may take; 60000 by default.
    pub timeout_ms: Option<std::num::NonZeroU32>,
    /// `false` turns the server off, and a project's of that name too.
    pub enabled: Option<bool>,
    /// The opposite of `enabled`, as other agents write it.
    pub disabled: bool,
    /// Puts the server's tools in every request, whatever their size.
    pub listed: bool,
    /// The transport, as other agents write it. `command` or `url` decides the kind, and `sse` is refused.
    #[serde(rename = "type")]
    pub kind: Option<String>,
}
