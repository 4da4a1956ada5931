//! Writes the request.

use serde_json::{Value, json};

use crate::json::{items, set, text};
use crate::{Effort, Image, Message, Reply, Request, Thinking};

/// The limit counts against rate limits whether or not it is used.
const USUAL_MOST_OUTPUT: u64 = 64_000;

/// `is_anthropics` is false for other people's servers, which have only a part of the API.
pub(crate) fn body(request: &Request<'_>, is_anthropics: bool) -> Value {
    let is_claude = is_anthropics || request.is_for_claude();
    let known = request.facts.max_output.map(|most| most.min(USUAL_MOST_OUTPUT));
    let max_tokens = request.max_output.or(known).unwrap_or(if is_claude { 32_000 } else { 8192 });
    let mut body = json!({ "model": request.model, "max_tokens": max_tokens, "stream": true });
    set_thinking(&mut body, request, max_tokens, is_claude);

    let tools = request.tools.iter();
    let mut tools: Vec<_> = tools
        .map(|tool| json!({ "name": tool.name, "description": tool.description, "input_schema": tool.parameters }))
        .collect();
    for tool in tools.iter_mut().filter(|_| is_anthropics) {
        // Otherwise nothing arrives while a long call is written, which looks like a dead connection.
        set(tool, "eager_input_streaming", true);
    }
    tools.extend(request.web_search.then(|| json!({ "type": "web_search_20250305", "name": "web_search" })));
    let mut system = text_block(request.system);
    let mut messages: Vec<_> = request.groups().filter_map(message).collect();
    if request.cache_key.is_some() {
        // The server looks only 20 blocks back from a marker, so the end of the last request gets one too.
        let (last_reply, count) =
            (messages.iter().rposition(|message| message["role"] == "assistant"), messages.len());
        let ends = messages.iter_mut().enumerate().filter(|(at, message)| {
            message["role"] == "user" && (at + 1 == count || Some(at + 1) == last_reply)
        });
        let blocks = ends.filter_map(|(_, message)| message["content"].as_array_mut()?.last_mut());
        for block in blocks.chain(tools.last_mut()).chain([&mut system]) {
            block["cache_control"] = json!({ "type": "ephemeral" });
        }
    }
    if !tools.is_empty() {
        body["tools"] = tools.into();
    }
    body["system"] = json!([system]);
    body["messages"] = messages.into();
    body
}

fn set_thinking(body: &mut Value, request: &Request<'_>, max_tokens: u64, is_claude: bool) {
    let effort = request.fitted_effort();
    // A model that no list knows yet is newer than those that take a budget.
    let assumed = if is_claude { Thinking::Effort } else { Thinking::Budget };
    match request.facts.thinking.unwrap_or(assumed) {
        Thinking::No => {}
        Thinking::Budget => {
            let budget = effort.map_or(0, crate::facts::reasoning_budget).min(max_tokens / 2);
            if budget >= 1024 {
                body["thinking"] = json!({ "type": "enabled", "budget_tokens": budget });
            }
        }
        Thinking::Effort => {
            // Without `display`, the prose between calls never shows. These models cannot all stop thinking.
            body["thinking"] = json!({ "type": "adaptive", "display": "summarized" });
            if let Some(effort) = effort {
                body["output_config"] = json!({ "effort": effort.max(Effort::Low).name() });
            }
        }
    }
}

fn message(group: &[Message]) -> Option<Value> {
    let (role, content): (_, Vec<_>) = match &group[0] {
        Message::User { text, images } => ("user", blocks(text, images)),
        Message::Assistant(reply) => ("assistant", assistant(reply)),
        Message::ToolResult { .. } => ("user", group.iter().filter_map(result).collect()),
    };
    (!content.is_empty()).then(|| json!({ "role": role, "content": content }))
}

fn result(message: &Message) -> Option<Value> {
    let Message::ToolResult { call_id, content, is_error, images } = message else { return None };
    let content = if images.is_empty() { json!(content) } else { blocks(content, images).into() };
    let mut result = json!({ "type": "tool_result", "tool_use_id": call_id, "content": content });
    if *is_error && images.is_empty() {
        result["is_error"] = true.into();
    }
    Some(result)
}

fn assistant(reply: &Reply) -> Vec<Value> {
    let mut calls = reply.calls.iter();
    let Some(replay) = reply.replay.as_ref().filter(|replay| replay.is_array()) else {
        let calls = calls.map(
            |call| json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": call.input() }),
        );
        return blocks(&reply.text, &[]).into_iter().chain(calls).collect();
    };
    let is_blank = |block: &&Value| block["type"] == "text" && text(&block["text"]).trim().is_empty();
    let mut blocks: Vec<_> = items(replay).filter(|block| !is_blank(block)).cloned().collect();
    for block in blocks.iter_mut().filter(|block| block["type"] == "tool_use") {
        // The session replaces an id that is missing or taken.
        set(block, "id", calls.next().map(|call| call.id.clone()));
    }
    blocks
}

/// An empty text block is refused.
fn blocks(text: &str, images: &[Image]) -> Vec<Value> {
    let images = images.iter().map(|image| {
        json!({ "type": "image", "source": { "type": "base64", "media_type": image.media_type, "data": image.base64 } })
    });
    (!text.trim().is_empty()).then(|| text_block(text)).into_iter().chain(images).collect()
}

fn text_block(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}
