//! Which tools a model is offered, and their descriptions as it is sent them.

use std::sync::LazyLock;

use pillion_policy::mcp_names::PREFIX;
use pillion_store::record;
use serde_json::{Value, json};

use super::context::ToolContext;
use super::registry::{Entry, SCHEMAS, TOOLS, find};
use crate::Model;

/// The most that all the tools' schemas take in a request, unless the user has asked for more.
const MOST_BYTES: usize = 8100;

/// The tools' descriptions and schemas as a model is sent them.
static SPECS: LazyLock<Vec<record::Tool>> =
    LazyLock::new(|| TOOLS.iter().zip(&*SCHEMAS).map(|(entry, schema)| spec(entry, schema)).collect());

/// The built-in tools that a model is offered.
pub(crate) fn offered(model: &Model, context: &ToolContext<'_>) -> Vec<record::Tool> {
    if model.facts.tools == Some(false) {
        return Vec::new();
    }
    let is_offered = |entry: &Entry| context.has_tool(entry.name) && (entry.is_offered)(model, context);
    let specs = TOOLS.iter().zip(&*SPECS).filter(|(entry, _)| is_offered(entry));
    let mut tools = Vec::from_iter(specs.map(|(_, spec)| spec.clone()));
    // `shell` is described for bash. Another description starts a new epoch, so the model hears of a new shell.
    if let Some(tool) = tools.iter_mut().find(|tool| tool.name == "shell") {
        tool.description = tool.description.replacen("bash", context.config().agents_shell().name(), 1);
    }
    tools
}

/// Whether gaining or losing this tool is worth a new epoch, which costs the provider's cache.
pub(crate) fn is_essential(name: &str) -> bool {
    find(name).map_or(!name.starts_with(PREFIX), |entry| entry.is_essential)
}

/// Adds as many of the MCP servers' own tools as leave the request small.
pub(crate) fn with_mcp_tools(mut tools: Vec<record::Tool>, context: &ToolContext<'_>) -> Vec<record::Tool> {
    if tools.iter().any(|tool| tool.name == "mcp") {
        let own = serde_json::to_vec(&tools).map_or(0, |json| json.len());
        tools.extend(context.mcp().tools(MOST_BYTES.saturating_sub(own)));
        tools.retain(|tool| context.has_tool(&tool.name));
    }
    tools
}

fn spec(entry: &Entry, schema: &Value) -> record::Tool {
    record::Tool {
        name: entry.name.to_owned(),
        description: unwrapped(&schema["description"]),
        parameters: plain(schema),
    }
}

fn unwrapped(text: &Value) -> String {
    text.as_str().unwrap_or_default().replace('\n', " ")
}

/// A schema with only the keywords that every server's grammar knows, which also keeps the request small.
fn plain(schema: &Value) -> Value {
    let mut result = json!({ "type": schema["type"].get(0).unwrap_or(&schema["type"]) });
    if let Some(words) = schema["enum"].as_array() {
        result["enum"] = words.iter().filter(|word| word.is_string()).cloned().collect();
    }
    if let Some(items) = schema.get("items") {
        result["items"] = plain(items);
    }
    if let Some(properties) = schema["properties"].as_object() {
        for (name, property) in properties {
            result["properties"][name] = plain(property);
            if let Some(description) = property.get("description") {
                result["properties"][name]["description"] = unwrapped(description).into();
            }
        }
        result["required"] = schema.get("required").cloned().unwrap_or(json!([]));
    }
    result
}
