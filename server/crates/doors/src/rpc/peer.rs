//! The client, as something to send messages to. Requests, notifications and responses share one queue, so
//! the client gets them in the order that they were made.

use std::collections::HashMap;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::oneshot;

use super::error::{self, Error, Outcome};
use super::framing::Framing;
use super::message::{Call, Response};
use super::outbox::Outbox;

/// How long a client gets to read the last messages.
const CLOSING_LIMIT: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Peer(Arc<Shared>);

struct Shared {
    framing: Framing,
    outbox: Outbox,
    requests: Mutex<OpenRequests>,
}

/// Our requests that the client has yet to answer.
#[derive(Default)]
struct OpenRequests {
    last_id: u64,
    waiters: HashMap<u64, oneshot::Sender<Outcome>>,
}

impl OpenRequests {
    fn add(&mut self) -> (u64, oneshot::Receiver<Outcome>) {
        let (sender, receiver) = oneshot::channel();
        self.waiters.retain(|_, waiter| !waiter.is_closed());
        self.last_id += 1;
        self.waiters.insert(self.last_id, sender);
        (self.last_id, receiver)
    }
}

impl Peer {
    pub fn new(output: impl Write + Send + 'static, framing: Framing) -> Self {
        Self(Arc::new(Shared { framing, outbox: Outbox::new(output), requests: Mutex::default() }))
    }

    pub fn notify(&self, method: &str, params: impl Serialize) {
        self.send(&Call::new(None, method, params));
    }

    /// Sends at once. Returns the request's id and its answer, which need not be waited for.
    pub fn request<Params: Serialize, Answer: DeserializeOwned>(
        &self,
        method: &str,
        params: Params,
    ) -> (u64, impl Future<Output = Result<Answer, Error>> + Send + use<Params, Answer>) {
        let (id, outcome) = self.0.requests.lock().add();
        if self.is_closed() {
            self.0.requests.lock().waiters.remove(&id);
        }
        self.send(&Call::new(Some(id), method, params));
        let answer = async move {
            let outcome = outcome.await.map_err(|_| Error::new(Error::INTERNAL, "the other side is gone"))?;
            error::params(outcome?)
        };
        (id, answer)
    }

    /// Runs a task that serves only this client, until the connection has ended.
    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        let peer = self.clone();
        tokio::spawn(async move {
            tokio::select! {
                () = work => {}
                () = peer.gone() => {}
            }
        });
    }

    pub fn is_closed(&self) -> bool {
        self.0.outbox.is_closed()
    }

    /// Resolves when little is queued.
    pub async fn caught_up(&self) {
        self.0.outbox.caught_up().await;
    }

    /// Sends nothing further, fails the open requests, and waits briefly for the client to take what is queued.
    pub async fn close(&self) {
        self.0.outbox.close();
        self.0.requests.lock().waiters.clear();
        let _ = tokio::time::timeout(CLOSING_LIMIT, self.gone()).await;
    }

    /// Sends nothing further, and waits until the client has taken all that is queued or is gone.
    pub async fn finish(&self) {
        self.0.outbox.close();
        self.gone().await;
    }

    pub(super) fn respond(&self, id: &Value, outcome: Outcome) {
        self.send(&Response::new(id, &outcome));
    }

    /// Whether `id` is that of an open request.
    pub(super) fn awaits(&self, id: Option<&Value>) -> bool {
        id.and_then(Value::as_u64).is_some_and(|id| self.0.requests.lock().waiters.contains_key(&id))
    }

    /// Hands the client's answer to whoever waits for it. If nobody does any more, it is dropped.
    pub(super) fn answered(&self, id: Option<Value>, outcome: Outcome) {
        if let Some(waiter) = id.and_then(|id| self.0.requests.lock().waiters.remove(&id.as_u64()?)) {
            let _ = waiter.send(outcome);
        }
    }

    pub(super) fn framing(&self) -> Framing {
        self.0.framing
    }

    /// Resolves when nothing more can be sent.
    pub async fn gone(&self) {
        self.0.outbox.ended().await;
    }

    fn send(&self, message: &impl Serialize) {
        match serde_json::to_vec(message) {
            Ok(body) => self.0.outbox.push(self.0.framing, &body),
            Err(error) => tracing::error!(%error, "cannot write a message"),
        }
    }
}
