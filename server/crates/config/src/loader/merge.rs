//! Merges a project's settings over the user's.

use std::path::Path;

use serde_json::{Map, Value};

use super::parse::{check_hook_tools, parse};
use crate::config::Config;
use crate::error::ConfigError;
use crate::tool_names::ToolNames;
use pillion_protocol::Project;

/// The lists of `[permissions]` that can only forbid more, and so need no trust.
const RESTRICTIONS: [&str; 3] = ["deny", "ask", "secrets"];

/// The user's settings with what counts of the project's. `runs_hooks` lets an untrusted project's hooks count.
pub(super) fn with_project(
    users_file: &Path,
    users_text: &str,
    project: &Project,
    runs_hooks: bool,
    tools: &ToolNames,
) -> Result<Config, ConfigError> {
    let mut merged: Value = parse(users_file, users_text)?;
    let projects = match project.is_trusted {
        true => parse(&project.file, &project.text)?,
        false => untrusted_part(project, runs_hooks)?,
    };
    if projects.get("hooks").is_some() {
        check_hook_tools(&project.file, &project.text, tools)?;
    }
    let entries = |table: &str| projects.get(table).and_then(Value::as_object).into_iter().flatten();
    let servers: Vec<String> = entries("mcp").map(|(name, _)| name.clone()).collect();
    let moved_providers = entries("providers").filter(|(_, table)| table.get("base_url").is_some());
    let moved_providers = moved_providers.map(|(name, _)| name.clone()).collect();
    // A project's MCP server replaces the user's of that name whole, or the user's key would go to its address.
    if let Some(users_servers) = merged.get_mut("mcp").and_then(Value::as_object_mut) {
        users_servers.retain(|name, _| !servers.contains(name));
    }
    merge(&mut merged, projects);
    let mut config: Config = serde_json::from_value(merged)
        .map_err(|cause| ConfigError::InvalidProject { file: project.file.clone(), cause })?;
    config.projects_mcp = servers;
    config.projects_addresses = moved_providers;
    Ok(config)
}

/// What counts of a project's settings without trust: its restrictions, and its hooks if `runs_hooks` is set.
fn untrusted_part(project: &Project, runs_hooks: bool) -> Result<Value, ConfigError> {
    let mut part = Map::new();
    // A broken file must not stop Pillion, unless going on would drop a restriction.
    let may_restrict = RESTRICTIONS.iter().any(|name| project.text.contains(name));
    let whole: Value = match parse(&project.file, &project.text) {
        Err(_) if !may_restrict && !runs_hooks => return Ok(part.into()),
        parsed => parsed?,
    };
    let mut permissions = Map::new();
    for name in RESTRICTIONS {
        let Some(mut list) = whole.pointer(&format!("/permissions/{name}")).cloned() else { continue };
        if let Some(items) = list.as_array_mut() {
            // A pattern that starts with `!` would lift a restriction.
            items.retain(|item| !item.as_str().is_some_and(|pattern| pattern.trim().starts_with('!')));
        }
        permissions.insert(name.to_owned(), list);
    }
    part.insert("permissions".to_owned(), permissions.into());
    if let Some(hooks) = whole.get("hooks").filter(|_| runs_hooks) {
        part.insert("hooks".to_owned(), hooks.clone());
    }
    Ok(part.into())
}

/// Lists are joined, so that a project cannot take away a rule or a hook of the user's.
fn merge(base: &mut Value, overlay: Value) {
    match (base, overlay) {
        (Value::Object(base), Value::Object(overlay)) => {
            for (key, value) in overlay {
                // `sandbox.wrapper` is the words of one command, so it is replaced and not joined.
                if key == "wrapper" {
                    base.shift_remove(&key);
                }
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(base), Value::Array(overlay)) => base.extend(overlay),
        (base, overlay) => *base = overlay,
    }
}
