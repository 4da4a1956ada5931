//! The envelopes of JSON-RPC's requests, notifications and responses.

use serde::Serialize;
use serde_json::{Map, Value};

use super::error::{Error, Outcome, params};
use super::surrogates;

const VERSION: &str = "2.0";

/// A message from the client.
pub enum Incoming {
    /// A request, or without `id` a notification.
    Call {
        id: Option<Value>,
        method: String,
        params: Value,
    },
    Response {
        id: Option<Value>,
        outcome: Outcome,
    },
    /// It has no method, result or error. Some clients send that for a null result.
    Bare {
        id: Option<Value>,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum InvalidMessage {
    #[error("The message is not valid JSON: {0}.")]
    NotJson(#[from] serde_json::Error),
    #[error("A message must be one JSON object.")]
    NotAnObject,
    #[error("An id must be a string or a number.")]
    BadId,
    #[error("The message has no method.")]
    NoMethod,
}

impl From<InvalidMessage> for Error {
    fn from(invalid: InvalidMessage) -> Self {
        let is_syntax = matches!(invalid, InvalidMessage::NotJson(_));
        Self::new(if is_syntax { Self::PARSE } else { Self::INVALID_REQUEST }, invalid)
    }
}

impl Incoming {
    pub fn parse(body: &[u8]) -> Result<Self, InvalidMessage> {
        let parsed =
            serde_json::from_slice(body).or_else(|_| serde_json::from_slice(&surrogates::replaced(body)));
        let Value::Object(mut fields) = parsed? else { return Err(InvalidMessage::NotAnObject) };
        let id = take_unless_null(&mut fields, "id");
        if id.as_ref().is_some_and(|id| !id.is_string() && !id.is_number()) {
            return Err(InvalidMessage::BadId);
        }
        if let Some(Value::String(method)) = fields.remove("method") {
            let params = take_unless_null(&mut fields, "params").unwrap_or_else(|| Map::new().into());
            return Ok(Self::Call { id, method, params });
        }
        if let Some(error) = take_unless_null(&mut fields, "error") {
            return Ok(Self::Response { id, outcome: Err(params(error).unwrap_or_default()) });
        }
        Ok(match fields.remove("result") {
            Some(result) => Self::Response { id, outcome: Ok(result) },
            None => Self::Bare { id },
        })
    }
}

fn take_unless_null(fields: &mut Map<String, Value>, name: &str) -> Option<Value> {
    fields.remove(name).filter(|value| !value.is_null())
}

/// A request to the client, or without `id` a notification.
#[derive(Serialize)]
pub struct Call<'a, Params> {
    jsonrpc: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<u64>,
    method: &'a str,
    params: Params,
}

impl<'a, Params> Call<'a, Params> {
    pub fn new(id: Option<u64>, method: &'a str, params: Params) -> Self {
        Self { jsonrpc: VERSION, id, method, params }
    }
}

#[derive(Serialize)]
pub struct Response<'a> {
    jsonrpc: &'static str,
    id: &'a Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a Error>,
}

impl<'a> Response<'a> {
    pub fn new(id: &'a Value, outcome: &'a Outcome) -> Self {
        Self { jsonrpc: VERSION, id, result: outcome.as_ref().ok(), error: outcome.as_ref().err() }
    }
}
