//! The types that methods of several topics share.

use serde::{Deserialize, Serialize};

/// The params or the result of a method that has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Empty {}

/// The params of a request that takes only a session.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(rename_all = "camelCase")]
pub struct SessionParams {
    /// The open session that is meant. By default it is the current one, or for a list of tasks all of them.
    pub session_id: Option<String>,
}

/// A place in a document, as in LSP.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Position {
    /// The line, counted from zero.
    pub line: u32,
    /// The column, counted from zero in the encoding that was agreed on, or in UTF-16 over ACP.
    pub character: u32,
}

/// A part of a document, as in LSP. It does not include its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Range {
    pub start: Position,
    pub end: Position,
}
