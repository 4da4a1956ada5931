//! The list of built-in tools. To add one, write its module and add its line here.

use std::sync::LazyLock;

use pillion_config::ToolNames;
use pillion_protocol::CallKind;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::tool::Tool;
use super::{
    agent, ask, diagnostics, edit, fetch, grep, list, mcp, memory, patch, plan, read, repl, shell, skill,
    task, todo, write,
};

pub(super) const TOOLS: &[Entry] = &[
    entry::<read::Read>("read", CallKind::Read),
    entry::<list::List>("list", CallKind::Search),
    entry::<grep::Grep>("grep", CallKind::Search),
    entry::<edit::Edit>("edit", CallKind::Edit),
    entry::<write::Write>("write", CallKind::Edit),
    entry::<patch::ApplyPatch>("apply_patch", CallKind::Edit),
    entry::<shell::Shell>("shell", CallKind::Execute),
    entry::<task::TaskCall>("task", CallKind::Execute),
    entry::<todo::Todo>("todo", CallKind::Other),
    entry::<repl::Repl>("repl", CallKind::Execute),
    entry::<diagnostics::Diagnostics>("diagnostics", CallKind::Other),
    entry::<fetch::Fetch>("fetch", CallKind::Fetch),
    entry::<fetch::WebSearch>("web_search", CallKind::Fetch),
    entry::<skill::SkillCall>("skill", CallKind::Other),
    entry::<memory::Memory>("memory", CallKind::Other),
    entry::<agent::AgentCall>("agent", CallKind::Other),
    entry::<mcp::Mcp>("mcp", CallKind::Other),
    entry::<ask::Ask>("ask", CallKind::Other),
    entry::<plan::Plan>("plan", CallKind::Other),
];

pub(super) struct Entry {
    pub name: &'static str,
    pub kind: CallKind,
    schema: fn() -> Schema,
    pub parse: fn(&Value) -> serde_json::Result<Box<dyn Tool>>,
}

const fn entry<T: Tool + JsonSchema + DeserializeOwned + 'static>(
    name: &'static str,
    kind: CallKind,
) -> Entry {
    Entry {
        name,
        kind,
        schema: || {
            SchemaSettings::draft07()
                .with(|s| s.inline_subschemas = true)
                .into_generator()
                .into_root_schema_for::<T>()
        },
        parse: |arguments| Ok(Box::new(T::deserialize(arguments)?)),
    }
}

/// The full schema of each of `TOOLS`, made from its type and doc comments.
pub(super) static SCHEMAS: LazyLock<Vec<Value>> =
    LazyLock::new(|| TOOLS.iter().map(|entry| (entry.schema)().to_value()).collect());

pub(super) fn schema_of(name: &str) -> Option<&'static Value> {
    TOOLS.iter().position(|entry| entry.name == name).map(|index| &SCHEMAS[index])
}

/// The names of the built-in tools, which the settings are checked against.
pub fn tool_names() -> ToolNames {
    ToolNames(TOOLS.iter().map(|entry| entry.name).collect())
}
