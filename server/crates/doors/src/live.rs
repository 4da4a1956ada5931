//! The sessions that a door is attached to.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use pillion_engine::{Error, Hub, SPECIAL_MENTIONS, Session, Subscriber, mention_of};
use pillion_text::Columns;
use pillion_workspace::{Buffers, FileIndex, Found, Workspace, resolve};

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
    /// The files of a session that works in `folder`, as the client names it.
    fn workspace(&self, session_id: &str, folder: &Path) -> Workspace;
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
    /// The client has turned to this session.
    fn select(self: Arc<Self>, _session: Arc<Session>) -> futures_util::future::BoxFuture<'static, ()> {
        Box::pin(async {})
    }
}

pub struct Live {
    pub hub: Arc<Hub>,
    pub peer: Peer,
    pub submissions: Submissions,
    sessions: Mutex<Vec<Arc<Session>>>,
    /// The folder that mentions were last completed in, and the index of its files.
    index: Mutex<Option<(PathBuf, Arc<FileIndex>)>>,
}

impl Live {
    pub fn new(hub: Arc<Hub>, peer: Peer) -> Self {
        Self {
            hub,
            peer,
            submissions: Submissions::default(),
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

    /// Detaches the door from a session that has no work left.
    pub fn detach(&self, session: &Arc<Session>, door: &dyn Door) {
        self.forget(session);
        self.hub.detach(session, door);
    }

    fn forget(&self, session: &Session) {
        self.sessions.lock().retain(|attached| attached.id() != session.id());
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

    /// Keeps the session that is there already, if two requests opened it at once.
    fn add(&self, session: Arc<Session>) -> Arc<Session> {
        self.get(session.id()).unwrap_or_else(|| {
            self.sessions.lock().push(session.clone());
            session
        })
    }
}

pub fn start(door: Arc<dyn Door>, folder: &Path) -> Result<Arc<Session>, Error> {
    let live = door.live();
    let id = pillion_engine::new_id();
    let workspace = door.workspace(&id, folder);
    // Opens the history while the user types their first prompt, which reports any failure.
    live.hub.history.open();
    Ok(live.add(live.hub.start(id, workspace, door.clone())?))
}

/// Ends a session's turn and tasks. Its review comes back when it is opened again.
pub async fn close(door: &dyn Door, session: &Arc<Session>) {
    door.live().forget(session);
    door.live().hub.close(session).await;
}

pub async fn resume(door: Arc<dyn Door>, id: &str, folder: &Path) -> Result<Arc<Session>, Error> {
    let live = door.live();
    if let Some(session) = live.get(id) {
        let root = session.workspace().root();
        if root != resolve(folder) {
            return Err(Error::OtherWorkspace { id: id.to_owned(), workspace: root.display().to_string() });
        }
        session.follow_other_editors().await;
        return Ok(session);
    }
    let summary = live.hub.history.find(id).await?;
    Ok(live.add(live.hub.resume(&summary, door.workspace(&summary.id, folder), door.clone()).await?))
}
