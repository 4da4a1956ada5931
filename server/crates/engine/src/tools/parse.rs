//! Reads a call into its tool, its access and its card.

use pillion_policy::Access;
use pillion_protocol::{CallKind, Card};
use pillion_store::record::Call;
use pillion_text::one_line;
use pillion_workspace::Workspace;
use serde_json::Value;

use super::builtin::mcp;
use super::error::ToolError;
use super::faults::{self, Checks};
use super::registry::{find, schema_of, tool_names};
use super::tool::Tool;

/// A call's card, and the tool with its access, or else what to tell the model.
pub(crate) struct Parsed {
    pub card: Card,
    pub tool: Result<(Box<dyn Tool>, Access), ToolError>,
}

pub(crate) fn parse(call: &Call, workspace: &Workspace) -> Parsed {
    let mut input =
        serde_json::from_str::<Value>(if call.arguments.trim().is_empty() { "{}" } else { &call.arguments });
    let mut name = call.name.clone();
    if let Some((own, arguments)) = input.as_ref().ok().filter(|_| name == "mcp").and_then(mcp::as_own_call) {
        name = own;
        input = Ok(arguments);
    }
    let entry = find(&name);
    if entry.is_some_and(|entry| entry.drops_empty_arguments)
        && let Ok(Value::Object(fields)) = &mut input
    {
        fields.retain(|_, value| {
            value.as_str().is_none_or(|text| !text.trim().is_empty()) && *value != Value::Array(Vec::new())
        });
    }
    let tool = match (entry, &input) {
        (None, _) if let Err(unknown) = tool_names().check(&name) => Err(unknown.to_string()),
        (_, Err(error)) => Err(format!("The arguments are not valid JSON: {error}.")),
        (_, Ok(input)) if !input.is_object() => Err("The arguments must be a JSON object.".to_owned()),
        (None, Ok(input)) => mcp::OwnTool::new(&name, input)
            .map(|tool| Box::new(tool) as _)
            .ok_or_else(|| tool_names().unknown(&name).to_string()),
        (Some(entry), Ok(input)) => (entry.parse)(input).map_err(|error| {
            let named =
                schema_of(&name).and_then(|schema| faults::explain(&name, schema, input, Checks::Everything));
            named.unwrap_or_else(|| format!("Bad arguments for `{name}`: {error}."))
        }),
    };
    let tool = tool.map_err(ToolError::Refused).map(|tool| {
        let access = tool.access(workspace);
        (tool, access)
    });
    let own_kind = tool.as_ref().ok().and_then(|(tool, _)| tool.kind());
    let card = Card {
        id: call.id.clone(),
        title: one_line(
            &tool
                .as_ref()
                .map_or_else(|_| format!("Call {name}"), |(tool, access)| tool.title(workspace, access)),
            400,
        ),
        kind: own_kind.unwrap_or(entry.map_or(CallKind::Other, |entry| entry.kind)),
        paths: match &tool {
            Ok((_, access))
                if own_kind.is_none() && entry.is_some_and(|entry| entry.kind != CallKind::Search) =>
            {
                access.targets().iter().map(|target| target.resolved.clone()).collect()
            }
            _ => Vec::new(),
        },
        tool: name,
        input: input.unwrap_or_default(),
        is_users: false,
        agent: None,
    };
    Parsed { card, tool }
}
