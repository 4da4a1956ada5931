//! The sessions that a door is attached to.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use pillion_config::folders::Folders;
use pillion_engine::{ClientKind, Error, Hub, SPECIAL_MENTIONS, Session, Subscriber, mention_of};
use pillion_text::Columns;
use pillion_workspace::{Buffers, ClientFiles, FileIndex, Found, Workspace, resolve, resolve_chosen};

use crate::host::Holder;
use crate::rpc::Peer;
use crate::submit::Submissions;

/// Why a door has no session for a request that names none.
#[derive(Debug, thiserror::Error)]
pub enum NoSession {
    #[error("No session is open.")]
    NoneOpen,
    /// The door has tried to start or to choose one. The cause is an error of its own.
    #[error(transparent)]
    Unavailable(Box<dyn std::error::Error + Send + Sync>),
}

/// What the LSP and ACP doors have in common.
pub trait Door: Subscriber {
    fn live(&self) -> &Live;
    /// How the client serves the files of a session that works in `folder`, as the client names it.
    fn client_files(&self, _session_id: &str, _folder: &Path) -> Option<Arc<dyn ClientFiles>> {
        None
    }
    fn buffers(&self) -> &Buffers;
    /// What the client counts as one column.
    fn columns(&self) -> Columns {
        Columns::Utf16
    }
    /// The client's own name for a file.
    fn uri(&self, path: &Path) -> Option<String> {
        crate::file_uri::from_path(path)
    }
    /// The session that a request means if it names none.
    fn default_session(self: Arc<Self>) -> Result<Arc<Session>, NoSession> {
        self.live().all().pop().ok_or(NoSession::NoneOpen)
    }
    /// The session that takes an inline edit of a file. Without a file, it is the one that took the last edit.
    fn inline_session(self: Arc<Self>, _path: Option<&Path>) -> Result<Arc<Session>, NoSession> {
        self.default_session()
    }
    /// The client's root folder, whose settings hold where no session is meant. An ACP client has none.
    fn root(&self) -> Option<&Path> {
        None
    }
    /// The door has begun to show a session that may be in mid-turn.
    fn caught_up_with(&self, _session: &Arc<Session>) {}
    /// The client is to see all that happens in this session from now on.
    fn will_prompt(&self, _session: &Arc<Session>) {}
    /// The client has turned to this session.
    fn select(self: Arc<Self>, _session: Arc<Session>) -> futures_util::future::BoxFuture<'static, ()> {
        Box::pin(async {})
    }
}

pub struct Live {
    pub hub: Arc<Hub>,
    pub folders: Folders,
    pub peer: Peer,
    pub submissions: Submissions,
    sessions: Mutex<Vec<Arc<Session>>>,
    /// The ids of the sessions that the user has before them. The door is attached to the others only for their hunks.
    shown: Mutex<HashSet<String>>,
    has_left: AtomicBool,
    /// The folder that mentions were last completed in, and the index of its files.
    index: Mutex<Option<(PathBuf, Arc<FileIndex>)>>,
}

impl Live {
    pub fn new(hub: Arc<Hub>, folders: Folders, peer: Peer) -> Self {
        Self {
            submissions: Submissions::new(hub.client.clone()),
            hub,
            folders,
            peer,
            shown: Mutex::default(),
            has_left: AtomicBool::new(false),
            sessions: Mutex::default(),
            index: Mutex::default(),
        }
    }

    pub fn all(&self) -> Vec<Arc<Session>> {
        self.sessions.lock().clone()
    }

    pub fn get(&self, id: &str) -> Option<Arc<Session>> {
        self.sessions.lock().iter().find(|session| session.id() == id).cloned()
    }

    pub fn has_left(&self) -> bool {
        self.has_left.load(Ordering::Relaxed)
    }

    pub fn shows(&self, session_id: &str) -> bool {
        self.shown.lock().contains(session_id)
    }

    pub fn show(&self, session: &Session) {
        self.shown.lock().insert(session.id().to_owned());
    }

    /// The sessions that the user has before them.
    pub fn shown(&self) -> Vec<Arc<Session>> {
        self.all().into_iter().filter(|session| self.shows(session.id())).collect()
    }

    pub fn detach(&self, session: &Arc<Session>, door: &dyn Door) {
        self.hub.detach(session, door);
        self.forget(session);
    }

