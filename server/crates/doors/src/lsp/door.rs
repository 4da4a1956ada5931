//! Joins document sync, the stock interface and a plugin's relay to the engine.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use futures_util::future::BoxFuture;
use pillion_engine::{Hub, Session, Subscriber};
use pillion_protocol::{Event, NumberedEvent, command};
use pillion_text::Columns;
use pillion_workspace::{Buffers, resolve};
use tokio::sync::OnceCell;
use tower_lsp_server::ls_types as lsp;

use super::client::Client;
use super::folders::{Folders, find_root};
use super::initialize::Initialization;
use super::stock::StockUi;
use super::sync::Documents;
use crate::api::ApiDoor;
use crate::api::relay::{self, Relay};
use crate::file_uri;
use crate::live::{Door, Live, NoSession};
use crate::rpc::Peer;

/// What is known of an editor before its `initialize`.
#[derive(Clone)]
pub struct Setting {
    pub folders: pillion_config::folders::Folders,
    /// The folder that the editor has started Pillion in.
    pub started_in: PathBuf,
    /// The session that the editor showed when its last host ended.
    pub shown_session: Option<String>,
}

/// One editor's connection, from `initialize` on.
pub struct LspDoor {
    pub client: Client,
    pub documents: Documents,
    pub folders: Arc<Folders>,
    pub stock: StockUi,
    live: Arc<Live>,
    /// Sends a plugin the sessions' events. `None` for a stock editor.
    relay: Option<Relay>,
    left: OnceCell<()>,
}

impl LspDoor {
    pub fn start(hub: Arc<Hub>, peer: Peer, setting: &Setting, initialization: Initialization) -> Arc<Self> {
        let Initialization { capabilities, root, workspace_folders, .. } = initialization;
        let root = find_root(root, &capabilities, setting.started_in.clone(), hub.config.environment());
        let folders = Arc::new(Folders::new(root, &capabilities));
        workspace_folders.iter().for_each(|folder| folders.add(folder));
        tracing::debug!(root = %folders.root().display(), ?capabilities, "initialized");
        let relay = capabilities.is_plugin.then(|| Relay::new(peer.clone(), relay::Client::Plugin));
        if capabilities.is_plugin {
            peer.spawn(relay::plugin::tell_of_activity(peer.clone(), hub.watch_activity()));
        }
        let live = Arc::new(Live::new(hub, setting.folders.clone(), peer.clone()));
        let client = Client { peer, capabilities };
        let documents = Documents::new(client.clone(), &live.hub);
        Arc::new_cyclic(|door: &Weak<Self>| {
            let stock = StockUi::start(
                door.clone(),
                &live,
                &client,
                &documents,
                &folders,
                setting.shown_session.clone(),
            );
            Self { client, documents, folders, stock, live, relay, left: OnceCell::new() }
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
        let ends = |file: &lsp::FileRename| {
            let (from, to) = path(&file.old_uri).zip(path(&file.new_uri))?;
            // After a change of spelling alone, the old name leads to the new one.
            let old_name = file_uri::to_path(&file.old_uri)?.file_name()?.to_owned();
            Some((if from == to { from.with_file_name(old_name) } else { from }, to))
        };
        let renames: Vec<_> = files.iter().filter_map(ends).collect();
        let sessions = self.live.all();
        tokio::spawn(async move {
            for session in sessions {
                for (from, to) in &renames {
                    session.send(command::FileRenamed { from: from.clone(), to: to.clone() }).await;
                }
            }
        });
    }

    /// The editor is leaving. Sessions with no work are closed, and the others have the grace period.
    pub async fn leave(&self) {
        let leave = async || {
            self.relay.as_ref().inspect(|relay| relay.leave());
            // This keeps the chat's draft, which only its buffer has.
            self.documents.all().iter().for_each(|(path, _)| self.stock.document_closing(path));
            tokio::join!(self.live.leave(self), self.stock.leave());
        };
        self.left.get_or_init(leave).await;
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
        match event {
            // A code action can start a turn in a session that was attached only for its hunks.
            Event::Prompt { .. } if session.works_for(&self.live.hub) && !self.live.shows(session.id()) => {
                self.will_prompt(session);
                return self.stock.event(session, event);
            }
            Event::Closed if self.live.forget(session) => {
                if let Some(relay) = &self.relay {
                    relay.forget(session.id());
                    relay::plugin::tell_of_close(&self.client.peer, session);
                }
            }
            _ => {}
        }
        self.stock.event(session, event);
        if let Some(relay) = &self.relay {
            relay.event(session, event);
        }
    }

    fn shows(&self, session_id: &str) -> bool {
        self.live.shows(session_id)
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

    fn buffers(&self) -> &Buffers {
        self.documents.buffers()
    }

    fn caught_up_with(&self, session: &Arc<Session>) {
        self.stock.catch_up(session);
    }

    fn will_prompt(&self, session: &Arc<Session>) {
        self.live.show(session);
        self.relay.as_ref().inspect(|relay| relay.follow(session));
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
