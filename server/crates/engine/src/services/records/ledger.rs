//! Writes one session's records of its files, each under an intent that names this process.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use pillion_store::record::{Entry, IntentKind};
use pillion_store::{Error, FileWrite, Intent, Lease, Store, StoredContent, WatchUpdate, WatchedFile};
use pillion_workspace::{Keeper, KeptFile, KeptFiles, Ledger, LedgerError, Records, Step, path_as_text};

use super::stored::{self, Chains};
use crate::random_id;

/// The lease by which other Pillions can tell that this process still runs. Its intents name it.
#[derive(Default)]
pub(crate) struct Presence(Mutex<Option<(String, Lease)>>);

impl Presence {
    fn name(&self, store: &Store) -> Result<String, Error> {
        let mut held = self.0.lock();
        loop {
            if let Some((name, _)) = &*held {
                return Ok(name.clone());
            }
            let name = format!("process-{}", random_id(16));
            *held = store.lease(&name)?.map(|lease| (name, lease));
        }
    }

    pub fn give_up(&self) {
        self.0.lock().take();
    }
}

/// One session's records of its files. Its subagents share them.
pub(crate) struct FileRecords {
    store: Store,
    presence: Arc<Presence>,
    session_id: String,
    /// The id of the intent for a change to the files, of which there is one at a time.
    change_id: String,
    /// The id of the intent for the watch over commands.
    watch_id: String,
    written: Mutex<Written>,
    /// The latest turn that has a step from this process.
    last_turn: AtomicU32,
    /// Why the last write failed. The turn takes this, and stops.
    failure: Mutex<Option<String>>,
}

#[derive(Default)]
struct Written {
    chains: Chains,
    /// The steps that are written ahead, and how they would leave the chains.
    ahead: Option<(Vec<Step>, Chains)>,
}

impl FileRecords {
    pub fn new(store: Store, presence: Arc<Presence>, session_id: String) -> Self {
        Self {
            store,
            presence,
            session_id,
            change_id: random_id(16),
            watch_id: random_id(16),
            written: Mutex::default(),
            last_turn: AtomicU32::new(0),
            failure: Mutex::default(),
        }
    }

    /// `most_bytes` is what the steps of all sessions may take, and the contents too.
    pub fn ledger(&self, kind: IntentKind, turn: u32, most_bytes: i64) -> OpenLedger<'_> {
        OpenLedger { records: self, kind, turn, most_bytes, entries: Vec::new() }
    }

    pub fn has_steps_in(&self, turn: u32) -> bool {
        self.last_turn.load(Ordering::Relaxed) >= turn
    }

    pub fn take_failure(&self) -> Option<String> {
        self.failure.lock().take()
    }

    /// The files are no longer watched, so the history need not hold on to their bytes.
    pub async fn end_watch(&self) -> Result<(), Error> {
        self.store.remove_intent(self.watch_id.clone()).await
    }

    fn failed(&self, error: Error) -> String {
        self.failure.lock().insert(error.to_string()).clone()
    }
}

/// The records, for one change to the files or one look at them.
pub(crate) struct OpenLedger<'a> {
    records: &'a FileRecords,
    kind: IntentKind,
    turn: u32,
    most_bytes: i64,
    /// Entries that go into the log together with the change, or not at all.
    pub entries: Vec<Entry>,
}

impl OpenLedger<'_> {
    fn intent(&self, id: &str, kind: IntentKind) -> Result<Intent, Error> {
        let FileRecords { store, presence, session_id, .. } = self.records;
        Ok(Intent {
            id: id.to_owned(),
            session: session_id.clone(),
            owner: presence.name(store)?,
            kind,
            turn: self.turn,
        })
    }

    async fn write(&self, records: Records<'_>) -> Result<(), Error> {
        let own = self.records;
        let (has_come_true, steps, ahead, new_ends) = {
            let mut written = own.written.lock();
            let come_true = written.ahead.take().filter(|(ahead, _)| ahead == records.steps);
            let has_come_true = come_true.is_some();
            let (steps, new_ends) = match come_true {
                Some((_, new_ends)) => (Vec::new(), new_ends),
                None => written.chains.encode(records.steps),
            };
            (has_come_true, steps, written.chains.encode(records.ahead), new_ends)
        };
        let binaries =
            records.steps.iter().chain(records.ahead).filter_map(|step| step.replaced_binary.clone());
        let review = |(path, file): &(std::path::PathBuf, Option<_>)| {
            (path_as_text(path), file.as_ref().map(stored::store_review))
        };
        let write = FileWrite {
            intent: self.intent(&own.change_id, self.kind)?,
            has_come_true,
            steps,
            ahead: ahead.0,
            reviews: records.reviews.iter().map(review).collect(),
            contents: binaries.map(|(hash, bytes)| StoredContent { hash, bytes }).collect(),
            entries: if records.completes_change { self.entries.clone() } else { Vec::new() },
            most_bytes: self.most_bytes,
        };
        own.store.write_files(write).await?;

        let mut written = own.written.lock();
        written.chains.extend(new_ends);
        written.ahead = (!records.ahead.is_empty()).then(|| (records.ahead.to_vec(), ahead.1));
        own.last_turn.fetch_max(records.steps.last().map_or(0, |step| step.turn), Ordering::Relaxed);
        Ok(())
    }

    async fn write_kept(
        &self,
        KeptFiles { starts_anew, added, dropped, is_command_running }: KeptFiles,
    ) -> Result<(), Error> {
        let own = self.records;
        let kind = if is_command_running { IntentKind::Command } else { IntentKind::Watch };
        let apart = |KeptFile { path, hash, raw }: KeptFile| {
            let file = WatchedFile { path: path_as_text(&path), hash: hash.clone(), mode: raw.mode };
            (file, StoredContent { hash, bytes: raw.bytes })
        };
        let (added, contents) = added.into_iter().map(apart).unzip();
        let update = WatchUpdate {
            intent: self.intent(&own.watch_id, kind)?,
            starts_anew,
            added,
            dropped: dropped.iter().map(|path| path_as_text(path)).collect(),
            most_bytes: self.most_bytes,
        };
        own.store.save_watch(update, contents).await
    }
}

impl Ledger for OpenLedger<'_> {
    fn store<'a>(&'a self, records: Records<'a>) -> BoxFuture<'a, Result<(), LedgerError>> {
        Box::pin(async {
            self.write(records).await.map_err(|error| LedgerError::new(self.records.failed(error)))
        })
    }

    fn content(&self, hash: &str) -> BoxFuture<'static, Result<Option<Vec<u8>>, LedgerError>> {
        let content = self.records.store.content(hash.to_owned());
        Box::pin(async { content.await.map_err(LedgerError::new) })
    }
}

impl Keeper for OpenLedger<'_> {
    fn keep<'a>(&'a self, update: KeptFiles) -> BoxFuture<'a, Result<(), LedgerError>> {
        Box::pin(async {
            self.write_kept(update).await.map_err(|error| LedgerError::new(self.records.failed(error)))
        })
    }
}
