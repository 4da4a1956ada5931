//! Why a login or a renewal failed. Each message names the cause and the cure, and holds no secret.

use pillion_text::plain_text;
use reqwest::StatusCode;
use serde_json::Value;

const QUOTE_CHARACTERS: usize = 500;
/// Hiding a value such as `1` would only garble the message.
const SHORTEST_HIDDEN: usize = 4;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// The authorization server has said no, so the same request would fail again.
    #[error("{0}")]
    Refused(String),
    /// Anything else: the network, the disk, or an answer that makes no sense.
    #[error("{0}")]
    Failed(String),
    #[error("The login was cancelled.")]
    Cancelled,
}

/// What an error response gives as its reason, fit for a message. `sent` has the request's secrets, which a
/// server may repeat.
pub(crate) fn reason(status: StatusCode, answer: &Value, sent: &[&str]) -> String {
    // RFC 6749 has `error` as a string. OpenAI also sends it as an object.
    let error = &answer["error"];
    let fields = [&answer["error_description"], error, &error["message"], &error["code"]];
    match fields.into_iter().filter_map(Value::as_str).find(|text| !text.is_empty()) {
        Some(text) => quote(text, sent),
        None => format!("HTTP {status}"),
    }
}

/// Makes a server's words short and plain, and takes out the values in `sent` and every known secret.
pub(crate) fn quote(text: &str, sent: &[&str]) -> String {
    let mut text = plain_text(text);
    for secret in sent.iter().filter(|secret| secret.len() >= SHORTEST_HIDDEN) {
        text = text.replace(secret, "[hidden]");
    }
    pillion_secrets::mask(text.trim().trim_end_matches('.')).chars().take(QUOTE_CHARACTERS).collect()
}
