//! The list of built-in tools. To add one, write its module and add its line here.

use std::sync::LazyLock;

use pillion_config::ToolNames;
use pillion_protocol::CallKind;
use schemars::Schema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

use super::builtin::{
    agent, ask, diagnostics, edit, fetch, grep, list, mcp, memory, patch, plan, read, repl, shell, skill,
    symbols, task, todo, write,
};
use super::context::ToolContext;
use super::tool::{BuiltIn, Tool};
use crate::Model;

pub(super) const TOOLS: &[Entry] = &[
    entry::<read::Read>(),
    entry::<list::List>(),
    entry::<grep::Grep>(),
    entry::<edit::Edit>(),
    entry::<write::Write>(),
    entry::<patch::ApplyPatch>(),
    entry::<shell::Shell>(),
    entry::<task::TaskCall>(),
    entry::<todo::Todo>(),
    entry::<repl::Repl>(),
    entry::<diagnostics::Diagnostics>(),
    entry::<symbols::Symbols>(),
    entry::<fetch::Fetch>(),
    entry::<fetch::WebSearch>(),
    entry::<skill::SkillCall>(),
    entry::<memory::Memory>(),
    entry::<agent::AgentCall>(),
    entry::<mcp::Mcp>(),
    entry::<ask::Ask>(),
    entry::<plan::Plan>(),
];

/// A tool's `BuiltIn`, as a value.
pub(super) struct Entry {
    pub name: &'static str,
    pub kind: CallKind,
    pub may_use_disk: bool,
    pub runs_with_itself: bool,
    pub is_essential: bool,
    pub drops_empty_arguments: bool,
    pub is_offered: fn(&Model, &ToolContext<'_>) -> bool,
    schema: fn() -> Schema,
    pub parse: fn(&Value) -> serde_json::Result<Box<dyn Tool>>,
}

pub(super) fn find(name: &str) -> Option<&'static Entry> {
    TOOLS.iter().find(|entry| entry.name == name)
}

const fn entry<T: BuiltIn>() -> Entry {
    Entry {
        name: T::NAME,
        kind: T::KIND,
        may_use_disk: T::MAY_USE_DISK,
        runs_with_itself: T::RUNS_WITH_ITSELF,
        is_essential: T::IS_ESSENTIAL,
        drops_empty_arguments: T::DROPS_EMPTY_ARGUMENTS,
        is_offered: T::is_offered,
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
