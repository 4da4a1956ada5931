//! Keeps the temporary folders of sessions whose sandboxes are suspended.

use std::collections::HashMap;
use std::sync::Arc;

use pillion_process::TemporaryFolder;

/// The folders by session id. They outlive their sessions, since a door may let go of a session and open it
/// again later.
#[derive(Default)]
pub(crate) struct KeptFolders(parking_lot::Mutex<HashMap<String, Arc<TemporaryFolder>>>);

impl KeptFolders {
    pub fn keep(&self, session_id: &str, folder: Arc<TemporaryFolder>) {
        if let Err(error) = folder.remove_after_exit() {
            tracing::warn!("{} may be left behind: {error}", folder.path().display());
        }
        self.0.lock().insert(session_id.to_owned(), folder);
    }

    pub fn take(&self, session_id: &str) -> Option<Arc<TemporaryFolder>> {
        self.0.lock().remove(session_id)
    }
}
