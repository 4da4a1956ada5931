//! JSON-RPC's error object, and the conversions of params and results that can fail with one.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Error {
    pub code: i64,
    pub message: String,
}

impl Error {
    pub const PARSE: i64 = -32700;
    pub const INVALID_REQUEST: i64 = -32600;
    pub const METHOD_NOT_FOUND: i64 = -32601;
    pub const INVALID_PARAMS: i64 = -32602;
    pub const INTERNAL: i64 = -32603;

    pub fn new(code: i64, message: impl ToString) -> Self {
        Self { code, message: message.to_string() }
    }

    pub fn unknown_method(method: &str) -> Self {
        Self::new(
            Self::METHOD_NOT_FOUND,
            format!("Pillion has no method `{}`.", pillion_text::one_line(method, 100)),
        )
    }
}

/// The answer to a request.
pub type Outcome = Result<Value, Error>;

pub fn params<T: DeserializeOwned>(params: Value) -> Result<T, Error> {
    serde_json::from_value(params)
        .map_err(|error| Error::new(Error::INVALID_PARAMS, format!("Invalid params: {error}.")))
}

pub fn result(result: impl Serialize) -> Outcome {
    serde_json::to_value(result).map_err(|error| Error::new(Error::INTERNAL, error))
}