    /// Returns whether the door was attached to the session.
    pub fn forget(&self, session: &Session) -> bool {
        self.shown.lock().remove(session.id());
        self.sessions.lock().extract_if(.., |attached| attached.id() == session.id()).count() > 0
    }

    /// The client is gone. This detaches from every session, and waits briefly for those that are closed by that.
    pub async fn leave(&self, door: &dyn Door) {
        self.has_left.store(true, Ordering::Relaxed);
        self.submissions.cancel(None);
        self.hub.disconnect_editor();
        self.all().iter().for_each(|session| self.detach(session, door));
        self.hub.finish_closing().await;
    }

    /// What may follow an `@`, best first, each with a word on what it is. It counts as truncated if the
    /// folder is too large to list.
    pub async fn complete_mention(
        &self,
        root: &Path,
        query: &str,
        limit: usize,
    ) -> Found<(String, &'static str)> {
        let index = {
            let mut kept = self.index.lock();
            kept.take_if(|(folder, _)| folder != root);
            kept.get_or_insert_with(|| (root.to_owned(), Arc::new(FileIndex::new(root.to_owned())))).1.clone()
        };
        let paths = self.hub.paths(&self.hub.load_config(root).await.unwrap_or_default());
        let Found { items, truncated } = index.rank(query, limit, move |path| paths.hides(path)).await;
        let special = SPECIAL_MENTIONS.into_iter().filter(|(name, _)| name.starts_with(query));
        let files =
            items.iter().map(|name| (mention_of(name), if name.ends_with('/') { "folder" } else { "file" }));
        Found {
            items: special.map(|(name, what)| (name.to_owned(), what)).chain(files).take(limit).collect(),
            truncated,
        }
    }
}

/// Lists a session that the door has attached to. The client may have left meanwhile, or have opened it twice at once.
fn add(door: &dyn Door, session: Arc<Session>, folder: &Path) -> Arc<Session> {
    let live = door.live();
    if live.has_left() {
        live.hub.detach(&session, door);
    } else if live.get(session.id()).is_none() {
        session.workspace().set_client_files(live.hub.id, door.client_files(session.id(), folder));
        live.sessions.lock().push(session.clone());
    }
    session
}

pub fn start(door: Arc<dyn Door>, folder: &Path) -> Result<Arc<Session>, Error> {
    let live = door.live();
    // Opens the history while the user types their first prompt, which reports any failure.
    live.hub.history.open();
    let workspace = Workspace::new(resolve_chosen(folder), door.buffers());
    let session = live.hub.start(pillion_engine::new_id(), workspace, door.clone())?;
    live.show(&session);
    Ok(add(&*door, session, folder))
}

/// Attaches the door to a session that another client has opened in this process.
pub fn join(door: Arc<dyn Door>, session: &Arc<Session>) {
    door.live().hub.attach(session, door.clone());
    add(&*door, session.clone(), session.workspace().root());
}

/// Ends a session's turn and tasks, unless another client shows it. Its review comes back when it is opened again.
pub async fn close(door: &dyn Door, session: &Arc<Session>) {
    let live = door.live();
    if session.shown_in().iter().any(|client| client.id != live.hub.id) {
        return live.detach(session, door);
    }
    live.forget(session);
    live.hub.close(session).await;
}

/// Attaches the door to a stored session, without showing it.
pub async fn resume(door: Arc<dyn Door>, id: &str, folder: &Path) -> Result<Arc<Session>, Error> {
    let live = door.live();
    // A session that is open may have nothing stored yet.
    if let Some(session) = live.hub.session(id) {
        let root = session.workspace().root();
        if root != resolve(folder) {
            return Err(Error::OtherWorkspace { id: id.to_owned(), workspace: root.display().to_string() });
        }
        live.hub.attach(&session, door.clone());
        return Ok(add(&*door, session, folder));
    }
    let summary = live.hub.history.find(id).await?;
    let is_in_other_host = || {
        Holder::of(&live.hub, &live.folders, &summary.id)
            .is_some_and(|holder| holder.record.workspace.is_some())
    };
    if live.hub.kind == ClientKind::Lsp && is_in_other_host() {
        return Err(Error::OpenElsewhere(summary.id));
    }
    let workspace = Workspace::new(resolve_chosen(folder), door.buffers());
    Ok(add(&*door, live.hub.resume(&summary, workspace, door.clone()).await?, folder))
}
