//! The queue of output for one client, and the thread that writes it. A client that stops reading stalls
//! only that thread.

use std::io::Write;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::framing::Framing;

/// A client that leaves this much unread counts as gone.
const MOST_UNREAD_BYTES: usize = 512 << 20;

/// Output that can wait does so while the client is this far behind.
const BEHIND_BYTES: usize = 256 << 10;

/// Dropping it closes it.
pub struct Outbox(Arc<Queue>);

#[derive(Default)]
struct Queue {
    state: Mutex<State>,
    /// Wakes the writer when there is something to write, or the outbox is closed.
    changed: Condvar,
    /// Signalled whenever the writer has emptied the queue.
    emptied: Notify,
    /// Cancelled once nothing more will be written.
    ended: CancellationToken,
}

#[derive(Default)]
struct State {
    bytes: Vec<u8>,
    is_closed: bool,
}

impl Outbox {
    pub fn new(output: impl Write + Send + 'static) -> Self {
        let queue = Arc::new(Queue::default());
        let writer = queue.clone();
        std::thread::spawn(move || writer.write_until_closed(output));
        Self(queue)
    }

    pub fn push(&self, framing: Framing, body: &[u8]) {
        let mut state = self.0.state.lock();
        if state.bytes.len() > MOST_UNREAD_BYTES {
            self.0.ended.cancel();
        } else if !state.is_closed {
            framing.write(body, &mut state.bytes);
            drop(state);
            self.0.changed.notify_one();
        }
    }

    /// Resolves when little is queued.
    pub async fn caught_up(&self) {
        loop {
            let emptied = self.0.emptied.notified();
            if self.0.state.lock().bytes.len() < BEHIND_BYTES {
                return;
            }
            emptied.await;
        }
    }

    pub fn is_closed(&self) -> bool {
        self.0.state.lock().is_closed
    }

    /// Takes no more messages. The writer ends when it has written those that are queued.
    pub fn close(&self) {
        self.0.state.lock().is_closed = true;
        self.0.changed.notify_one();
    }

    /// Resolves when the writer has ended, or the client has left too much unread.
    pub async fn ended(&self) {
        self.0.ended.cancelled().await;
    }
}

impl Drop for Outbox {
    fn drop(&mut self) {
        self.close();
    }
}

impl Queue {
    fn write_until_closed(&self, mut output: impl Write) {
        while let Some(bytes) = self.next_batch() {
            if output.write_all(&bytes).and_then(|()| output.flush()).is_err() {
                break;
            }
        }
        *self.state.lock() = State { bytes: Vec::new(), is_closed: true };
        self.emptied.notify_waiters();
        self.ended.cancel();
    }

    /// Waits for output, and takes all of it. `None` once the outbox is closed and empty.
    fn next_batch(&self) -> Option<Vec<u8>> {
        let mut state = self.state.lock();
        self.changed.wait_while(&mut state, |state| state.bytes.is_empty() && !state.is_closed);
        let bytes = std::mem::take(&mut state.bytes);
        drop(state);
        self.emptied.notify_waiters();
        (!bytes.is_empty()).then_some(bytes)
    }
}
