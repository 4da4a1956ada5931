//! Why a request failed, in words that name the cure.

use std::time::Duration;

use serde_json::Value;

#[derive(Debug, thiserror::Error, PartialEq)]
pub enum Error {
    #[error(
        "Cannot reach the model at {url}: {cause}. Check that its server is running and that `base_url` is right."
    )]
    Unreachable { url: String, cause: String },
    #[error("The provider is busy or failing (HTTP {status}): {message}. Try again shortly.")]
    Busy { status: u16, message: String, retry_after: Option<Duration> },
    #[error("The model's answer broke off: {0}. Send a new prompt to go on.")]
    Cut(String),
    #[error(
        "The provider refused the key (HTTP {status}): {message}. Check the variable that `api_key_env` names."
    )]
    Key { status: u16, message: String },
    #[error("The provider reports no credit or quota left: {0}.")]
    Quota(String),
    #[error(
        "The conversation no longer fits the model's window: {0}. Start a new session, or give the server a larger context."
    )]
    Overflow(String),
    #[error(
        "The provider does not know this model or address (HTTP 404): {0}. Check the model's name and `base_url`, which usually ends in /v1."
    )]
    NotFound(String),
    #[error("The provider refused the request (HTTP {status}): {message}.")]
    Refused { status: u16, message: String },
    #[error("The provider's answer is not a Chat Completions stream: {0}. Check `base_url` and `api`.")]
    Malformed(String),
    #[error("Cannot set up the connection to the model: {0}.")]
    Setup(String),
}

impl Error {
    /// Whether the same request could succeed later.
    pub fn is_temporary(&self) -> bool {
        matches!(self, Self::Unreachable { .. } | Self::Busy { .. } | Self::Cut(_))
    }

    /// Providers quote a key back, and errors end up in the log and the history.
    pub(crate) fn without(mut self, key: Option<&str>) -> Self {
        let (Self::Unreachable { cause: text, .. }
        | Self::Busy { message: text, .. }
        | Self::Key { message: text, .. }
        | Self::Refused { message: text, .. }
        | Self::Cut(text)
        | Self::Quota(text)
        | Self::Overflow(text)
        | Self::NotFound(text)
        | Self::Malformed(text)
        | Self::Setup(text)) = &mut self;
        if let Some(key) = key {
            *text = text.replace(key, "[key]");
        }
        self
    }

    /// Reads an error body, which may be any provider's JSON or a proxy's HTML.
    pub(crate) fn from_response(status: u16, body: &str, retry_after: Option<Duration>) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let stated = [&json["error"]["message"], &json["error"], &json["message"], &json["detail"]];
        let message = excerpt(stated.into_iter().find_map(Value::as_str).unwrap_or(body));
        let body = body.to_lowercase();
        let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| body.contains(phrase));
        let overflow = [
            "context_length_exceeded",
            "exceed_context_size",
            "maximum context length",
            "the context length",
            "exceeds the context window",
            "prompt is too long",
            "prompt too long",
        ];
        match status {
            401 | 403 => Self::Key { status, message },
            402 => Self::Quota(message),
            _ if mentions(&["invalid_api_key", "authentication_error"]) => Self::Key { status: 401, message },
            _ if mentions(&["insufficient_quota", "spend_limit"]) => Self::Quota(message),
            404 => Self::NotFound(message),
            _ if status != 429 && mentions(&overflow) => Self::Overflow(message),
            408 | 409 | 429 | 500.. => Self::Busy { status, message, retry_after },
            _ => Self::Refused { status, message },
        }
    }
}

/// One short line, fit to stand inside a sentence.
pub(crate) fn excerpt(text: &str) -> String {
    let line: String = text.split_whitespace().flat_map(|word| word.chars().chain([' '])).take(400).collect();
    match line.trim_end_matches([' ', '.']) {
        "" => "no reason given".to_owned(),
        line => line.to_owned(),
    }
}
