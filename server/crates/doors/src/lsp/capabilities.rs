//! What the editor can do. It is resolved once, at `initialize`.

use pillion_protocol::wire::ExperimentalClientCapabilities;
use pillion_text::Columns;
use serde::Deserialize;
use serde_json::Value;
use tower_lsp_server::ls_types::PositionEncodingKind;

use super::quirks::Quirks;

const ENCODINGS: [(PositionEncodingKind, Columns); 3] = [
    (PositionEncodingKind::UTF8, Columns::Utf8),
    (PositionEncodingKind::UTF16, Columns::Utf16),
    (PositionEncodingKind::UTF32, Columns::Utf32),
];

/// The columns that LSP calls by this name.
pub fn columns_named(name: &str) -> Option<Columns> {
    ENCODINGS.into_iter().find(|(known, _)| name == known.as_str()).map(|(_, columns)| columns)
}

#[derive(Clone, Copy, Debug)]
pub struct Capabilities {
    /// What the editor counts as one column.
    pub columns: Columns,
    /// The editor has one of Pillion's plugins, which draws the chat and the approvals itself.
    pub is_plugin: bool,
    /// The plugin passes `_pillion/symbols` on to the editor's other language servers.
    pub answers_symbols: bool,
    /// The editor takes `workspace/applyEdit`.
    pub applies_edits: bool,
    /// An edit can be sent as `documentChanges`, which names the version that it was made for.
    pub takes_versioned_edits: bool,
    /// A code action can be a `CodeAction`, and not only a bare `Command`.
    pub takes_action_literals: bool,
    /// A completion can have a kind that the first version of LSP lacks, such as `Folder`.
    pub takes_any_completion_kind: bool,
    pub shows_progress: bool,
    pub refreshes_lenses: bool,
    pub quirks: Quirks,
}

impl Capabilities {
    /// Looks up only the fields that Pillion uses, so that no other can make `initialize` fail. A field that is
    /// missing or has the wrong type means "not supported".
    pub fn resolve(offered: &Value, editor_name: &str) -> Self {
        let field = |pointer| offered.pointer(pointer).unwrap_or(&Value::Null);
        let is_set = |pointer| *field(pointer) == true;
        let experimental = ExperimentalClientCapabilities::deserialize(field("/experimental"));
        let plugin = experimental.ok().and_then(|experimental| experimental.pillion);
        let is_plugin = plugin.is_some();
        let quirks = Quirks::of(editor_name, is_plugin);
        let known_encoding = |name: &Value| columns_named(name.as_str()?);
        let encoding =
            field("/general/positionEncodings").as_array().into_iter().flatten().find_map(known_encoding);
        Self {
            columns: encoding.unwrap_or_default(),
            is_plugin,
            answers_symbols: plugin.is_some_and(|plugin| plugin.symbols == Some(true)),
            applies_edits: is_set("/workspace/applyEdit"),
            takes_versioned_edits: is_set("/workspace/workspaceEdit/documentChanges")
                || quirks.takes_versioned_edits_unannounced,
            takes_action_literals: field("/textDocument/codeAction/codeActionLiteralSupport").is_object(),
            takes_any_completion_kind: field("/textDocument/completion/completionItemKind/valueSet")
                .is_array(),
            shows_progress: is_set("/window/workDoneProgress"),
            refreshes_lenses: is_set("/workspace/codeLens/refreshSupport"),
            quirks,
        }
    }

    /// LSP's name for `columns`.
    pub fn position_encoding(&self) -> Option<PositionEncodingKind> {
        ENCODINGS.into_iter().find(|(_, columns)| *columns == self.columns).map(|(name, _)| name)
    }
}
