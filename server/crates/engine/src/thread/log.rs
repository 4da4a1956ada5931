//! A thread's append-only log in the store, and the conversation that follows from it.

use std::sync::Arc;

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use pillion_protocol::{Event, Meter, Totals};
use pillion_store::record::{Entry, Usage};
use pillion_store::{Error, Lease, Mark, Store};
use pillion_workspace::Workspace;

use super::context::Epoch;
use super::conversation::{Conversation, add_usage, title, usage_of};
use super::known_files::KnownFiles;
use super::masking::mask_entry;
use super::reporter::Reporter;
use crate::shared::Shared;

pub(crate) struct Log {
    id: String,
    store: Store,
    workspace: Arc<Workspace>,
    events: Reporter,
    /// The log of the thread that started this one, which pays for it too. `None` for the main thread.
    parent: Option<Arc<Log>>,
    /// The end of what `conversation` has taken in. It is held while the log is written or read, since subagents
    /// add what they spend at any time.
    end: tokio::sync::Mutex<Mark>,
    conversation: Mutex<Conversation>,
    /// The lease, if this process keeps it between turns.
    kept_lease: Mutex<Option<Arc<Lease>>>,
    /// The size of the model's window, and the running turn's totals. The meter's other fields are filled in
    /// from the conversation when it is read.
    meter: Mutex<Meter>,
}

impl Log {
    pub fn new(id: String, shared: &Shared, events: Reporter, parent: Option<Arc<Log>>) -> Self {
        Self {
            id,
            store: shared.services.store.clone(),
            workspace: shared.checkout.workspace().clone(),
            events,
            parent,
            end: Default::default(),
            conversation: Mutex::default(),
            kept_lease: Mutex::default(),
            meter: Mutex::default(),
        }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn is_main(&self) -> bool {
        self.parent.is_none()
    }

    pub fn conversation(&self) -> MutexGuard<'_, Conversation> {
        self.conversation.lock()
    }

    pub fn known_files(&self) -> MappedMutexGuard<'_, KnownFiles> {
        MutexGuard::map(self.conversation(), |conversation| &mut conversation.known_files)
    }

    pub fn epoch(&self) -> Option<Arc<Epoch>> {
        self.conversation().context.epoch.clone()
    }

    /// The number of the latest turn.
    pub fn turns(&self) -> u32 {
        self.conversation().turns
    }

    /// Claims the thread among all the processes that share the history. `None` if another one has it.
    pub fn lease(&self) -> Result<Option<Arc<Lease>>, Error> {
        match &*self.kept_lease.lock() {
            Some(kept) => Ok(Some(kept.clone())),
            None => Ok(self.store.lease(&self.id)?.map(Arc::new)),
        }
    }

    pub fn keeps_lease(&self) -> bool {
        self.kept_lease.lock().is_some()
    }

    pub fn keep_lease(&self, lease: Option<Arc<Lease>>) {
        *self.kept_lease.lock() = lease;
    }

    /// Stores the next piece of an answer that is streaming, so that a crash does not lose it.
    pub async fn extend_draft(&self, text: &str) -> Result<(), Error> {
        self.store.extend_draft(&self.id, pillion_secrets::mask(text).into_owned()).await.map(drop)
    }

    /// Masks and stores entries, and only then takes them into the conversation.
    pub async fn record(&self, mut entries: Vec<Entry>) -> Result<(), Error> {
        if entries.is_empty() {
            return Ok(());
        }
        entries.iter_mut().for_each(mask_entry);
        let used = entries.iter().filter_map(usage_of).collect();
        let mut end = self.end.lock().await;
        *end = self.append(&entries).await?;
        entries.into_iter().for_each(|entry| self.apply_new(entry));
        self.number_workspace_turn();
        drop(end);
        self.bill_parent(used).await
    }

    /// Like `record`, for an entry that the model is not sent. Its call's result moves the log's end past it.
    pub async fn record_aside(&self, mut entry: Entry) -> Result<(), Error> {
        mask_entry(&mut entry);
        let stored = self.append(std::slice::from_ref(&entry));
        let used = Vec::from_iter(usage_of(&entry));
        self.apply_new(entry);
        stored.await?;
        self.bill_parent(used).await
    }

    /// Records the usage of a request that left no reply in the conversation.
    pub async fn record_spending(&self, usage: Usage) -> Result<(), Error> {
        self.record(vec![Entry::Spent { usage }]).await.map(|()| self.show_usage())
    }

    /// Stores entries that have been masked. The conversation gets them at the next `catch_up`.
    pub fn append(&self, entries: &[Entry]) -> impl Future<Output = Result<Mark, Error>> + use<> {
        let title = entries.iter().rev().find_map(title).unwrap_or_default();
        self.store.append(&self.id, &self.workspace.root().to_string_lossy(), &title, entries)
    }

    /// Takes in what any process has stored since the last look. Returns the draft of a streaming answer.
    pub async fn catch_up(&self) -> Result<String, Error> {
        let mut end = self.end.lock().await;
        let mut log = self.store.log(&self.id, *end).await?;
        let goes_back =
            log.entries.iter().any(|entry| matches!(entry, Entry::Rewind { conversation: true, .. }));
        if goes_back && *end != Mark::default() {
            log = self.store.log(&self.id, Mark::default()).await?;
        }
        if goes_back {
            *self.conversation() = Conversation::of(log.entries);
        } else {
            let mut conversation = self.conversation();
            log.entries.into_iter().for_each(|entry| conversation.apply(entry));
        }
        *end = log.end;
        self.number_workspace_turn();
        Ok(log.draft)
    }

    pub fn meter(&self) -> Meter {
        let meter = *self.meter.lock();
        let conversation = self.conversation();
        Meter { used: conversation.context.used(), session: conversation.totals, ..meter }
    }

    /// What the running turn has used, or else the last.
    pub fn turn_totals(&self) -> Totals {
        self.meter.lock().turn
    }

    /// What the thread has cost so far, with its subagents, as far as prices are known.
    pub fn known_cost(&self) -> f64 {
        self.conversation().totals.known_cost
    }

    pub fn reset_turn_totals(&self) {
        self.meter.lock().turn = Totals::default();
    }

    /// The size of the model's window in tokens. It is 0 until the thread has had a model.
    pub fn window(&self) -> u64 {
        self.meter.lock().window
    }

    pub fn set_window(&self, tokens: u64, is_assumed: bool) {
        let mut meter = self.meter.lock();
        meter.window = tokens;
        meter.window_is_assumed = is_assumed;
    }

    pub fn show_usage(&self) {
        self.events.emit(Event::Usage(self.meter()));
    }

    fn apply_new(&self, entry: Entry) {
        add_usage(&mut self.meter.lock().turn, &entry);
        self.conversation().apply(entry);
    }

    /// Tells the workspace whose work the next edits are. A subagent's edits count to the main thread's turn.
    fn number_workspace_turn(&self) {
        if self.is_main() {
            self.workspace.set_turn(self.turns());
        }
    }

    async fn bill_parent(&self, used: Vec<Usage>) -> Result<(), Error> {
        let Some(parent) = &self.parent else { return Ok(()) };
        for usage in used {
            Box::pin(parent.record_spending(usage)).await?;
        }
        Ok(())
    }
}
