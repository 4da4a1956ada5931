//! Values that many tables have: JSON bodies, and times.

use std::time::{SystemTime, UNIX_EPOCH};

use rusqlite::types::Type;
use serde::de::DeserializeOwned;

pub(crate) fn from_json<T: DeserializeOwned>(body: &str) -> rusqlite::Result<T> {
    serde_json::from_str(body)
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(0, Type::Text, error.into()))
}

/// In milliseconds since 1970.
pub(crate) fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_millis() as i64)
}
