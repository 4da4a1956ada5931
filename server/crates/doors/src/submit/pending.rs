//! Keeps track of submitted text until it is a turn or has been carried out, so that a cancel can end it.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use pillion_engine::Client;
use tokio::sync::OwnedMutexGuard;
use tokio_util::sync::CancellationToken;

/// A door's submissions that are under way. Clones share them.
#[derive(Clone)]
pub struct Submissions {
    /// The client that they all come from.
    pub(super) client: Arc<Client>,
    entries: Arc<Mutex<Vec<Weak<Entry>>>>,
    /// Held by the submission whose turn it is in the line. Tokio's mutex is first come, first served.
    line: Arc<tokio::sync::Mutex<()>>,
}

struct Entry {
    /// `None` for one in the line, whose session depends on those before it.
    session_id: Option<String>,
    cancel: CancellationToken,
}

/// One piece of submitted text. It is under way until this is dropped.
pub struct Submission {
    entry: Arc<Entry>,
    all: Submissions,
    head_of_line: Option<OwnedMutexGuard<()>>,
}

impl Submissions {
    pub fn new(client: Arc<Client>) -> Self {
        Self { client, entries: Arc::default(), line: Arc::default() }
    }

    /// For text that goes to whichever session is shown. It waits for what was typed before, which may be `/new`.
    pub fn next_in_line(&self) -> Submission {
        self.add(Entry { session_id: None, cancel: CancellationToken::new() })
    }

    /// For text that names its session, and so waits for nothing. The caller may cancel it through `cancel` too.
    pub fn for_session(&self, session_id: &str, cancel: CancellationToken) -> Submission {
        self.add(Entry { session_id: Some(session_id.to_owned()), cancel })
    }

    /// Makes the line wait until the result is dropped.
    pub async fn hold_line(&self) -> OwnedMutexGuard<()> {
        self.line.clone().lock_owned().await
    }

    /// Cancels those that are or may be for this session, or with `None` all of them.
    pub fn cancel(&self, session_id: Option<&str>) {
        for entry in self.under_way(session_id) {
            entry.cancel.cancel();
        }
    }

    /// Whether a cancel would end any.
    pub fn has_any(&self) -> bool {
        !self.under_way(None).is_empty()
    }

    fn add(&self, entry: Entry) -> Submission {
        let entry = Arc::new(entry);
        let mut entries = self.entries.lock();
        entries.retain(|earlier| earlier.strong_count() > 0);
        entries.push(Arc::downgrade(&entry));
        Submission { entry, all: self.clone(), head_of_line: None }
    }

    fn under_way(&self, session_id: Option<&str>) -> Vec<Arc<Entry>> {
        let is_meant = |entry: &Arc<Entry>| {
            let is_for_another = session_id.zip(entry.session_id.as_deref()).is_some_and(|(a, b)| a != b);
            !is_for_another && !entry.cancel.is_cancelled()
        };
        self.entries.lock().iter().filter_map(Weak::upgrade).filter(is_meant).collect()
    }
}

impl Submission {
    pub(super) fn client(&self) -> &Arc<Client> {
        &self.all.client
    }

    pub fn token(&self) -> &CancellationToken {
        &self.entry.cancel
    }

    /// Returns early if this submission is cancelled.
    pub(super) async fn wait_in_line(&mut self) {
        if self.entry.session_id.is_none() {
            self.head_of_line = self.entry.cancel.run_until_cancelled(self.all.hold_line()).await;
        }
    }

    /// Cancels the other submissions of this one's session, and returns whether there were any.
    pub(super) fn cancel_others(&self) -> bool {
        let mut others = self.all.under_way(self.entry.session_id.as_deref());
        others.retain(|other| !Arc::ptr_eq(other, &self.entry));
        for other in &others {
            other.cancel.cancel();
        }
        !others.is_empty()
    }
}
