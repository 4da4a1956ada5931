//! Why a request failed, in words that name the cause, and the cure where this crate can know it.

use std::time::Duration;

use serde_json::Value;

use crate::json::{items, text};
use crate::retry_after::asked_in_words;

#[derive(Debug, thiserror::Error, PartialEq)]
pub enum Error {
    #[error(
        "Cannot reach the model at {url}: {cause}. Check that its server is running and that `base_url` is right."
    )]
    Unreachable { url: String, cause: String },
    #[error("The provider {} (HTTP {status}): {message}.", if *.status == 429 { "is limiting requests" } else { "is busy or failing" })]
    Busy { status: u16, message: String, retry_after: Option<Duration> },
    #[error("The model's answer broke off: {0}.")]
    Cut(String),
    #[error("The provider refused the key (HTTP {status}): {message}.")]
    Key { status: u16, message: String },
    #[error("The provider reports no credit or quota left: {0}. Add credit there, or choose another model.")]
    Quota(String),
    /// With the window's size, if the provider named it.
    #[error("The request does not fit the model's window: {message}.")]
    Overflow { message: String, window: Option<u64> },
    #[error("The model cannot call tools: {0}.")]
    NoTools(String),
    #[error(
        "The model does not fit its server's memory: {0}. Choose a smaller one, or lower its `context_window`."
    )]
    Memory(String),
    #[error("The provider refused an image: {0}.")]
    Image(String),
    #[error("The provider refused the model's earlier reasoning: {0}.")]
    Replay(String),
    #[error("The provider does not know this model or address (HTTP 404): {0}.")]
    NotFound(String),
    #[error(
        "The provider refused the request (HTTP {status}): {message}. Check the model's settings, or choose another."
    )]
    Refused { status: u16, message: String },
    #[error("The provider's answer is not in the format of its API: {0}. Check `base_url` and `api`.")]
    Malformed(String),
    #[error(
        "Cannot trust the certificate of {url}: {cause}. If your company has its own certificate authority, add it \
         to the system's, or set SSL_CERT_FILE to a file with its certificate."
    )]
    Certificate { url: String, cause: String },
    #[error("Cannot set up the connection to the model: {0}.")]
    Setup(String),
    #[error("Ollama could not pull the model: {0}. Check its name, the network and the free disk space.")]
    Pull(String),
}

/// A shorter value is a stand-in, such as `none`, and hiding it would garble other text.
pub const SHORTEST_SECRET: usize = 8;

const BAD_KEY: &[&str] = &["invalid_api_key", "authentication_error", "api_key_invalid", "incorrect api key"];
const NO_CREDIT: &[&str] = &[
    "insufficient_quota",
    "spend_limit",
    "credit balance",
    "billing_error",
    "usage_limit_exceeded",
    "usage_limit_reached",
    "exceeded_current_quota",
    "any credits",
    "all available credits",
    "specified api usage limits",
];
/// The server could not parse the model's call. Such an error quotes the model, whose words must not be read as the
/// server's.
const BAD_GENERATION: &[&str] =
    &["tool_use_failed", "failed_generation", "error parsing tool call", "failed to parse tool call"];
const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size",
    "maximum context length",
    "the context length",
    "exceeds the context window",
    "prompt is too long",
    "prompt too long",
    "input token count",
    "request_too_large",
    "maximum prompt length",
    "input is too long",
    "input too long",
    "exceeded model token limit",
    "reduce the length of the messages",
    "model's context length",
    "context window exceeds",
    "context_window_exceeded",
    "contextwindowexceeded",
    "available context size",
    "range of input length",
    "prompt token count",
    "prompt exceeds max length",
    "tokens + `max_new_tokens`",
    "longer than the maximum model length",
    "too many input tokens",
    "input tokens exceed",
];
/// llama.cpp reports with a 500 that a chat template has refused the conversation.
const TEMPLATE: &[&str] = &["jinja", "raise_exception", "chat template"];
const NO_TOOLS: &[&str] =
    &["does not support tools", "enable-auto-tool-choice", "requires --jinja", "support tool use"];
const IMAGE: &[&str] = &["image", "vision", "multimodal"];
const REPLAY: &[&str] =
    &["signature", "encrypted content", "encrypted_content", "required following item", "item with id"];
const NO_MEMORY: &[&str] = &["requires more system memory", "out of memory"];
/// Parts of the codes of errors within a stream that no retry cures.
const LASTING: &[&str] = &["invalid_", "image", "policy", "mismatch"];

impl Error {
    /// Whether the same request could succeed later.
    pub fn is_temporary(&self) -> bool {
        matches!(self, Self::Unreachable { .. } | Self::Busy { .. } | Self::Cut(_))
    }

    /// The server's own words, if they may name a form of the request that it would take.
    pub(crate) fn refusal(&self) -> Option<&str> {
        match self {
            Self::Refused { message, .. } | Self::Quota(message) | Self::Replay(message) => Some(message),
            Self::Busy { status: 500, message, .. } => Some(message),
            _ => None,
        }
    }

