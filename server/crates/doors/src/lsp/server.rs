//! Routes the editor's messages. `LspService` keeps the protocol's life cycle and calls `Server`.

use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use futures_util::future::BoxFuture;
use pillion_engine::Engine;
use pillion_workspace::Change;
use serde::Deserialize;
use serde_json::{Value, json};
use tower_lsp_server::jsonrpc::{self, Id, Request};
use tower_lsp_server::{LanguageServer, LspService, ls_types as lsp};
use tower_service::Service;

use super::LspDoor;
use super::client::Client;
use super::quirks::helix;
use super::root;
use super::stock::commands;
use super::uris;
use crate::api;
use crate::exit::Exit;
use crate::ranges::position;
use crate::rpc::{Error, Handler, Outcome, Peer};

pub struct Router {
    service: LspService<Server>,
    shut_down: bool,
    exited: bool,
}

struct Server {
    engine: Arc<Engine>,
    peer: Peer,
    pages_folder: PathBuf,
    door: OnceLock<Arc<LspDoor>>,
}

impl Router {
    pub fn new(engine: Arc<Engine>, peer: Peer, pages_folder: PathBuf) -> Self {
        // The crate's `Client` has a queue of its own, which responses would overtake, so `Peer` is used.
        let (service, _) = LspService::new(|_| Server { engine, peer, pages_folder, door: OnceLock::new() });
        Self { service, shut_down: false, exited: false }
    }

    pub fn door(&self) -> Option<&Arc<LspDoor>> {
        self.service.inner().door.get()
    }

    fn call_service(
        &mut self,
        method: String,
        id: Option<&Value>,
        params: Value,
    ) -> BoxFuture<'static, Outcome> {
        let mut request = Request::build(method.clone());
        // The service refuses params for this one.
        if method != "shutdown" {
            request = request.params(params);
        }
        if let Some(id) = id {
            request = request.id(id.as_i64().map_or_else(|| Id::String(id.to_string()), Id::Number));
        }
        let response = self.service.call(request.finish());
        Box::pin(async move {
            match response.await.ok().flatten().map(|response| response.into_parts().1) {
                Some(Ok(result)) => Ok(result),
                Some(Err(error)) if error.code.code() != Error::METHOD_NOT_FOUND => {
                    Err(Error::new(error.code.code(), error.message))
                }
                _ => Err(Error::unknown_method(&method)),
            }
        })
    }
}

impl Handler for Router {
    fn handle(
        &mut self,
        method: String,
        id: Option<&Value>,
        mut params: Value,
    ) -> BoxFuture<'static, Outcome> {
        let door = self.door().filter(|_| !self.shut_down).cloned();
        match (method.as_str(), door) {
            (name, Some(door)) if name.starts_with("session/") || name.starts_with("_pillion/") => {
                return Box::pin(async move { api::handle(door, &method, params).await });
            }
            ("exit", _) => self.exited = true,
            ("shutdown", Some(_)) => self.shut_down = true,
            ("window/workDoneProgress/cancel", Some(door)) => door.cancel_turns(),
            // The service would drop it without a word, and every later position would be wrong.
            ("textDocument/didChange", Some(_)) => {
                uris::repair(&mut params);
                if lsp::DidChangeTextDocumentParams::deserialize(&params).is_err() {
                    self.lost(format!("{method} {}", params["textDocument"]).as_bytes());
                }
            }
            _ => uris::repair(&mut params),
        }
        self.call_service(method, id, params)
    }

    fn lost(&mut self, message: &[u8]) {
        let message = String::from_utf8_lossy(message).replace("\\/", "/");
        let Some(door) = self.door().filter(|_| message.contains("textDocument/didChange")) else { return };
        let open = door.client.open_documents();
        let is_named = |uri: &lsp::Uri| message.contains(&format!("{}\"", uri.as_str()));
        let any_named = open.iter().any(|(_, uri)| is_named(uri));
        for (path, _) in open.iter().filter(|(_, uri)| !any_named || is_named(uri)) {
            door.buffers.distrust(path);
            door.warn_untrusted(path);
        }
    }

    fn exit(&self) -> Option<Exit> {
        self.exited.then_some(if self.shut_down { Exit::Done } else { Exit::Failed })
    }
}

impl LspDoor {
    fn look_at(&self, path: PathBuf) {
        for session in self.live.all() {
            let path = path.clone();
            tokio::spawn(async move { session.look_at(&path).await });
        }
    }

    fn warn_untrusted(&self, path: &std::path::Path) {
        self.client.tell(&format!(
            "Reopen {}: lost track of its text.",
            path.file_name().unwrap_or_default().display()
        ));
    }
}

impl Server {
    fn door(&self) -> &Arc<LspDoor> {
        self.door.get().expect("the service lets nothing through before `initialize`")
    }
}

impl LanguageServer for Server {
    async fn initialize(&self, params: lsp::InitializeParams) -> jsonrpc::Result<lsp::InitializeResult> {
        let client = Client::new(self.peer.clone(), &params);
        let root = root::find(&params, client.is_plugin);
        tracing::debug!(root = %root.display(), client = ?params.client_info, "initialized");
        let is_helix = !client.is_plugin && params.client_info.as_ref().is_some_and(|it| it.name == "helix");
        let capabilities = capabilities(&client, is_helix);
        let door = self.door.get_or_init(|| {
            LspDoor::start(self.engine.clone(), client, is_helix, root, self.pages_folder.clone())
        });
        door.change_folders(&params.workspace_folders.unwrap_or_default(), &[]);
        let server_info = lsp::ServerInfo {
            name: "pillion".to_owned(),
            version: Some(env!("CARGO_PKG_VERSION").to_owned()),
        };
        Ok(lsp::InitializeResult { capabilities, server_info: Some(server_info), offset_encoding: None })
    }

