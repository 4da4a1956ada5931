//! The handle to the history. Each method queues one job, whose SQL is in the module of its subject.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, mpsc};

use rusqlite::Connection;
use tokio::sync::oneshot;

use crate::contents::{self, StoredContent, WatchUpdate, WatchedFile};
use crate::error::Error;
use crate::files::{self, FileWrite, StoredStep};
use crate::intents::{self, Intent};
use crate::lease::Lease;
use crate::record::{Entry, Review};
use crate::search::{self, Match};
use crate::sessions::{self, Log, Mark, Page, Summary};
use crate::standings::{self, Standing, StandingChange};
use crate::trees::{self, NewTree, TreeLog};
use crate::{open, upkeep};

type Job = Box<dyn FnOnce(Result<&mut Connection, Error>) + Send>;

/// A queued job's outcome. It borrows nothing, and dropping it cancels nothing.
macro_rules! queued {
    ($type:ty) => { impl Future<Output = Result<$type, Error>> + Send + use<> };
}

#[derive(Clone)]
pub struct Store {
    path: PathBuf,
    jobs: mpsc::Sender<Job>,
    /// The name under which other processes can reach this one. It is written into each lease.
    address: Arc<OnceLock<String>>,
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
        Self { path, jobs, address: Arc::default() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Takes a lease. `None` if somebody holds it. `name` must be fit for a file name.
    pub fn lease(&self, name: &str) -> Result<Option<Lease>, Error> {
        Lease::take(&self.path, name, self.address.get())
    }

    /// Has the leases that are taken from now on say where this process can be reached.
    pub fn set_address(&self, address: String) {
        self.address.get_or_init(|| address);
    }

    /// The address of the other process that has taken a lease last. That process may have been killed since.
    pub fn holder_of(&self, name: &str) -> Option<String> {
        Lease::holder(&self.path, name).filter(|holder| Some(holder) != self.address.get())
    }

    pub fn standing(&self, session: &str) -> queued!(Standing) {
        let session = session.to_owned();
        self.run(move |connection| standings::read(connection, &session))
    }

    pub fn change_standing(&self, session: &str, change: StandingChange) -> queued!(()) {
        let session = session.to_owned();
        self.run(move |connection| standings::change(connection, &session, &change))
    }

    /// Takes the write lock and checks every page. Returns the first damage that it finds.
    pub async fn verify(&self) -> Result<Option<String>, Error> {
        self.run(|connection| sessions::verify(connection)).await
    }

    /// Resolves once the file is open and every earlier job is done.
    pub fn ready(&self) -> queued!(()) {
        self.run(|_| Ok(()))
    }

    /// Adds entries, all or none. The first ones create the session, under `title`. A reply replaces
    /// the draft.
    pub fn append(&self, session: &str, workspace: &str, title: &str, entries: &[Entry]) -> queued!(Mark) {
        let [session, workspace, title] = [session, workspace, title].map(str::to_owned);
        let entries = entries.to_vec();
        self.run(move |connection| sessions::append(connection, &session, &workspace, &title, &entries))
    }

    /// Creates a subagent's session, unless it is there.
    pub fn adopt(&self, parent: &str, session: &str, workspace: &str, title: &str) -> queued!(()) {
        let [parent, session, workspace, title] = [parent, session, workspace, title].map(str::to_owned);
        self.run(move |connection| sessions::adopt(connection, &parent, &session, &workspace, &title))
    }

    /// Deletes a session, with all that belongs to it.
    pub fn delete(&self, session: &str) -> queued!(()) {
        let session = session.to_owned();
        self.run(move |connection| sessions::delete(connection, &session))
    }

    pub fn extend_draft(&self, session: &str, text: String) -> queued!(()) {
        let session = session.to_owned();
        self.run(move |connection| sessions::extend_draft(connection, &session, &text))
    }

    /// The session's log from `after` on.
    pub fn log(&self, session: &str, after: Mark) -> queued!(Log) {
        let session = session.to_owned();
        self.run(move |connection| sessions::log(connection, &session, after))
    }

    /// The session's whole log, with its subagents' entries among its own.
    pub fn tree_log(&self, session: &str) -> queued!(TreeLog) {
        let session = session.to_owned();
        self.run(move |connection| trees::log(connection, &session))
    }

    /// Stores a new session with its subagents, all or nothing.
    pub fn add_tree(&self, tree: NewTree) -> queued!(()) {
        self.run(move |connection| trees::add(connection, tree))
    }

    /// Up to two sessions whose id starts with `prefix`. A subagent's needs its whole id.
    pub fn find(&self, prefix: &str) -> queued!(Vec<Summary>) {
        let prefix = prefix.to_owned();
        self.run(move |connection| sessions::find(connection, &prefix))
    }

    pub fn list(&self, page: Page) -> queued!(Vec<Summary>) {
        self.run(move |connection| sessions::list(connection, page))
    }

    /// Stores the bytes of watched files, and notes which files they are, all or nothing.
    pub fn save_watch(&self, update: WatchUpdate, contents: Vec<StoredContent>) -> queued!(()) {
        self.run(move |connection| contents::save_watch(connection, &update, &contents))
    }

    pub fn watched(&self, intent: String) -> queued!(Vec<WatchedFile>) {
        self.run(move |connection| contents::watched(connection, &intent))
    }

    /// The bytes with this hash. `None` if they have made room for newer ones.
    pub fn content(&self, hash: String) -> queued!(Option<Vec<u8>>) {
        self.run(move |connection| contents::get(connection, &hash))
    }

    /// The intents of a workspace's sessions, whether or not their processes still run.
    pub fn intents(&self, workspace: String) -> queued!(Vec<Intent>) {
        self.run(move |connection| intents::of_workspace(connection, &workspace))
    }

    pub fn remove_intent(&self, id: String) -> queued!(()) {
        self.run(move |connection| intents::remove_in_transaction(connection, &id))
    }

    pub fn write_files(&self, write: FileWrite) -> queued!(()) {
        self.run(move |connection| files::write(connection, &write))
    }

    /// All of a session's reviews, each with its file's path.
    pub fn reviews(&self, session: &str) -> queued!(Vec<(String, Review)>) {
        let session = session.to_owned();
        self.run(move |connection| files::reviews(connection, &session))
    }

    /// The latest sessions of a workspace that have a review pending, newest first.
    pub fn with_reviews(&self, workspace: String, limit: u32) -> queued!(Vec<Summary>) {
        self.run(move |connection| files::with_reviews(connection, &workspace, limit))
    }

    /// The steps that have happened in `turn` and later ones, in order.
    pub fn steps(&self, session: &str, turn: u32) -> queued!(Vec<StoredStep>) {
        self.steps_where(session, turn, None)
    }

    /// The steps that were written ahead under an intent, in order.
    pub fn steps_ahead(&self, intent: &Intent) -> queued!(Vec<StoredStep>) {
        self.steps_where(&intent.session, intent.turn, Some(intent.id.clone()))
    }

    fn steps_where(&self, session: &str, turn: u32, intent: Option<String>) -> queued!(Vec<StoredStep>) {
        let session = session.to_owned();
        self.run(move |connection| files::steps(connection, &session, turn, intent.as_deref()))
    }

    /// The newest sessions with `text` in a prompt or a reply, whatever its case.
    pub fn search(&self, workspace: Option<String>, text: &str, limit: usize) -> queued!(Vec<Match>) {
        let text = text.trim().to_owned();
        self.run(move |connection| search::search(connection, workspace.as_deref(), &text, limit))
    }

    pub fn rename(&self, session: &str, title: &str) -> queued!(()) {
        let session = session.to_owned();
        let title = title.to_owned();
        self.run(move |connection| upkeep::rename(connection, &session, &title))
    }

    /// Moves a session to another workspace. Its review and its steps then mean the files of the same names in `to`.
    pub fn relocate(&self, session: &Summary, to: &str) -> queued!(()) {
        let session = session.clone();
        let to = to.to_owned();
        self.run(move |connection| upkeep::relocate(connection, &session, &to))
    }

    /// The sessions that were last used before this time and have no review pending, oldest first.
    pub fn unused_since(&self, workspace: Option<String>, time: i64) -> queued!(Vec<Summary>) {
        self.run(move |connection| upkeep::unused_since(connection, workspace.as_deref(), time))
    }

    /// Leaves no trace of deleted sessions, and gives their room back to the disk. SQLite would keep their text in
    /// free pages, in the search index and in the write-ahead log.
    pub fn scrub(&self) -> queued!(()) {
        self.run(|connection| upkeep::scrub(connection))
    }

    /// Deletes sessions from the copies that were made before upgrades.
    pub fn delete_from_backups(&self, sessions: Vec<String>) -> queued!(()) {
        let backups = open::backups(self.path());
        self.run(move |_| upkeep::delete_from_backups(backups, sessions))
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