    /// Providers quote a key back, and errors end up in the log and the history.
    pub(crate) fn without<'a>(mut self, secrets: impl Iterator<Item = &'a String>) -> Self {
        let secrets = secrets.filter(|secret| secret.len() >= SHORTEST_SECRET);
        let (Self::Unreachable { cause: text, .. }
        | Self::Certificate { cause: text, .. }
        | Self::Busy { message: text, .. }
        | Self::Key { message: text, .. }
        | Self::Refused { message: text, .. }
        | Self::Overflow { message: text, .. }
        | Self::Cut(text)
        | Self::Quota(text)
        | Self::NoTools(text)
        | Self::Memory(text)
        | Self::Image(text)
        | Self::Replay(text)
        | Self::NotFound(text)
        | Self::Malformed(text)
        | Self::Pull(text)
        | Self::Setup(text)) = &mut self;
        for secret in secrets {
            *text = text.replace(secret, "[key]");
            // The text may have been shortened in the middle of one.
            let mut starts = (SHORTEST_SECRET..secret.len()).rev().filter_map(|length| secret.get(..length));
            if let Some(before) = starts.find_map(|start| text.strip_suffix(start)) {
                *text = format!("{before}[key]");
            }
        }
        self
    }

    /// The error that an event of a successful response holds, if it holds one.
    pub(crate) fn in_stream(event: &Value) -> Option<Self> {
        let nested =
            [&event["error"], &event["response"]["error"]].into_iter().find(|error| !error.is_null());
        let error = nested.or((event["type"] == "error").then_some(event))?;
        let code = error["code"].as_u64().or_else(|| error["code"].as_str()?.parse().ok());
        let kinds = [text(&error["type"]), text(&error["code"])];
        let status = match code.filter(|code| (400..600).contains(code)) {
            Some(code) => code as u16,
            None if kinds.iter().any(|kind| kind.starts_with("rate_limit")) => 429,
            None if kinds.iter().any(|kind| LASTING.iter().any(|part| kind.contains(part))) => 400,
            None => 500,
        };
        Some(Self::from_response(
            status,
            &serde_json::json!({ "error": error }).to_string(),
            None,
            status == 400,
        ))
    }

    /// Reads an error body, which may be any provider's JSON or a proxy's HTML.
    pub(crate) fn from_response(
        status: u16,
        body: &str,
        retry_after: Option<Duration>,
        has_images: bool,
    ) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let json = json.get(0).unwrap_or(&json);
        let error = &json["error"];
        // OpenRouter passes on what the model's own provider said.
        let stated = [&error["metadata"]["raw"], &error["message"], error, &json["message"], &json["detail"]];
        let stated = stated.into_iter().find_map(Value::as_str).unwrap_or(body);
        // A template's own words come last, after a long account of where it stopped.
        let message = excerpt(stated.rfind("Jinja Exception").map_or(stated, |at| &stated[at..]));
        let body = body.to_lowercase();
        let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| body.contains(phrase));
        let is_of_images = body
            .split(|c: char| !c.is_alphabetic())
            .any(|word| IMAGE.iter().any(|start| word.starts_with(start)));
        let retry_after = retry_after.or_else(|| {
            let delay = items(&error["details"]).find_map(|detail| detail["retryDelay"].as_str())?;
            Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
        });
        let retry_after = retry_after.or_else(|| asked_in_words(stated));
        match status {
            402 => Self::Quota(message),
            _ if mentions(BAD_GENERATION) => Self::Cut("its server could not parse its tool call".to_owned()),
            413 | 429 if mentions(&["request too large"]) && mentions(&["per min"]) => {
                Self::Quota(format!("one request is more than the key may send in a minute ({message})"))
            }
            // Gemini asks for a short wait in these two cases too.
            429 if mentions(&["free_tier", "freetier"]) && mentions(&["limit: 0"]) => {
                Self::Quota("this model has no free tier, and the key's project has no billing".to_owned())
            }
            429 if items(&error["details"]).any(has_daily_quota) => {
                Self::Quota("today's quota for this model is used up".to_owned())
            }
            _ if mentions(NO_CREDIT) => Self::Quota(message),
            // That may be a region's or a proxy's doing.
            403 if !mentions(&["key", "token", "auth", "permission"]) => Self::Refused { status, message },
            401 | 403 => Self::Key { status, message },
            _ if mentions(BAD_KEY) => Self::Key { status: 401, message },
            429 => Self::Busy { status, message, retry_after },
            413 if has_images => Self::Image(message),
            _ if status == 413 || mentions(OVERFLOW) => {
                Self::Overflow { window: error["n_ctx"].as_u64().or_else(|| named_window(&body)), message }
            }
            _ if mentions(NO_TOOLS) => Self::NoTools(message),
            // llama.cpp says so with a 500, and OpenRouter with a 404.
            _ if status <= 500 && has_images && is_of_images => Self::Image(message),
            400 | 404 if mentions(REPLAY) => Self::Replay(message),
            404 => Self::NotFound(message),
            500 if mentions(NO_MEMORY) => Self::Memory(message),
            500 if mentions(TEMPLATE) => Self::Refused { status, message },
            408 | 409 | 500.. => Self::Busy { status, message, retry_after },
            _ => Self::Refused { status, message },
        }
    }
}

