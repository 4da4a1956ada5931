//! The fields of a request's JSON that can be left out if a server refuses them.

use serde::{Deserialize, Serialize};
use serde_json::Value;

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
    /// All fields, in the order in which they are suspected. A part of a field comes before the field.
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

    /// Where the field stands in a body of any API. A `*` is each item of a list.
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

    pub(crate) fn remove_from(self, body: &mut Value) {
        self.paths().iter().for_each(|path| remove(body, path));
    }

    pub(super) fn sets_effort(self) -> bool {
        matches!(self, Self::Effort | Self::Thinking)
    }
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
