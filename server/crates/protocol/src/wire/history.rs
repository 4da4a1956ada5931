//! Stored sessions, which need not be open.

use std::path::PathBuf;

use agent_client_protocol_schema::v1 as acp;
use serde::{Deserialize, Serialize};

/// Searches the text of the stored sessions.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct SearchParams {
    pub query: String,
    /// The folder whose sessions are searched. By default it is every folder.
    pub cwd: Option<PathBuf>,
}

/// The newest sessions that match a search.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct SearchResult {
    pub sessions: Vec<FoundSession>,
}

/// A row of `session/list`, with the text that matched a search.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(type = "acp.SessionInfo & { excerpt: string }"))]
pub struct FoundSession {
    #[serde(flatten)]
    pub info: acp::SessionInfo,
    pub excerpt: String,
}

/// Copies a stored session.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(rename_all = "camelCase")]
pub struct ForkParams {
    pub session_id: String,
    /// The turn that the copy ends with. By default it is the last.
    pub turn: Option<u32>,
}

/// Gives a stored session another title.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct RenameParams {
    pub session_id: String,
    pub title: String,
}

/// Asks for a stored session as text.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(rename_all = "camelCase")]
pub struct ExportParams {
    pub session_id: String,
    /// The form of the text. The default is Markdown.
    pub format: Option<ExportFormat>,
}

/// The form of an exported session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum ExportFormat {
    Markdown,
    Json,
}

/// An exported session.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ExportResult {
    pub text: String,
}

/// The `_meta.pillion` of a row of `session/list`.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct SessionMeta {
    #[cfg_attr(test, ts(type = r#""running" | "waiting" | "interrupted" | "idle""#))]
    pub state: &'static str,
}

/// A session has been closed from elsewhere, as when it is deleted on the command line.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct SessionClosedParams {
    pub session_id: String,
}
