//! A session's layers on disk, and what is known of the files in them.

use std::sync::Arc;

use parking_lot::Mutex;
use pillion_process::TemporaryFolder;
use pillion_workspace::{Scope, Stage, WantedFiles, off_thread};

/// Dropping it removes the layers.
pub(crate) struct Site {
    /// Only a drop takes it.
    storage: Option<TemporaryFolder>,
    /// The trials' `/tmp`, within the storage. Only a drop takes it.
    temporary: Option<Arc<TemporaryFolder>>,
    stage: Arc<Mutex<Stage>>,
    /// What was last put into the layers.
    pub wanted: WantedFiles,
    /// The files in which changes are looked for. `None` while no command can have made one.
    pub unsearched: Option<Scope>,
}

impl Site {
    /// Makes the trials' temporary folder within `storage`, and blocks meanwhile.
    pub fn new(storage: TemporaryFolder) -> std::io::Result<Self> {
        Ok(Self {
            temporary: Some(Arc::new(TemporaryFolder::new_in(storage.path())?)),
            storage: Some(storage),
            stage: Arc::default(),
            wanted: WantedFiles::default(),
            unsearched: None,
        })
    }

    pub fn storage(&self) -> &TemporaryFolder {
        self.storage.as_ref().expect("only a drop takes it")
    }

    pub fn temporary(&self) -> Arc<TemporaryFolder> {
        self.temporary.clone().expect("only a drop takes it")
    }

    pub async fn with_stage<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Stage) -> T + Send + 'static,
    ) -> T {
        let stage = self.stage.clone();
        off_thread(move || work(&mut stage.lock())).await
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        // Removing a large build takes seconds. If Pillion ends first, its janitor does the rest.
        let folders = (self.temporary.take(), self.storage.take());
        std::thread::spawn(move || drop(folders));
    }
}
