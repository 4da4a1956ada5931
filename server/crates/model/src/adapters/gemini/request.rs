//! Writes the request.

use serde_json::{Value, json};

use crate::json::{items, set};
use crate::request::ToolsCalled;
use crate::{Effort, Image, Message, Reply, Request, Thinking};

/// Stands for the signature of a call that another model made.
pub(crate) const NO_SIGNATURE: &str = "skip_thought_signature_validator";

pub(crate) fn path(model: &str) -> String {
    format!(
        "/models/{}:streamGenerateContent?alt=sse",
        model.trim_start_matches("models/").replace('?', "%3F")
    )
}

pub(crate) fn body(request: &Request<'_>) -> Value {
    let mut body =
        json!({ "systemInstruction": { "parts": [{ "text": request.system }] }, "generationConfig": {} });
    if let Some(most) = request.max_output {
        body["generationConfig"]["maxOutputTokens"] = most.into();
    }
    if request.facts.thinking != Some(Thinking::No) {
        let mut thinking = json!({ "includeThoughts": true });
        match (request.facts.thinking, request.fitted_effort()) {
            (_, None) => {}
            (Some(Thinking::Budget), Some(effort)) => {
                thinking["thinkingBudget"] = crate::facts::reasoning_budget(effort).into()
            }
            (_, Some(effort)) => {
                thinking["thinkingLevel"] =
                    effort.clamp(Effort::Minimal, Effort::XHigh).name().to_uppercase().into();
            }
        }
        body["generationConfig"]["thinkingConfig"] = thinking;
    }
    let functions = request.tools.iter().map(|tool| {
        json!({ "name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters })
    });
    let functions =
        (!request.tools.is_empty()).then(|| json!({ "functionDeclarations": functions.collect::<Value>() }));
    let tools: Vec<_> =
        functions.into_iter().chain(request.web_search.then(|| json!({ "googleSearch": {} }))).collect();
    if tools.len() > 1 {
        body["toolConfig"] = json!({ "includeServerSideToolInvocations": true });
    }
    if !tools.is_empty() {
        body["tools"] = tools.into();
    }
    body["contents"] = contents(request).into();
    body
}

fn contents(request: &Request<'_>) -> Vec<Value> {
    let mut contents = Vec::<Value>::new();
    let tools = request.tools_called();
    for group in request.groups() {
        let images = group.iter().flat_map(Message::images).map(picture);
        let turns = match &group[0] {
            Message::User { text, .. } => {
                vec![("user", [json!({ "text": text })].into_iter().chain(images).collect())]
            }
            Message::Assistant(reply) => vec![("model", model(reply))],
            Message::ToolResult { .. } => {
                let asked = contents.last().map_or(&Value::Null, |last| &last["parts"]);
                let results = group.iter().filter_map(|message| result(message, &tools, asked)).collect();
                vec![("user", results), ("user", images.collect())]
            }
        };
        let turns = turns.into_iter().filter(|(_, parts): &(_, Vec<_>)| !parts.is_empty());
        contents.extend(turns.map(|(role, parts)| json!({ "role": role, "parts": parts })));
    }
    contents
}

fn result(message: &Message, tools: &ToolsCalled<'_>, asked: &Value) -> Option<Value> {
    let Message::ToolResult { call_id, content, is_error, .. } = message else { return None };
    let name = tools.get(call_id.as_str()).unwrap_or(&"");
    let outcome = if *is_error { "error" } else { "output" };
    let mut response = json!({ "name": name, "response": { outcome: content } });
    if items(asked).any(|part| part["functionCall"]["id"] == **call_id) {
        response["id"] = json!(call_id);
    }
    Some(json!({ "functionResponse": response }))
}

fn model(reply: &Reply) -> Vec<Value> {
    let Some(replay) = reply.replay.as_ref().filter(|replay| replay.is_array()) else {
        let calls = reply.calls.iter().enumerate().map(|(at, call)| {
            let mut part =
                json!({ "functionCall": { "id": call.id, "name": call.name, "args": call.input() } });
            if at == 0 {
                part["thoughtSignature"] = NO_SIGNATURE.into();
            }
            part
        });
        return (!reply.text.trim().is_empty())
            .then(|| json!({ "text": reply.text }))
            .into_iter()
            .chain(calls)
            .collect();
    };
    let mut parts: Vec<_> = items(replay).cloned().collect();
    for (raw, call) in parts.iter_mut().filter_map(|part| part.get_mut("functionCall")).zip(&reply.calls) {
        // The session replaces an id that is taken. One that Gemini never gave is not sent to it.
        if raw.get("id").is_some() {
            set(raw, "id", &*call.id);
        }
    }
    parts
}

fn picture(image: &Image) -> Value {
    json!({ "inlineData": { "mimeType": image.media_type, "data": image.base64 } })
}
