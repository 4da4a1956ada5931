//! The quirks that change a request's JSON.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Quirk;
use crate::Api;
use crate::json::{set, text};

/// The namespace that OpenAI's models know function tools by.
const NAMESPACE: &str = "functions";

/// A field that a request can do without.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Field {
    StreamOptions,
    PromptCacheKey,
    CacheControl,
    EagerInputStreaming,
    MaxOutputTokens,
    Strict,
    EarlierReasoning,
    EncryptedReasoning,
    ReasoningSummary,
    Effort,
    Thinking,
}

impl Field {
    /// In the order in which they are suspected. A part of a field comes before the field.
    pub(super) const ALL: [Self; 11] = [
        Self::StreamOptions,
        Self::PromptCacheKey,
        Self::CacheControl,
        Self::EagerInputStreaming,
        Self::MaxOutputTokens,
        Self::Strict,
        Self::EarlierReasoning,
        Self::EncryptedReasoning,
        Self::ReasoningSummary,
        Self::Effort,
        Self::Thinking,
    ];

    /// Where it stands in a body of any API. A `*` is each item of a list.
    fn paths(self) -> &'static [&'static str] {
        match self {
            Self::StreamOptions => &["stream_options"],
            Self::PromptCacheKey => &["prompt_cache_key"],
            Self::CacheControl => {
                &["system/*/cache_control", "tools/*/cache_control", "messages/*/content/*/cache_control"]
            }
            Self::EagerInputStreaming => &["tools/*/eager_input_streaming"],
            Self::MaxOutputTokens => &["max_output_tokens"],
            Self::Strict => &["tools/*/strict"],
            Self::EarlierReasoning => {
                &["messages/*/reasoning_content", "messages/*/reasoning", "messages/*/reasoning_details"]
            }
            Self::EncryptedReasoning => &["include"],
            Self::ReasoningSummary => &["reasoning/summary", "thinking/display"],
            Self::Effort => {
                &["reasoning_effort", "reasoning/effort", "output_config", "chat_template_kwargs"]
            }
            Self::Thinking => &["reasoning", "thinking", "think", "generationConfig/thinkingConfig"],
        }
    }

    /// The words by which a refusal names it, in lower case.
    pub(super) fn names(self) -> impl Iterator<Item = String> {
        let others: &[&str] = match self {
            Self::StreamOptions => &["include_usage"],
            Self::EncryptedReasoning => &["encrypted", "encrypted_content"],
            Self::ReasoningSummary => &["summaries"],
            _ => &[],
        };
        let own = self.paths().iter().filter_map(|path| path.rsplit('/').next());
        own.chain(others.iter().copied()).map(str::to_lowercase)
    }

    pub(super) fn sets_effort(self) -> bool {
        matches!(self, Self::Effort | Self::Thinking)
    }
}

pub(super) fn shape(quirk: Quirk, api: Api, body: &mut Value) {
    match (quirk, api) {
        (Quirk::Without(field), _) => field.paths().iter().for_each(|path| remove(body, path)),
        (Quirk::ReasoningInEveryReply, Api::Chat) => {
            for reply in replies(body).filter(|reply| text(&reply["reasoning_content"]).is_empty()) {
                // Some servers take an empty text for none.
                set(reply, "reasoning_content", " ");
            }
        }
        (Quirk::NoEmptyContent, Api::Chat) => {
            for reply in replies(body).filter(|reply| reply["content"].as_str().is_some_and(is_blank)) {
                set(reply, "content", Value::Null);
            }
        }
        (Quirk::NoSystemRole, Api::Chat) => move_instructions_to_user(body),
        (Quirk::MaxCompletionTokens, Api::Chat) => {
            if let Some(most) = body.as_object_mut().and_then(|fields| fields.shift_remove("max_tokens")) {
                set(body, "max_completion_tokens", most);
            }
        }
        (Quirk::ToolsInNamespace, Api::Responses) => put_tools_in_namespace(body),
        _ => {}
    }
}

fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

fn items_mut<'a>(body: &'a mut Value, list: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    body.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten()
}

fn replies(body: &mut Value) -> impl Iterator<Item = &mut Value> {
    items_mut(body, "messages").filter(|message| message["role"] == "assistant")
}

fn remove(value: &mut Value, path: &str) {
    match (value, path.split_once('/')) {
        (Value::Object(fields), None) => drop(fields.shift_remove(path)),
        (Value::Array(items), Some(("*", rest))) => items.iter_mut().for_each(|item| remove(item, rest)),
        (Value::Object(fields), Some((name, rest))) => {
            fields.get_mut(name).into_iter().for_each(|field| remove(field, rest));
        }
        _ => {}
    }
}

fn move_instructions_to_user(body: &mut Value) {
    let Some(messages) = body["messages"].as_array_mut().filter(|messages| messages.len() > 1) else {
        return;
    };
    let instructions = messages.remove(0)["content"].take();
    let parts = |content: Value| match content {
        Value::Array(parts) => parts,
        text => vec![json!({ "type": "text", "text": text })],
    };
    messages[0]["content"] = match (instructions, messages[0]["content"].take()) {
        (Value::String(instructions), Value::String(prompt)) => format!("{instructions}\n\n{prompt}").into(),
        (instructions, prompt) => [parts(instructions), parts(prompt)].concat().into(),
    };
}

fn put_tools_in_namespace(body: &mut Value) {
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