    async fn initialized(&self, _: lsp::InitializedParams) {
        tokio::spawn(self.door().clone().greet());
    }

    async fn shutdown(&self) -> jsonrpc::Result<()> {
        // Neovim may end the process straight after this, with no `exit`.
        self.door().take_back_unread();
        self.door().put_chat_away();
        self.engine.shut_down().await;
        Ok(())
    }

    async fn did_open(&self, params: lsp::DidOpenTextDocumentParams) {
        let (door, document) = (self.door(), params.text_document);
        if let Some(path) = door.client.opened(document.uri) {
            door.buffers.open(path.clone(), &document.text, document.version);
            door.page_opened(&path);
            door.look_at(path);
        }
    }

    async fn did_change(&self, params: lsp::DidChangeTextDocumentParams) {
        let door = self.door();
        let Some(path) = door.client.path(&params.text_document.uri) else { return };
        let change = |change: lsp::TextDocumentContentChangeEvent| Change {
            range: change.range.map(|range| (position(range.start), position(range.end))),
            text: change.text,
        };
        door.typed_in_turn.store(true, Ordering::Relaxed);
        params.content_changes.iter().for_each(|change| door.notes.changed(&path, change));
        let changes = params.content_changes.into_iter().map(change).collect();
        if !door.buffers.change(&path, params.text_document.version, changes, door.client.columns) {
            door.warn_untrusted(&path);
        }
    }

    async fn did_save(&self, params: lsp::DidSaveTextDocumentParams) {
        let door = self.door();
        let Some(path) = door.client.path(&params.text_document.uri) else { return };
        door.buffers.save(&path, params.text.as_deref());
        // Neovim saves in the foreground, so this is its buffer as it is now. Helix's may be older.
        if let Some(text) = params.text.filter(|_| door.client.is_neovim) {
            door.buffers.heal(&path, text);
        }
        door.look_at(path);
    }

    async fn did_close(&self, params: lsp::DidCloseTextDocumentParams) {
        let door = self.door();
        let Some(path) = door.client.closed(&params.text_document.uri) else { return };
        door.page_closing(&path);
        door.notes.closed(&path);
        // The hunks follow the last keystrokes while there is a buffer to tell of them.
        door.live.all().iter().for_each(|session| drop(session.workspace().review()));
        door.buffers.close(&path);
        door.look_at(path);
    }

    async fn did_rename_files(&self, params: lsp::RenameFilesParams) {
        let path = |uri: &str| crate::file_uri::to_path(uri).map(|path| pillion_workspace::resolve(&path));
        let renames: Vec<_> =
            params.files.iter().filter_map(|file| path(&file.old_uri).zip(path(&file.new_uri))).collect();
        let sessions = self.door().live.all();
        tokio::spawn(async move {
            for session in sessions {
                for (from, to) in &renames {
                    session.renamed(from, to).await;
                }
            }
        });
    }

    async fn code_lens(&self, params: lsp::CodeLensParams) -> jsonrpc::Result<Option<Vec<lsp::CodeLens>>> {
        Ok(Some(self.door().lenses(&params.text_document.uri)))
    }

    async fn completion(
        &self,
        params: lsp::CompletionParams,
    ) -> jsonrpc::Result<Option<lsp::CompletionResponse>> {
        Ok(self.door().complete(&params.text_document_position).await.map(lsp::CompletionResponse::List))
    }

    async fn did_change_workspace_folders(&self, params: lsp::DidChangeWorkspaceFoldersParams) {
        self.door().change_folders(&params.event.added, &params.event.removed);
    }

    // The default writes a warning to the log.
    async fn did_change_configuration(&self, _: lsp::DidChangeConfigurationParams) {}

    async fn code_action(
        &self,
        params: lsp::CodeActionParams,
    ) -> jsonrpc::Result<Option<lsp::CodeActionResponse>> {
        Ok(Some(self.door().code_actions(&params)))
    }

    async fn execute_command(&self, params: lsp::ExecuteCommandParams) -> jsonrpc::Result<Option<Value>> {
        if !self.door().execute_for_helix(&params.command, &params.arguments) {
            self.door().execute(&params.command, params.arguments).map_err(jsonrpc::Error::invalid_params)?;
        }
        Ok(None)
    }
}

fn capabilities(client: &Client, is_helix: bool) -> lsp::ServerCapabilities {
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
        position_encoding: client.encoding(),
        text_document_sync: Some(sync.into()),
        code_action_provider: Some(true.into()),
        code_lens_provider: Some(lsp::CodeLensOptions { resolve_provider: None }),
        completion_provider: Some(lsp::CompletionOptions {
            trigger_characters: Some(vec!["@".to_owned(), "/".to_owned()]),
            ..Default::default()
        }),
        execute_command_provider: Some(lsp::ExecuteCommandOptions {
            commands: commands::NAMES
                .into_iter()
                .chain(is_helix.then_some(helix::SEND))
                .map(str::to_owned)
                .collect(),
            ..Default::default()
        }),
        workspace: Some(lsp::WorkspaceServerCapabilities {
            workspace_folders: Some(folders),
            file_operations: Some(lsp::WorkspaceFileOperationsServerCapabilities {
                did_rename: Some(lsp::FileOperationRegistrationOptions { filters: vec![every_file] }),
                ..Default::default()
            }),
        }),
        experimental: Some(json!({ "pillion": api::capabilities() })),
        ..Default::default()
    }
}
