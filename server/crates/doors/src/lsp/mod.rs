//! The LSP door: everything that a stock editor needs, made of diagnostics, code actions, edits and
//! messages. Plugins also get ACP's session methods on the same connection.

mod client;
mod quirks;
mod root;
mod server;
mod stock;
mod uris;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use pillion_engine::{Engine, Session};
use pillion_text::Columns;
use pillion_workspace::{Buffers, Workspace, resolve};
use tokio::sync::Notify;

use self::client::Client;
use self::quirks::notes;
pub use self::stock::stored_pages::StoredPages;
use self::stock::{chat, conversation, pages, progress};
use crate::api::ApiDoor;
use crate::api::relay::{self, Relay};
use crate::exit::Exit;
use crate::live::{Door, Live};
use crate::rpc::{self, Framing, Peer};

/// Exists from `initialize` on.
struct LspDoor {
    live: Live,
    client: Arc<Client>,
    buffers: Arc<Buffers>,
    root: PathBuf,
    /// A plugin's further folders. A session works in one.
    folders: parking_lot::Mutex<Vec<PathBuf>>,
    /// For a client that announced itself as a plugin.
    relay: Option<Relay>,
    is_helix: bool,
    notes: notes::Notes,
    conversation: conversation::Conversation,
    chat: chat::Chat,
    pages: pages::Pages,
    progress: Arc<progress::Progress>,
    hunks_changed: Notify,
    /// A buffer has changed since the turn began, so the user may be typing.
    typed_in_turn: AtomicBool,
    /// For the progress line, while a turn runs.
    meter: parking_lot::Mutex<Option<pillion_engine::Meter>>,
    /// For the same line: the plan's current step.
    step: parking_lot::Mutex<Option<String>>,
    /// What that line goes back to after a subagent's call.
    own_work: parking_lot::Mutex<String>,
}

pub async fn serve(engine: Arc<Engine>, pages_folder: PathBuf) -> Exit {
    let peer = Peer::on_stdout(Framing::Headers);
    let mut router = server::Router::new(engine.clone(), peer.clone(), pages_folder);
    let exit = rpc::serve(&peer, &mut router).await;
    router.door().inspect(|door| door.take_back_unread());
    engine.shut_down().await;
    if let Some(door) = router.door() {
        door.put_chat_away();
    }
    peer.flush();
    exit
}

/// For work that draws the whole review again whenever a part of it changes. With this pause it takes a fixed
/// share of the time, however many files a long change goes through.
async fn pause_after(began: Instant) {
    const NOT_WORTH_A_PAUSE: Duration = Duration::from_millis(2);
    const LONGEST_PAUSE: Duration = Duration::from_secs(1);
    if began.elapsed() > NOT_WORTH_A_PAUSE {
        tokio::time::sleep((began.elapsed() * 4).min(LONGEST_PAUSE)).await;
    }
}

impl LspDoor {
    fn start(
        engine: Arc<Engine>,
        client: Client,
        is_helix: bool,
        root: PathBuf,
        pages_folder: PathBuf,
    ) -> Arc<Self> {
        let client = Arc::new(client);
        let door = Arc::new(Self {
            buffers: Arc::new(Buffers::with_editor(client.clone())),
            relay: client.is_plugin.then(|| Relay::new(client.peer.clone(), relay::Client::Plugin)),
            conversation: conversation::Conversation::default(),
            chat: chat::Chat::new(&root),
            pages: pages::Pages::new(engine.clone(), pages_folder, &root),
            live: Live::new(engine, client.peer.clone()),
            progress: progress::Progress::new(client.clone(), is_helix),
            hunks_changed: Notify::new(),
            typed_in_turn: AtomicBool::new(false),
            folders: Default::default(),
            meter: Default::default(),
            step: Default::default(),
            own_work: Default::default(),
            notes: Default::default(),
            is_helix,
            client,
            root,
        });
        tokio::spawn(door.clone().publish_hunks());
        tokio::spawn(door.clone().keep_chat_current());
        tokio::spawn(door.clone().keep_pages_current());
        door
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
        Workspace::new(resolve(folder), self.buffers.clone(), None)
    }

    fn buffers(&self) -> &Buffers {
        &self.buffers
    }

    fn columns(&self) -> Columns {
        self.client.columns
    }

    fn uri(&self, path: &Path) -> Option<String> {
        self.client.uri(path).map(|uri| uri.as_str().to_owned())
    }

    fn default_session(self: Arc<Self>) -> Result<Arc<Session>, String> {
        self.current_or_new()
    }

    fn inline_session(self: Arc<Self>, path: Option<&Path>) -> Result<Arc<Session>, String> {
        self.session_for_edit(path)
    }

    fn folder(&self) -> Result<PathBuf, String> {
        Ok(self.root.clone())
    }

    fn select(self: Arc<Self>, session: Arc<Session>) -> BoxFuture<'static, ()> {
        Box::pin(async move {
            if let Err(message) = self.turn_to(session).await {
                self.client.error(&message);
            }
        })
    }
}
