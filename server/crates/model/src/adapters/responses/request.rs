//! Writes the request.

use serde_json::{Value, json};

use crate::json::{items, set};
use crate::{Effort, Image, Message, Reply, Request, Thinking, Vendor};

pub(crate) fn body(request: &Request<'_>, vendor: Option<Vendor>) -> Value {
    let mut body =
        json!({ "model": request.model, "stream": true, "store": false, "instructions": request.system });
    let effort = request.fitted_effort();
    // A model that no list knows yet is newer than those that do not reason, and a deployment may have any name.
    let is_own = matches!(vendor, Some(Vendor::OpenAi | Vendor::ChatGpt | Vendor::Azure | Vendor::Bedrock));
    if request.facts.thinking.map_or(is_own || effort.is_some(), |thinking| thinking != Thinking::No) {
        body["include"] = json!(["reasoning.encrypted_content"]);
        body["reasoning"] =
            if effort == Some(Effort::None) { json!({}) } else { json!({ "summary": "auto" }) };
        if let Some(effort) = effort {
            body["reasoning"]["effort"] = effort.name().into();
        }
    }
    if let Some(key) = request.cache_key {
        body["prompt_cache_key"] = key.into();
    }
    if let Some(most) = request.max_output {
        body["max_output_tokens"] = most.max(16).into();
    }
    let tools = request.tools.iter().map(|tool| {
        json!({
            "type": "function",
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.parameters,
            // Strict mode has no optional parameters.
            "strict": false,
        })
    });
    let tools: Vec<_> = tools.chain(request.web_search.then(|| json!({ "type": "web_search" }))).collect();
    if !tools.is_empty() {
        body["tools"] = tools.into();
    }
    body["input"] = request.messages.iter().flat_map(input).collect();
    body
}

fn input(message: &Message) -> Vec<Value> {
    match message {
        Message::User { text, images } => {
            vec![json!({ "type": "message", "role": "user", "content": content(text, images) })]
        }
        Message::Assistant(reply) => assistant(reply),
        Message::ToolResult { call_id, content: text, images, .. } => {
            vec![
                json!({ "type": "function_call_output", "call_id": call_id, "output": content(text, images) }),
            ]
        }
    }
}

fn assistant(reply: &Reply) -> Vec<Value> {
    let mut calls = reply.calls.iter();
    let Some(replay) = reply.replay.as_ref().filter(|replay| replay.is_array()) else {
        // With an item's id, the server would look for the reasoning that went before it.
        let calls = calls.map(|call| {
            json!({ "type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.valid_arguments() })
        });
        let said = json!({ "type": "message", "role": "assistant", "content": reply.text });
        return (!reply.text.trim().is_empty()).then_some(said).into_iter().chain(calls).collect();
    };
    let mut replayed: Vec<_> = items(replay).cloned().collect();
    // Reasoning is refused without the item that it led to.
    while replayed.pop_if(|item| item["type"] == "reasoning").is_some() {}
    for (item, call) in replayed.iter_mut().filter(|item| item["type"] == "function_call").zip(&mut calls) {
        // The session replaces an id that is missing or taken.
        set(item, "call_id", &*call.id);
        set(item, "arguments", call.valid_arguments());
    }
    replayed
}

fn content(text: &str, images: &[Image]) -> Value {
    if images.is_empty() {
        return text.into();
    }
    let images = images
        .iter()
        .map(|image| json!({ "type": "input_image", "image_url": image.url(), "detail": "auto" }));
    [json!({ "type": "input_text", "text": text })].into_iter().chain(images).collect()
}
