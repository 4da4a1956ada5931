//! Session history in one SQLite file. Only this crate knows SQL.
//!
//! One thread owns the connection and runs jobs in the order that they were asked for. A method
//! queues its job when called, so a write whose future is dropped still happens.

mod contents;
mod error;
mod files;
mod intents;
mod lease;
mod open;
mod queries;
pub mod record;
mod search;
mod upkeep;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use parking_lot::Mutex;
use rusqlite::Connection;
use tokio::sync::oneshot;

pub use contents::{StoredContent, WatchUpdate, WatchedFile};
pub use error::Error;
pub use files::{FileWrite, StoredStep};
pub use intents::Intent;
pub use lease::Lease;
pub use queries::{Log, Mark, Page, Summary};
pub use search::Match;

type Job = Box<dyn FnOnce(Result<&mut Connection, Error>) + Send>;

#[derive(Clone)]
pub struct Store {
    path: PathBuf,
    jobs: mpsc::Sender<Job>,
    /// By session. Only jobs touch it.
    seen_reviews: Arc<Mutex<HashMap<String, files::SeenReview>>>,
}

impl Store {
    /// The file is opened by the first job, and again by the next one if that failed.
    pub fn new(path: PathBuf) -> Self {
        let (jobs, queue) = mpsc::channel::<Job>();
        let file = path.clone();
        std::thread::spawn(move || {
            let mut connection = None;
            for job in queue {
                match &mut connection {
                    Some(connection) => job(Ok(connection)),
                    None => job(open::open(&file).map(|opened| connection.insert(opened))),
                }
            }
        });
        Self { path, jobs, seen_reviews: Arc::default() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn run<T, F>(&self, job: F) -> impl Future<Output = Result<T, Error>> + Send + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    {
        let (sender, receiver) = oneshot::channel();
        let path = self.path.clone();
        // The queue has no bound, since no write may be lost. A turn waits for its own, so few pile up.
        let _ = self.jobs.send(Box::new(move |connection| {
            let outcome = connection.and_then(|open| job(open).map_err(|error| Error::sqlite(&path, error)));
            if let Err(Err(error)) = sender.send(outcome) {
                tracing::error!(%error, "a background write failed");
            }
        }));
        let path = self.path.clone();
        async move {
            receiver
                .await
                .unwrap_or_else(|_| Err(Error::other(&path, "its thread crashed, which is a bug in Pillion")))
        }
    }
}
