//! Reads a call generously, before it is stored and before the gate sees it.
//!
//! Another agent's name for a tool or a field, or a value of the wrong type, is corrected where only one meaning
//! fits. Everything else is left as the model wrote it, and `faults` names what is wrong with it.

mod built_in;
mod fields;
mod names;
#[cfg(test)]
mod tests;
mod values;

use pillion_model::ToolCall;
use pillion_policy::mcp_names::PREFIX;
use pillion_protocol::ShellKind;
use serde_json::{Value, json};

use self::values::Objects;
use super::ToolContext;
use super::builtin::mcp;
use super::editing::line_numbers::strip_from_edit;
use super::registry::schema_of;
use super::shell_patch;

/// The real name of the tool that the model calls `given`, if there is exactly one.
pub(crate) fn real_name(context: &ToolContext<'_>, given: &str) -> Option<String> {
    names::resolve(given, || context.mcp().tool_names())
}

/// Corrects the call, and returns whether anything has changed.
pub(crate) fn correct(context: &ToolContext<'_>, call: &mut ToolCall) -> bool {
    let Some(mut name) = real_name(context, &call.name) else { return false };
    let written = serde_json::from_str::<Value>(&call.arguments).ok();
    let mut is_changed = name != call.name;
    // Some models send a patch as it is, since their own API takes it so.
    let text = written.as_ref().map_or(Some(&*call.arguments), Value::as_str);
    let patch = text.filter(|text| name == "apply_patch" && text.trim_start().starts_with("*** Begin Patch"));
    if let Some(mut arguments) = patch.map(|patch| json!({ "input": patch })).or(written.clone()) {
        correct_arguments(context, &name, &mut arguments);
        if name == "shell"
            && let Some(patch) = shell_patch::patch_in(&arguments)
        {
            name = "apply_patch".to_owned();
            arguments = json!({ "input": patch });
        }
        if Some(&arguments) != written.as_ref() {
            call.arguments = arguments.to_string();
            is_changed = true;
        }
    }
    call.name = name;
    is_changed
}

fn correct_arguments(context: &ToolContext<'_>, tool: &str, arguments: &mut Value) {
    if tool.starts_with(PREFIX) {
        return correct_for_server(context, tool, arguments);
    }
    correct_for_built_in(context.config().agents_shell(), tool, arguments);
    if tool == "edit" {
        strip_from_edit(context, arguments);
    } else if tool == "mcp"
        && let Some((own, _)) = mcp::as_own_call(arguments)
        && let Some(inner) = arguments.get_mut("arguments")
    {
        correct_for_server(context, &own, inner);
    }
}

fn correct_for_built_in(shell: ShellKind, tool: &str, arguments: &mut Value) {
    let Some(schema) = schema_of(tool) else { return };
    fields::unwrap(schema, arguments);
    if let Value::Object(fields) = arguments {
        built_in::correct(shell, tool, schema, fields);
    }
    values::correct(schema, arguments, Objects::StayObjects);
}

fn correct_for_server(context: &ToolContext<'_>, tool: &str, arguments: &mut Value) {
    let schema = mcp::schema_of(context, tool).unwrap_or_default();
    fields::unwrap(&schema, arguments);
    values::correct(&schema, arguments, Objects::MayBecomeText);
}
