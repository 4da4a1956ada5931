//! Writes the request. It sets no sampling options, since many models refuse them.

use std::borrow::Cow;

use serde::Serialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

use crate::{Message, Reply, Request};

/// The request's path, given the path of `base_url`.
pub(crate) fn path(base: &str) -> String {
    match base.trim_end_matches('/').trim_end_matches("/chat/completions") {
        "" => "/v1/chat/completions".to_owned(),
        base => format!("{base}/chat/completions"),
    }
}

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    stream: bool,
    stream_options: Value,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Wrapped<'a, ToolFunction<'a>>>,
    messages: Vec<WireMessage<'a>>,
}

#[derive(Serialize)]
struct Wrapped<'a, Function> {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a str>,
    r#type: &'static str,
    function: Function,
}

#[derive(Serialize)]
struct ToolFunction<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a Value,
}

#[derive(Serialize)]
struct CallFunction<'a> {
    name: &'a str,
    arguments: &'a str,
}

#[derive(Default, Serialize)]
struct WireMessage<'a> {
    role: &'static str,
    content: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Wrapped<'a, CallFunction<'a>>>,
    #[serde(flatten)]
    replay: Option<&'a Map<String, Value>>,
}

pub(crate) fn body(model: &str, request: &Request<'_>) -> Vec<u8> {
    let mut messages =
        vec![WireMessage { role: "system", content: request.system.into(), ..Default::default() }];
    for message in request.messages {
        match (message, messages.last_mut()) {
            // Many local chat templates insist that the roles alternate.
            (Message::User(text), Some(last)) if last.role == "user" => {
                last.content.to_mut().extend(["\n\n", text]);
            }
            (Message::User(text), _) => {
                messages.push(WireMessage { role: "user", content: text.into(), ..Default::default() });
            }
            (Message::Assistant(reply), _) if reply.text.is_empty() && reply.calls.is_empty() => {}
            (Message::Assistant(reply), _) => messages.push(assistant(reply)),
            (Message::ToolResult { call_id, content }, _) => messages.push(WireMessage {
                role: "tool",
                content: content.into(),
                tool_call_id: Some(call_id),
                ..Default::default()
            }),
        }
    }
    let tools = request.tools.iter().map(|tool| Wrapped {
        id: None,
        r#type: "function",
        function: ToolFunction {
            name: &tool.name,
            description: &tool.description,
            parameters: &tool.parameters,
        },
    });
    let stream_options = json!({ "include_usage": true });
    let body = Body { model, stream: true, stream_options, tools: tools.collect(), messages };
    serde_json::to_vec(&body).expect("strings and JSON values always serialize")
}

fn assistant(reply: &Reply) -> WireMessage<'_> {
    let calls = reply.calls.iter().map(|call| {
        // llama.cpp answers 500 for good once the history holds arguments that are not a JSON object.
        let valid = call.arguments.trim_start().starts_with('{')
            && serde_json::from_str::<IgnoredAny>(&call.arguments).is_ok();
        let function =
            CallFunction { name: &call.name, arguments: if valid { &call.arguments } else { "{}" } };
        Wrapped { id: Some(call.id.as_str()), r#type: "function", function }
    });
    WireMessage {
        role: "assistant",
        content: reply.text.as_str().into(),
        tool_call_id: None,
        tool_calls: calls.collect(),
        replay: reply.replay.as_ref().and_then(Value::as_object),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn base_urls_as_people_write_them() {
        for base in ["/", "/v1", "/v1/", "/v1/chat/completions"] {
            assert_eq!(path(base), "/v1/chat/completions");
        }
        assert_eq!(path("/api/v1"), "/api/v1/chat/completions");
    }
}
