//! Writes the request. It sets no sampling options, since many models refuse them.

use serde_json::{Value, json};

use crate::adapters::gemini::NO_SIGNATURE;
use crate::json::append;
use crate::{Effort, Image, Message, Reply, Request, ToolSpec, Vendor};

/// The key in a reply's `replay` that holds each call's `extra_content`, Gemini's signature.
pub(super) const CALL_EXTRAS: &str = "extra_content";

pub(crate) fn body(request: &Request<'_>, vendor: Option<Vendor>) -> Value {
    let mut body =
        json!({ "model": request.model, "stream": true, "stream_options": { "include_usage": true } });
    if !request.tools.is_empty() {
        body["tools"] = request.tools.iter().map(ToolSpec::as_function).collect();
    }
    if let Some(most) = request.max_output {
        body["max_tokens"] = most.into();
    }
    if let Some(effort) = request.fitted_effort() {
        set_effort(&mut body, effort, vendor);
    }
    let mut messages = messages(request, vendor);
    match (vendor, request.cache_key) {
        (Some(Vendor::OpenAi), Some(key)) => body["prompt_cache_key"] = key.into(),
        (Some(Vendor::Vercel), Some(_)) => {
            body["providerOptions"] = json!({ "gateway": { "caching": "auto" } })
        }
        (Some(Vendor::OpenRouter) | None, Some(_)) if request.is_for_claude() => {
            mark_for_cache(&mut messages)
        }
        _ => {}
    }
    match vendor {
        Some(Vendor::OpenRouter) if request.web_search => body["plugins"] = json!([{ "id": "web" }]),
        _ if request.web_search => body["web_search_options"] = json!({}),
        _ => {}
    }
    body["messages"] = messages.into();
    body
}

impl ToolSpec {
    pub(crate) fn as_function(&self) -> Value {
        json!({
            "type": "function",
            "function": { "name": self.name, "description": self.description, "parameters": self.parameters },
        })
    }
}

fn set_effort(body: &mut Value, effort: Effort, vendor: Option<Vendor>) {
    match (vendor, effort) {
        (Some(Vendor::OpenRouter | Vendor::Vercel), _) => {
            body["reasoning"] = json!({ "effort": effort.name() })
        }
        (Some(Vendor::DeepSeek), Effort::None) => body["thinking"] = json!({ "type": "disabled" }),
        (Some(Vendor::DeepSeek), _) => {
            body["thinking"] = json!({ "type": "enabled" });
            body["reasoning_effort"] = match effort {
                Effort::Minimal | Effort::Low => "low",
                Effort::Medium | Effort::High => "high",
                _ => "max",
            }
            .into();
        }
        (Some(Vendor::LlamaCpp | Vendor::Vllm), Effort::None) => {
            body["chat_template_kwargs"] = json!({ "enable_thinking": false });
        }
        _ => body["reasoning_effort"] = effort.name().into(),
    }
}

fn messages(request: &Request<'_>, vendor: Option<Vendor>) -> Vec<Value> {
    let mut messages = vec![json!({ "role": "system", "content": request.system })];
    for group in request.groups() {
        for message in group {
            match message {
                Message::User { text, images } => add_user(&mut messages, text, images),
                Message::Assistant(reply) if reply.is_empty() => {}
                Message::Assistant(reply) => messages.push(assistant(reply, vendor)),
                Message::ToolResult { call_id, content, .. } => {
                    messages.push(json!({ "role": "tool", "content": content, "tool_call_id": call_id }));
                }
            }
        }
        // Only a user's message can hold an image, and none may stand between results.
        let images: Vec<_> =
            group.iter().filter(|message| message.is_result()).flat_map(Message::images).cloned().collect();
        if !images.is_empty() {
            add_user(&mut messages, Message::RESULTS_IMAGES, &images);
        }
    }
    messages
}

/// Many local chat templates insist that the roles alternate.
fn add_user(messages: &mut Vec<Value>, text: &str, images: &[Image]) {
    let part = |text: &Value| json!({ "type": "text", "text": text });
    let last = messages.pop_if(|last| last["role"] == "user");
    let mut parts = match last {
        None if images.is_empty() => return messages.push(json!({ "role": "user", "content": text })),
        Some(mut last) if images.is_empty() && last["content"].is_string() => {
            append(&mut last, "content", &format!("\n\n{text}"));
            return messages.push(last);
        }
        None => Vec::new(),
        Some(mut last) => match last["content"].take() {
            Value::Array(parts) => parts,
            text => vec![part(&text)],
        },
    };
    parts.push(part(&text.into()));
    parts.extend(
        images.iter().map(|image| json!({ "type": "image_url", "image_url": { "url": image.url() } })),
    );
    messages.push(json!({ "role": "user", "content": parts }));
}

fn assistant(reply: &Reply, vendor: Option<Vendor>) -> Value {
    let mut message = json!({ "role": "assistant", "content": reply.text });
    let replay = reply.replay.as_ref().unwrap_or(&Value::Null);
    if !reply.calls.is_empty() {
        let calls = reply.calls.iter().enumerate().map(|(at, call)| {
            let mut call = json!({
                "id": call.id,
                "type": "function",
                "function": { "name": call.name, "arguments": call.valid_arguments() },
            });
            if !replay[CALL_EXTRAS][at].is_null() {
                call[CALL_EXTRAS] = replay[CALL_EXTRAS][at].clone();
            } else if at == 0 && vendor == Some(Vendor::Gemini) {
                call[CALL_EXTRAS] = json!({ "google": { "thought_signature": NO_SIGNATURE } });
            }
            call
        });
        message["tool_calls"] = calls.collect();
    }
    for (field, value) in replay.as_object().into_iter().flatten().filter(|(field, _)| *field != CALL_EXTRAS)
    {
        message[field] = value.clone();
    }
    message
}

/// Claude caches only up to a marker, which only a list of parts can carry. Every message that could be
/// marked takes that form, so that moving a marker changes nothing else.
fn mark_for_cache(messages: &mut [Value]) {
    let last_reply = messages.iter().rposition(|message| message["role"] == "assistant");
    let marked = [0, last_reply.unwrap_or(1).saturating_sub(1), messages.len() - 1];
    for (at, message) in messages.iter_mut().enumerate().filter(|(_, message)| message["role"] != "assistant")
    {
        if message["content"].is_string() {
            message["content"] = json!([{ "type": "text", "text": message["content"].take() }]);
        }
        let mut parts = message["content"].as_array_mut().into_iter().flatten();
        if let Some(part) = parts.rfind(|part| part["type"] == "text").filter(|_| marked.contains(&at)) {
            part["cache_control"] = json!({ "type": "ephemeral" });
        }
    }
}
