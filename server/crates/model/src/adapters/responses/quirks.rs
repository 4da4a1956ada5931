//! The quirks that change the body of a Responses request.

use serde_json::{Value, json};

use crate::json::{items_mut, set};

/// The namespace that OpenAI's models know function tools by.
const NAMESPACE: &str = "functions";

pub(super) fn put_tools_in_namespace(body: &mut Value) {
    for call in items_mut(body, "input").filter(|item| item["type"] == "function_call") {
        set(call, "namespace", NAMESPACE);
    }
    let Some(tools) = body.get_mut("tools").and_then(Value::as_array_mut) else { return };
    let functions: Vec<_> = tools.extract_if(.., |tool| tool["type"] == "function").collect();
    if !functions.is_empty() {
        let description = "The tools for working on the user's project.";
        tools.push(
            json!({ "type": "namespace", "name": NAMESPACE, "description": description, "tools": functions }),
        );
    }
}