fn has_daily_quota(detail: &Value) -> bool {
    items(&detail["violations"]).any(|violation| text(&violation["quotaId"]).contains("PerDay"))
}

fn named_window(body: &str) -> Option<u64> {
    let leads = [
        "maximum context length is",
        "maximum prompt length is",
        "tokens >",
        "tokens \\u003e",
        "tokens allowed",
        "context size",
        "context length",
        "model token limit:",
        "too large for model with",
        "exceeds the limit of",
        "input length should be [1,",
    ];
    number_after(body, &leads)
}

/// The number that follows the first of these phrases to have one after it.
pub(crate) fn number_after(text: &str, leads: &[&str]) -> Option<u64> {
    leads.iter().find_map(|lead| {
        let (_, rest) = text.split_once(lead)?;
        let digits = rest
            .trim_start_matches([' ', '(', '`'])
            .split(|c: char| !c.is_ascii_digit() && c != ',')
            .next()?;
        digits.replace(',', "").parse().ok()
    })
}

/// One short line, fit to stand inside a sentence.
pub(crate) fn excerpt(text: &str) -> String {
    let line: String = text.split_whitespace().flat_map(|word| word.chars().chain([' '])).take(400).collect();
    match line.trim_end_matches([' ', '.']) {
        "" => "no reason given".to_owned(),
        line => line.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(status: u16, error: Value) -> Error {
        Error::from_response(status, &json!({ "error": error }).to_string(), None, false)
    }

    #[test]
    fn every_server_has_its_own_words_for_an_overflow() {
        for (error, expected) in [
            (json!({ "message": "prompt is too long: 210000 tokens > 200000 maximum" }), Some(200_000)),
            (json!({ "message": "This model's maximum context length is 8192 tokens." }), Some(8192)),
            (
                json!({ "message": "The input token count (9) exceeds the maximum number of tokens allowed (8)." }),
                Some(8),
            ),
            (json!({ "type": "exceed_context_size_error", "n_ctx": 4096 }), Some(4096)),
            (json!({ "code": "context_length_exceeded" }), None),
            (json!("the input length exceeds the context length"), None),
            (json!("The number of tokens to keep is greater than the context length"), None),
        ] {
            assert!(
                matches!(read(400, error.clone()), Error::Overflow { window, .. } if window == expected),
                "{error}"
            );
        }
        assert!(read(429, json!("Too many tokens for the context length tier")).is_temporary());
    }

    #[test]
    fn what_no_retry_cures() {
        assert!(matches!(read(429, json!({ "code": "insufficient_quota" })), Error::Quota(_)));
        let limit = json!({ "details": { "error_code": "enforced_spend_limit_reached" } });
        assert!(matches!(read(429, limit), Error::Quota(_)));
        assert!(matches!(read(400, json!("Your credit balance is too low")), Error::Quota(_)));
        assert!(matches!(
            read(400, json!({ "details": [{ "reason": "API_KEY_INVALID" }] })),
            Error::Key { .. }
        ));
        assert!(matches!(read(400, json!("smol does not support tools")), Error::NoTools(_)));
    }

    #[test]
    fn an_error_within_a_stream_is_read_by_its_code() {
        let read = |code| Error::in_stream(&json!({ "response": { "error": { "code": code } } })).unwrap();
        assert!(matches!(read("image_too_small"), Error::Image(_)));
        assert!(matches!(read("bio_policy"), Error::Refused { .. }));
        assert!(read("server_error").is_temporary());
    }

    #[test]
    fn what_only_looks_like_another_error() {
        assert!(Error::from_response(500, "Capacity is being provisioned", None, true).is_temporary());
        assert!(matches!(read(404, json!("Item with id 'rs_1' not found")), Error::Replay(_)));
        assert!(matches!(read(403, json!("Not available in your region")), Error::Refused { .. }));
        assert!(matches!(read(500, json!("model requires more system memory")), Error::Memory(_)));
    }

    #[test]
    fn a_key_is_hidden_even_where_the_message_was_shortened() {
        let key = "sk-".to_owned() + &"secret".repeat(9);
        let error = read(401, json!(format!("{} {key}", "x".repeat(360)))).without([&key].into_iter());
        assert!(error.to_string().ends_with(" [key]."), "{error}");
    }

    #[test]
    fn gemini_says_in_the_body_how_long_to_wait() {
        let error = read(429, json!({ "details": [{ "retryDelay": "1.5s" }] }));
        assert!(matches!(error, Error::Busy { retry_after: Some(wait), .. } if wait.as_millis() == 1500));
    }
}
