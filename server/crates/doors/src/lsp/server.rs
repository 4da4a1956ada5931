//! Routes the editor's messages to the door. `LspService` keeps the protocol's life cycle, parses the params
//! and calls `Server`. `Router` stands before it, for the messages that it would mishandle or does not know.

use std::sync::{Arc, OnceLock};

use futures_util::future::BoxFuture;
use pillion_engine::Hub;
use serde::Deserialize;
use serde_json::Value;
use tower_lsp_server::jsonrpc::{self, Id, Request};
use tower_lsp_server::{LanguageServer, LspService, ls_types as lsp};
use tower_service::Service;

use super::door::{LspDoor, Setting};
use super::initialize::{self, Initialization};
use super::life_cycle::LifeCycle;
use super::uris;
use crate::api;
use crate::rpc::{self, Error, Handler, Outcome, Peer};

const DID_CHANGE: &str = "textDocument/didChange";

pub struct Router {
    service: LspService<Server>,
    hub: Arc<Hub>,
    peer: Peer,
    setting: Setting,
    pub life_cycle: LifeCycle,
}

impl Router {
    pub fn new(hub: Arc<Hub>, peer: Peer, setting: Setting) -> Self {
        // The crate's `Client` has a queue of its own, which responses would overtake, so `Peer` is used.
        let (service, _) = LspService::new(|_| Server { door: OnceLock::new() });
        Self { service, hub, peer, setting, life_cycle: LifeCycle::default() }
    }

    /// `None` before `initialize`.
    pub fn door(&self) -> Option<&Arc<LspDoor>> {
        self.service.inner().door.get()
    }

    fn start_door(&self, params: &Value) {
        let start = || {
            LspDoor::start(self.hub.clone(), self.peer.clone(), &self.setting, Initialization::read(params))
        };
        self.service.inner().door.get_or_init(start);
    }

    fn call_service(
        &mut self,
        method: String,
        id: Option<&Value>,
        params: Value,
    ) -> BoxFuture<'static, Outcome> {
        let mut request = Request::build(method.clone());
        // The service refuses params for this method.
        if method != "shutdown" {
            request = request.params(params);
        }
        if let Some(id) = id {
            request = request.id(id.as_i64().map_or_else(|| Id::String(id.to_string()), Id::Number));
        }
        let is_notification = id.is_none();
        let response = self.service.call(request.finish());
        Box::pin(async move {
            match response.await.ok().flatten().map(|response| response.into_parts().1) {
                Some(Ok(result)) => Ok(result),
                Some(Err(error)) if error.code.code() != Error::METHOD_NOT_FOUND => {
                    Err(Error::new(error.code.code(), error.message))
                }
                None if is_notification => Ok(Value::Null),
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
        let door = self.door().filter(|_| !self.life_cycle.got_shutdown).cloned();
        let is_for_api = method.starts_with("session/") || method.starts_with("_pillion/");
        if let Some(door) = door.clone().filter(|_| is_for_api) {
            return Box::pin(async move { api::handle(door, &method, params).await });
        }
        uris::repair(&mut params);
        match (method.as_str(), door) {
            ("initialize", None) if id.is_some() && !self.life_cycle.got_shutdown => {
                self.start_door(&params);
                // The service only has to move on in its life cycle, so it gets params that it cannot refuse.
                params = rpc::result(lsp::InitializeParams::default()).unwrap_or_default();
            }
            ("shutdown", Some(_)) => self.life_cycle.got_shutdown = true,
            ("exit", _) => self.life_cycle.got_exit = true,
            ("window/workDoneProgress/cancel", Some(door)) => {
                if let Ok(cancel) = lsp::WorkDoneProgressCancelParams::deserialize(&params) {
                    door.stock.cancel_progress(&cancel.token);
                }
            }
            // The service would silently drop a change that it cannot read, and every later position would be wrong.
            (DID_CHANGE, Some(door)) if id.is_none() => {
                match lsp::DidChangeTextDocumentParams::deserialize(&params) {
                    Ok(change) => door.did_change(change),
                    Err(_) => door.documents.lose_change(&params["textDocument"].to_string()),
                }
                return Box::pin(async { Ok(Value::Null) });
            }
            _ => {}
        }
        self.call_service(method, id, params)
    }

    fn lost(&mut self, message: &[u8]) {
        let message = String::from_utf8_lossy(message).replace("\\/", "/");
        if let Some(door) = self.door().filter(|_| message.contains(DID_CHANGE)) {
            door.documents.lose_change(&message);
        }
    }

    fn is_finished(&self) -> bool {
        self.life_cycle.got_exit
    }
}

struct Server {
    door: OnceLock<Arc<LspDoor>>,
}

impl Server {
    fn door(&self) -> &LspDoor {
        self.door.get().expect("the router starts the door before the service lets anything through")
    }
}

impl LanguageServer for Server {
    async fn initialize(&self, _: lsp::InitializeParams) -> jsonrpc::Result<lsp::InitializeResult> {
        Ok(initialize::result(&self.door().client.capabilities))
    }

    async fn initialized(&self, _: lsp::InitializedParams) {
        self.door().stock.restore_last_run();
    }

    // Neovim may end the process straight after this, with no `exit`.
    async fn shutdown(&self) -> jsonrpc::Result<()> {
        self.door().leave().await;
        Ok(())
    }

    async fn did_open(&self, params: lsp::DidOpenTextDocumentParams) {
        self.door().did_open(params.text_document);
    }

    async fn did_save(&self, params: lsp::DidSaveTextDocumentParams) {
        self.door().did_save(params);
    }

    async fn did_close(&self, params: lsp::DidCloseTextDocumentParams) {
        self.door().did_close(&params.text_document.uri);
    }

    async fn did_rename_files(&self, params: lsp::RenameFilesParams) {
        self.door().did_rename(&params.files);
    }

    async fn did_change_workspace_folders(&self, params: lsp::DidChangeWorkspaceFoldersParams) {
        let folders = &self.door().folders;
        let path = |folder: &lsp::WorkspaceFolder| uris::to_path(&folder.uri);
        params.event.removed.iter().filter_map(path).for_each(|folder| folders.remove(&folder));
        params.event.added.iter().filter_map(path).for_each(|folder| folders.add(&folder));
    }

    // The default writes a warning to the log.
    async fn did_change_configuration(&self, _: lsp::DidChangeConfigurationParams) {}

    async fn code_action(
        &self,
        params: lsp::CodeActionParams,
    ) -> jsonrpc::Result<Option<lsp::CodeActionResponse>> {
        Ok(Some(self.door().stock.code_actions.at(&params).await))
    }

    async fn code_lens(&self, params: lsp::CodeLensParams) -> jsonrpc::Result<Option<Vec<lsp::CodeLens>>> {
        Ok(Some(self.door().stock.code_actions.lenses(&params.text_document.uri)))
    }

    async fn completion(
        &self,
        params: lsp::CompletionParams,
    ) -> jsonrpc::Result<Option<lsp::CompletionResponse>> {
        let list = self.door().stock.completion.at(&params.text_document_position).await;
        Ok(list.map(lsp::CompletionResponse::List))
    }

    async fn execute_command(&self, params: lsp::ExecuteCommandParams) -> jsonrpc::Result<Option<Value>> {
        match self.door().stock.commands.execute(params) {
            Ok(()) => Ok(None),
            Err(invalid) => Err(jsonrpc::Error::invalid_params(invalid.to_string())),
        }
    }
}
