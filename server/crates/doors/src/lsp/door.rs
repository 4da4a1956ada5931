//! Joins document sync, the stock interface and a plugin's relay to the engine.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use futures_util::future::BoxFuture;
use pillion_engine::{Hub, Session, Subscriber};
use pillion_protocol::{NumberedEvent, command};
use pillion_text::Columns;
use pillion_workspace::{Buffers, Workspace, resolve};
use tower_lsp_server::ls_types as lsp;

use super::client::Client;
use super::folders::Folders;
use super::initialize::Initialization;
use super::stock::StockUi;
use super::sync::Documents;
use crate::api::ApiDoor;
use crate::api::relay::{self, Relay};
use crate::file_uri;
use crate::live::{Door, Live, NoSession};
use crate::rpc::Peer;

/// One editor's connection, from `initialize` on.
pub struct LspDoor {
    pub client: Client,
    pub documents: Documents,
    pub folders: Arc<Folders>,
    pub stock: StockUi,
    live: Arc<Live>,
    /// Sends a plugin the sessions' events. `None` for a stock editor.
    relay: Option<Relay>,
}

impl LspDoor {
    pub fn start(
        hub: Arc<Hub>,
        peer: Peer,
        pages_folder: PathBuf,
        initialization: Initialization,
    ) -> Arc<Self> {
        let Initialization { capabilities, root, workspace_folders, .. } = initialization;
        let folders = Arc::new(Folders::new(root, &capabilities));
        workspace_folders.iter().for_each(|folder| folders.add(folder));
        tracing::debug!(root = %folders.root().display(), ?capabilities, "initialized");
        let relay = capabilities.is_plugin.then(|| Relay::new(peer.clone(), relay::Client::Plugin));
        let live = Arc::new(Live::new(hub, peer.clone()));
        let client = Client { peer, capabilities };
        let documents = Documents::new(client.clone());
        Arc::new_cyclic(|door: &Weak<Self>| {
            let stock = StockUi::start(door.clone(), &live, &client, &documents, &folders, pages_folder);
            Self { client, documents, folders, stock, live, relay }
        })
    }

    pub fn did_open(&self, document: lsp::TextDocumentItem) {
        if let Some(path) = self.documents.open(document) {
            self.stock.document_opened(&path);
            self.look_at(&path);
        }
    }

    pub fn did_change(&self, params: lsp::DidChangeTextDocumentParams) {
        if let Some(path) = self.documents.path(&params.text_document.uri) {
            self.stock.document_changing(&path, &params.content_changes);
            self.documents.change(&path, params.text_document.version, params.content_changes);
        }
    }

    pub fn did_save(&self, params: lsp::DidSaveTextDocumentParams) {
        if let Some(path) = self.documents.path(&params.text_document.uri) {
            self.documents.save(&path, params.text);
            self.look_at(&path);
        }
    }

    pub fn did_close(&self, uri: &lsp::Uri) {
        let Some(path) = self.documents.path(uri) else { return };
        self.stock.document_closing(&path);
        // Looking at a review makes its hunks follow the last keystrokes, which only the buffer has.
        self.live.all().iter().for_each(|session| drop(session.workspace().review()));
        self.documents.close(&path);
        self.look_at(&path);
    }

    pub fn did_rename(&self, files: &[lsp::FileRename]) {
        let path = |uri: &str| file_uri::to_path(uri).map(|path| resolve(&path));
        let renames: Vec<_> =
            files.iter().filter_map(|file| path(&file.old_uri).zip(path(&file.new_uri))).collect();
        let sessions = self.live.all();
        tokio::spawn(async move {
            for session in sessions {
                for (from, to) in &renames {
                    session.send(command::FileRenamed { from: from.clone(), to: to.clone() }).await;
                }
            }
        });
    }

    /// Ends all work. The chat is saved first, since the editor may not wait for the rest, and again with what
    /// the ending turns have added.
    pub async fn shut_down(&self) {
        self.stock.withdraw_unread_messages();
        tokio::join!(self.stock.save_chat(), self.live.hub.shut_down());
        self.stock.save_chat().await;
    }

    /// Has each session compare its review with the file as it is now.
    fn look_at(&self, path: &Path) {
        for session in self.live.all() {
            let path = path.to_owned();
            tokio::spawn(async move { session.send(command::FileTouched(path.clone())).await });
        }
    }
}

impl Subscriber for LspDoor {
    fn event(&self, session: &Arc<Session>, NumberedEvent { event, .. }: &NumberedEvent) {
        self.stock.event(session, event);
        if let Some(relay) = &self.relay {
            relay.event(session, event);
        }
    }
}

impl ApiDoor for LspDoor {
    fn relay(&self) -> Option<&Relay> {
        self.relay.as_ref()
    }
}

impl Door for LspDoor {
    fn live(&self) -> &Live {
        &self.live
    }

    fn workspace(&self, _: &str, folder: &Path) -> Workspace {
        Workspace::new(resolve(folder), self.documents.buffers().clone(), None)
    }

    fn buffers(&self) -> &Buffers {
        self.documents.buffers()
    }

    fn columns(&self) -> Columns {
        self.client.capabilities.columns
    }

    fn uri(&self, path: &Path) -> Option<String> {
        self.documents.uri(path).map(|uri| uri.as_str().to_owned())
    }

    fn default_session(self: Arc<Self>) -> Result<Arc<Session>, NoSession> {
        self.stock.conversation.current_or_new().map_err(|error| NoSession::Unavailable(error.into()))
    }

    fn inline_session(self: Arc<Self>, path: Option<&Path>) -> Result<Arc<Session>, NoSession> {
        self.stock.inline_edits.session_for(path).map_err(|error| NoSession::Unavailable(error.into()))
    }

    fn root(&self) -> Option<&Path> {
        Some(self.folders.root())
    }

    fn select(self: Arc<Self>, session: Arc<Session>) -> BoxFuture<'static, ()> {
        Box::pin(async move {
            if let Err(error) = self.stock.conversation.show(session).await {
                self.client.error(error);
            }
        })
    }
}
