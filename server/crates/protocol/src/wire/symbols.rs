//! Questions to the editor's other language servers, which a plugin passes on.

use serde::{Deserialize, Serialize};

use super::common::{Position, Range};

/// Asks the editor's other language servers about a symbol.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct SymbolsParams {
    /// Names this request in `_pillion/symbols/cancel`.
    pub id: u32,
    pub question: SymbolQuestion,
    /// Files that matter to the answer and are not open in the editor. A server may have missed their last change.
    pub closed: Vec<ClosedFile>,
}

/// Each kind stands for one request of LSP's. `references` includes the declaration.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum SymbolQuestion {
    Definition { uri: String, position: Position },
    References { uri: String, position: Position },
    Hover { uri: String, position: Position },
    Rename { uri: String, position: Position, new_name: String },
    Search { query: String },
}

/// A file with the text that it has on disk.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ClosedFile {
    pub uri: String,
    pub text: String,
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(rename_all = "camelCase")]
pub struct SymbolsResult {
    /// One for each language server that was asked.
    pub answers: Vec<SymbolAnswer>,
    /// A server is still starting or indexing, so an empty answer is worth asking for again.
    pub is_busy: Option<bool>,
}

/// What one language server has said.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(rename_all = "camelCase")]
pub struct SymbolAnswer {
    /// What the columns of `places` count, by LSP's name for it. By default it is the encoding that was agreed on.
    pub position_encoding: Option<String>,
    pub places: Option<Vec<SymbolPlace>>,
    /// The Markdown of a hover.
    pub text: Option<String>,
    /// The rename would also create, move or delete a file.
    pub changes_files: Option<bool>,
    /// Why the server has refused.
    pub error: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct SymbolPlace {
    pub uri: String,
    pub range: Range,
    /// For a rename, the text that replaces the range. For a search, the name of the symbol.
    pub text: Option<String>,
}

/// Nobody waits for the answer to this `_pillion/symbols` any more.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct CancelSymbolsParams {
    pub id: u32,
}
