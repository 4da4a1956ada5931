//! A session's layers on disk, and what is known of the files in them.

use std::sync::Arc;

use parking_lot::Mutex;
use pillion_process::TemporaryFolder;
use pillion_workspace::{Scope, Stage, WantedFiles, off_thread};

/// Dropping it removes the layers.
pub(crate) struct Site {
    /// Only a drop takes it.
    storage: Option<TemporaryFolder>,
    stage: Arc<Mutex<Stage>>,
    /// What was last put into the layers.
    pub wanted: WantedFiles,
    /// The files in which changes are looked for. `None` while no command can have made one.
    pub unsearched: Option<Scope>,
}

impl Site {
    pub fn new(storage: TemporaryFolder) -> Self {
        Self {
            storage: Some(storage),
            stage: Arc::default(),
            wanted: WantedFiles::default(),
            unsearched: None,
        }
    }

    pub fn storage(&self) -> &TemporaryFolder {
        self.storage.as_ref().expect("only a drop takes it")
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
        let storage = self.storage.take();
        std::thread::spawn(move || drop(storage));
    }
}
