//! Writes the request.

use serde_json::{Value, json};

use crate::request::ToolsCalled;
use crate::{Effort, Message, Request, ToolSpec};

pub(crate) fn body(request: &Request<'_>) -> Value {
    let mut body = json!({ "model": request.model, "stream": true, "truncate": false, "options": {} });
    for (option, value) in [("num_ctx", request.facts.window), ("num_predict", request.max_output)] {
        if let Some(value) = value {
            body["options"][option] = value.into();
        }
    }
    match request.fitted_effort() {
        None => {}
        Some(Effort::None) => body["think"] = false.into(),
        // The others take only yes or no.
        Some(effort) if request.model.contains("gpt-oss") => {
            body["think"] = effort.clamp(Effort::Low, Effort::High).name().into()
        }
        Some(_) => body["think"] = true.into(),
    }
    if !request.tools.is_empty() {
        body["tools"] = request.tools.iter().map(ToolSpec::as_function).collect();
    }
    let tools = request.tools_called();
    let system = json!({ "role": "system", "content": request.system });
    body["messages"] = [system]
        .into_iter()
        .chain(request.messages.iter().filter_map(|said| message(said, &tools)))
        .collect();
    body
}

fn message(message: &Message, tools: &ToolsCalled<'_>) -> Option<Value> {
    let mut wire = match message {
        Message::User { text, .. } => json!({ "role": "user", "content": text }),
        Message::ToolResult { call_id, content, .. } => {
            let name = tools.get(call_id.as_str()).unwrap_or(&"");
            json!({ "role": "tool", "content": content, "tool_name": name, "tool_call_id": call_id })
        }
        Message::Assistant(reply) if reply.is_empty() => return None,
        Message::Assistant(reply) => {
            let mut wire = json!({ "role": "assistant", "content": reply.text });
            if let Some(thinking) = reply.replay.as_ref().and_then(|replay| replay.get("thinking")) {
                wire["thinking"] = thinking.clone();
            }
            if !reply.calls.is_empty() {
                let calls = reply.calls.iter();
                wire["tool_calls"] = calls
                    .map(|call| json!({ "id": call.id, "function": { "name": call.name, "arguments": call.input() } }))
                    .collect();
            }
            wire
        }
    };
    if !message.images().is_empty() {
        wire["images"] = message.images().iter().map(|image| &*image.base64).collect();
    }
    Some(wire)
}
