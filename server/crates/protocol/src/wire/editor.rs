//! The handshake, and what the server and a plugin tell each other about documents.

use agent_client_protocol_schema::v1 as acp;
use serde::{Deserialize, Serialize};

use super::common::Range;

/// The `capabilities.experimental` that a client sends in LSP's `initialize`.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct ExperimentalClientCapabilities {
    /// By this a plugin announces itself.
    pub pillion: Option<PluginCapabilities>,
}

/// What a plugin can do beyond what every plugin must.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct PluginCapabilities {
    /// The plugin answers `_pillion/symbols`.
    pub symbols: Option<bool>,
}

/// The `capabilities.experimental` that the server answers LSP's `initialize` with.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ExperimentalServerCapabilities {
    #[cfg_attr(test, ts(type = "acp.AgentCapabilities"))]
    pub pillion: acp::AgentCapabilities,
}

/// All that the editor's other language servers have found in one file.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct DiagnosticsParams {
    pub uri: String,
    /// The version of the text that the diagnostics were found in. By default it is the present one.
    pub version: Option<i32>,
    pub diagnostics: Vec<Diagnostic>,
}

/// The fields of LSP's diagnostic that the server reads. Any others are ignored.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct Diagnostic {
    pub range: Range,
    /// As in LSP, 1 is an error and 2 a warning. The default is 1.
    pub severity: Option<u8>,
    pub message: String,
    pub source: Option<String>,
}

/// A formatter has changed a document, in a save that the server did not ask for.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(rename_all = "camelCase")]
pub struct FormattedParams {
    /// The open session that is meant. By default it is all of them.
    pub session_id: Option<String>,
    pub uri: String,
    /// The document's version just before the formatter's changes.
    pub from: i32,
    /// The document's version just after them.
    pub to: i32,
}

/// Asks the editor to save a document.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct SaveParams {
    pub uri: String,
    /// The document must be saved only if it is still at this version.
    pub version: i32,
    /// Whether a formatter may run. It is false for an earlier text that must come back exactly.
    pub format: bool,
}

/// The editor's answer to a request to save.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct SaveResult {
    pub saved: bool,
    /// Which changes were the formatter's. By default it is all that changed during the save.
    pub formatted: Option<FormattedVersions>,
}

/// The versions of a document just before and just after a formatter's changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct FormattedVersions {
    pub from: i32,
    pub to: i32,
}

/// The server has merged a command's change on disk into a document's unsaved typing.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct MergedParams {
    pub uri: String,
    /// The text that is on disk now.
    pub text: String,
}

/// What the plugin should open, because the user has picked a code action for it.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "view", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum ShowParams {
    Chat,
    Pending,
    Task {
        task_id: String,
    },
    /// A comment that still needs its text.
    Comment {
        uri: String,
        range: Range,
    },
    /// An inline edit that still needs its instruction.
    Edit {
        uri: String,
        range: Range,
    },
}

/// The files that have unsaved changes in a notebook editor, whose cells are no document of LSP's.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct NotebooksParams {
    /// The URIs of all of them. The list replaces the last one.
    pub unsaved: Vec<String>,
}
