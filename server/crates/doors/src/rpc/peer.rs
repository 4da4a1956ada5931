//! The client, as something to write to. Everything goes out through one queue, so the client gets
//! messages in the order that they were made, and a client that stops reading stalls nothing.

use std::collections::HashMap;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use pillion_process::system::terminal::write_at_once;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::{Notify, oneshot};
use tokio_util::sync::CancellationToken;

use super::{Error, Framing, Outcome};

/// A client that leaves this much unread counts as gone.
const MOST_UNREAD_BYTES: usize = 512 << 20;

/// Output that can wait does so while the client is this far behind.
const BEHIND_BYTES: usize = 256 << 10;

/// About what a pipe holds.
const MOST_AT_ONCE: usize = 64 << 10;

#[derive(Clone)]
pub struct Peer(Arc<Shared>);

struct Shared {
    framing: Framing,
    outbox: Mutex<Outbox>,
    outbox_filled: Notify,
    outbox_changed: Condvar,
    outbox_taken: Notify,
    asked: Mutex<Asked>,
    gone: CancellationToken,
}

#[derive(Default)]
struct Outbox {
    bytes: Vec<u8>,
    writing: bool,
}

#[derive(Default)]
struct Asked {
    last_id: u64,
    waiting: HashMap<u64, oneshot::Sender<Outcome>>,
}

#[derive(Serialize)]
struct Call<'a, Params> {
    jsonrpc: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<u64>,
    method: &'a str,
    params: Params,
}

impl Peer {
    pub fn on_stdout(framing: Framing) -> Self {
        Self::writing_to(std::io::stdout(), write_at_once, framing)
    }

    /// `at_once` writes to the same place, as far as that needs no wait.
    pub(super) fn writing_to(
        output: impl Write + Send + 'static,
        at_once: fn(&[u8]) -> usize,
        framing: Framing,
    ) -> Self {
        let (outbox, outbox_filled, outbox_changed, outbox_taken, asked, gone) = Default::default();
        let shared =
            Arc::new(Shared { framing, outbox, outbox_filled, outbox_changed, outbox_taken, asked, gone });
        let writer = shared.clone();
        std::thread::spawn(move || writer.write_all(output));
        tokio::spawn(shared.clone().hand_on(at_once));
        Self(shared)
    }

    pub fn notify(&self, method: &str, params: impl Serialize) {
        self.send(&Call { jsonrpc: "2.0", id: None, method, params });
    }

    /// Sends at once. Returns the request's id and its answer, which need not be waited for.
    pub fn request<Params: Serialize, Answer: DeserializeOwned>(
        &self,
        method: &str,
        params: Params,
    ) -> (u64, impl Future<Output = Result<Answer, Error>> + Send + use<Params, Answer>) {
        let (sender, receiver) = oneshot::channel();
        let id = {
            let mut asked = self.0.asked.lock();
            asked.waiting.retain(|_, waiter| !waiter.is_closed());
            asked.last_id += 1;
            let id = asked.last_id;
            asked.waiting.insert(id, sender);
            id
        };
        self.send(&Call { jsonrpc: "2.0", id: Some(id), method, params });
        (id, async move {
            super::params(receiver.await.map_err(|_| Error::new(Error::INTERNAL, "the client is gone"))??)
        })
    }

    /// Resolves when little is queued.
    pub async fn caught_up(&self) {
        loop {
            let taken = self.0.outbox_taken.notified();
            if self.0.outbox.lock().bytes.len() < BEHIND_BYTES {
                return;
            }
            taken.await;
        }
    }

    /// Waits briefly for the client to take what is queued.
    pub fn flush(&self) {
        self.0.outbox_changed.notify_all();
        let busy = |outbox: &mut Outbox| outbox.writing || !outbox.bytes.is_empty();
        self.0.outbox_changed.wait_while_for(&mut self.0.outbox.lock(), busy, Duration::from_secs(1));
    }

    pub(super) fn respond(&self, id: &Value, outcome: Outcome) {
        self.send(&match outcome {
            Ok(result) => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
            Err(error) => json!({ "jsonrpc": "2.0", "id": id, "error": error }),
        });
    }

    pub(super) fn awaits(&self, id: Option<&Value>) -> bool {
        id.and_then(Value::as_u64).is_some_and(|id| self.0.asked.lock().waiting.contains_key(&id))
    }

    /// An answer that nobody waits for any more is dropped.
    pub(super) fn settle(&self, id: Option<Value>, outcome: Outcome) {
        if let Some(waiter) = id.and_then(|id| self.0.asked.lock().waiting.remove(&id.as_u64()?)) {
            let _ = waiter.send(outcome);
        }
    }

    pub(super) fn framing(&self) -> Framing {
        self.0.framing
    }

    pub(super) async fn gone(&self) {
        self.0.gone.cancelled().await;
    }

    fn send(&self, message: &impl Serialize) {
        let body = match serde_json::to_vec(message) {
            Ok(body) => body,
            Err(error) => return tracing::error!(%error, "cannot write a message"),
        };
        let mut outbox = self.0.outbox.lock();
        if outbox.bytes.len() > MOST_UNREAD_BYTES {
            return self.0.gone.cancel();
        }
        self.0.framing.write(&body, &mut outbox.bytes);
        self.0.outbox_filled.notify_one();
    }
}

impl Shared {
    /// Runs as soon as the sender waits for anything, so messages that were made together are one write.
    /// The thread is woken only for what the client is not ready for.
    async fn hand_on(self: Arc<Self>, at_once: fn(&[u8]) -> usize) {
        loop {
            self.outbox_filled.notified().await;
            let mut outbox = self.outbox.lock();
            if !outbox.writing && (1..MOST_AT_ONCE).contains(&outbox.bytes.len()) {
                let written = at_once(&outbox.bytes);
                outbox.bytes.drain(..written);
            }
            if !outbox.bytes.is_empty() {
                self.outbox_changed.notify_all();
            }
        }
    }

    fn write_all(&self, mut output: impl Write) {
        loop {
            let bytes = {
                let mut outbox = self.outbox.lock();
                outbox.writing = false;
                self.outbox_changed.notify_all();
                self.outbox_changed.wait_while(&mut outbox, |outbox| outbox.bytes.is_empty());
                outbox.writing = true;
                std::mem::take(&mut outbox.bytes)
            };
            self.outbox_taken.notify_waiters();
            if output.write_all(&bytes).and_then(|()| output.flush()).is_err() {
                self.gone.cancel();
            }
        }
    }
}
