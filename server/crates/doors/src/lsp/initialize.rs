//! Reads the `initialize` request, and makes its result.

use std::path::PathBuf;

use pillion_protocol::wire::ExperimentalServerCapabilities;
use serde_json::Value;
use tower_lsp_server::ls_types as lsp;

use super::capabilities::Capabilities;
use super::stock;
use crate::{api, file_uri};

/// All that Pillion uses of the request.
pub struct Initialization {
    pub capabilities: Capabilities,
    /// The editor's process, as the editor's own machine or container numbers it.
    pub process_id: Option<u32>,
    /// The first local folder that the editor names.
    pub root: Option<PathBuf>,
    pub workspace_folders: Vec<PathBuf>,
}

impl Initialization {
    /// Never fails. The types of `ls_types` would refuse the whole request over one value that they do not know,
    /// such as a newer kind of folding range, and the specification says to ignore those.
    pub fn read(params: &Value) -> Self {
        let path = |uri: &Value| file_uri::to_path(uri.as_str()?);
        let folders = params["workspaceFolders"].as_array().into_iter().flatten();
        let workspace_folders: Vec<_> = folders.filter_map(|folder| path(&folder["uri"])).collect();
        let root = (workspace_folders.first().cloned())
            .or_else(|| path(&params["rootUri"]))
            // Outside a repository, Helix sends only this deprecated field.
            .or_else(|| params["rootPath"].as_str().map(PathBuf::from));
        let editor_name = params["clientInfo"]["name"].as_str().unwrap_or_default();
        Self {
            capabilities: Capabilities::resolve(&params["capabilities"], editor_name),
            process_id: params["processId"].as_u64().and_then(|id| id.try_into().ok()),
            root,
            workspace_folders,
        }
    }
}

pub fn result(client: &Capabilities) -> lsp::InitializeResult {
    let server_info =
        lsp::ServerInfo { name: "pillion".to_owned(), version: Some(env!("CARGO_PKG_VERSION").to_owned()) };
    lsp::InitializeResult {
        capabilities: server_capabilities(client),
        server_info: Some(server_info),
        offset_encoding: None,
    }
}

fn server_capabilities(client: &Capabilities) -> lsp::ServerCapabilities {
    let sync = lsp::TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(lsp::TextDocumentSyncKind::INCREMENTAL),
        save: Some(lsp::SaveOptions { include_text: Some(true) }.into()),
        ..Default::default()
    };
    // Without this, Helix starts a process for each language's root.
    let folders = lsp::WorkspaceFoldersServerCapabilities {
        supported: Some(true),
        change_notifications: Some(lsp::OneOf::Left(true)),
    };
    let pattern = lsp::FileOperationPattern { glob: "**".to_owned(), ..Default::default() };
    let every_file = lsp::FileOperationFilter { scheme: Some("file".to_owned()), pattern };
    lsp::ServerCapabilities {
        position_encoding: client.position_encoding(),
        text_document_sync: Some(sync.into()),
        code_action_provider: Some(true.into()),
        code_lens_provider: Some(lsp::CodeLensOptions { resolve_provider: None }),
        completion_provider: Some(lsp::CompletionOptions {
            trigger_characters: Some(vec!["@".to_owned(), "/".to_owned()]),
            ..Default::default()
        }),
        execute_command_provider: Some(lsp::ExecuteCommandOptions {
            commands: stock::command_names(&client.quirks),
            ..Default::default()
        }),
        workspace: Some(lsp::WorkspaceServerCapabilities {
            workspace_folders: Some(folders),
            file_operations: Some(lsp::WorkspaceFileOperationsServerCapabilities {
                did_rename: Some(lsp::FileOperationRegistrationOptions { filters: vec![every_file] }),
                ..Default::default()
            }),
        }),
        experimental: serde_json::to_value(ExperimentalServerCapabilities { pillion: api::capabilities() })
            .ok(),
        ..Default::default()
    }
}
