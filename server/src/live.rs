//! The sessions that a door has open.

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use pillion_agent::{Engine, Error, Frontend, Session};
use pillion_workspace::{Workspace, resolve};

use crate::rpc::Peer;

/// What the LSP and ACP doors have in common.
pub trait Door: Frontend {
    fn live(&self) -> &Live;
    /// The files of a session that works in `folder`, as the client names it.
    fn workspace(&self, session_id: &str, folder: &Path) -> Workspace;
    /// Whether the client understands `session/update`.
    fn takes_updates(&self) -> bool {
        true
    }
    /// The client has turned to this session.
    fn select(self: Arc<Self>, _session: Arc<Session>) -> futures_util::future::BoxFuture<'static, ()> {
        Box::pin(async {})
    }
}

pub struct Live {
    pub engine: Arc<Engine>,
    pub peer: Peer,
    sessions: Mutex<Vec<Arc<Session>>>,
}

impl Live {
    pub fn new(engine: Arc<Engine>, peer: Peer) -> Self {
        Self { engine, peer, sessions: Mutex::default() }
    }

    pub fn all(&self) -> Vec<Arc<Session>> {
        self.sessions.lock().clone()
    }

    pub fn get(&self, id: &str) -> Option<Arc<Session>> {
        self.sessions.lock().iter().find(|session| session.id() == id).cloned()
    }

    pub fn remove(&self, id: &str) {
        self.sessions.lock().retain(|session| session.id() != id);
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
    let (live, id) = (door.live(), Engine::new_session_id());
    let workspace = door.workspace(&id, folder);
    // Opens the history while the user types their first prompt, which reports any failure.
    drop(live.engine.store.ready());
    Ok(live.add(live.engine.start(id, workspace, door.clone())?))
}

pub async fn resume(door: Arc<dyn Door>, id: &str, folder: &Path) -> Result<Arc<Session>, Error> {
    let live = door.live();
    if let Some(session) = live.get(id) {
        let root = session.workspace().root();
        if root != resolve(folder) {
            return Err(Error::OtherWorkspace { id: id.to_owned(), workspace: root.display().to_string() });
        }
        return Ok(session);
    }
    let summary = live.engine.find(id).await?;
    Ok(live.add(live.engine.resume(&summary, door.workspace(&summary.id, folder), door.clone()).await?))
}
