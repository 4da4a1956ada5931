//! Which tools a model is offered, and their descriptions as it is sent them.

use std::sync::LazyLock;

use pillion_policy::mcp_names::PREFIX;
use pillion_store::record;
use serde_json::Value;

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
    let is_offered =
        |entry: &Entry| context.config().run.has_tool(entry.name) && (entry.is_offered)(model, context);
    TOOLS.iter().zip(&*SPECS).filter(|(entry, _)| is_offered(entry)).map(|(_, spec)| spec.clone()).collect()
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
        tools.retain(|tool| context.config().run.has_tool(&tool.name));
    }
    tools
}

fn spec(entry: &Entry, schema: &Value) -> record::Tool {
    let unwrapped = |text: &Value| text.as_str().unwrap_or_default().replace('\n', " ");
    // Only the keywords that every server's grammar knows, which also keeps the request small.
    let mut properties = serde_json::Map::new();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let mut plain = serde_json::json!({ "type": property["type"].get(0).unwrap_or(&property["type"]) });
        for keyword in ["enum", "items"].into_iter().filter(|keyword| property.get(keyword).is_some()) {
            plain[keyword] = property[keyword].clone();
        }
        plain
            .get_mut("enum")
            .and_then(Value::as_array_mut)
            .into_iter()
            .for_each(|all| all.retain(Value::is_string));
        if let Some(description) = property.get("description") {
            plain["description"] = unwrapped(description).into();
        }
        properties.insert(name.clone(), plain);
    }
    let required = schema.get("required").cloned().unwrap_or(Value::Array(Vec::new()));
    let parameters = serde_json::json!({ "type": "object", "properties": properties, "required": required });
    record::Tool { name: entry.name.to_owned(), description: unwrapped(&schema["description"]), parameters }
}
