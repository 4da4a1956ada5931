//! A connection to another Pillion, over which an ACP client's messages about one session go both ways.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use pillion_process::system::local_socket::Stream;
use serde_json::{Value, json};

use crate::host::Address;
use crate::rpc::{self, Framing, Handler, Outcome, Peer};

pub const CANCEL_REQUEST: &str = "$/cancel_request";

/// Dropping it ends the connection.
pub struct Link {
    pub address: Address,
    stream: Stream,
    to_holder: Passage,
}

/// Passes messages on in one direction. A request gets a new id on its way, which a cancel must name.
#[derive(Clone)]
struct Passage {
    to: Peer,
    /// For each open request, its id as it came, in JSON, and its id as it was sent on.
    ids: Arc<Mutex<HashMap<String, u64>>>,
}

impl Link {
    pub fn start(address: Address, stream: Stream, client: Peer) -> Self {
        let holder = Peer::new(stream.clone(), Framing::Lines);
        let input = stream.clone();
        let peer = holder.clone();
        tokio::spawn(async move {
            let mut to_client = Passage { to: client, ids: Arc::default() };
            rpc::serve(input, &peer, &mut to_client).await;
            to_client.cancel_all();
            peer.close().await;
        });
        Self { address, stream, to_holder: Passage { to: holder, ids: Arc::default() } }
    }

    pub fn has_ended(&self) -> bool {
        self.to_holder.to.is_closed()
    }

    /// Sends a message at once, and returns what waits for its answer.
    pub fn send(&self, method: &str, id: Option<&Value>, params: Value) -> BoxFuture<'static, Outcome> {
        self.to_holder.clone().handle(method.to_owned(), id, params)
    }

    /// Sends a request of this process's own at once. Its answer need not be waited for.
    pub fn prepare(&self, method: &str, params: Value) -> impl Future<Output = Outcome> + use<> {
        self.to_holder.to.request(method, params).1
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.stream.close();
    }
}

impl Passage {
    fn cancel(&self, sent_id: u64) {
        self.to.notify(CANCEL_REQUEST, json!({ "requestId": sent_id }));
    }

    fn cancel_all(&self) {
        self.ids.lock().values().for_each(|&sent_id| self.cancel(sent_id));
    }
}

impl Handler for Passage {
    fn handle(&mut self, method: String, id: Option<&Value>, params: Value) -> BoxFuture<'static, Outcome> {
        let Some(id) = id.map(Value::to_string) else {
            if method != CANCEL_REQUEST {
                self.to.notify(&method, params);
            } else if let Some(&sent_id) = self.ids.lock().get(&params["requestId"].to_string()) {
                self.cancel(sent_id);
            }
            return Box::pin(async { Ok(Value::Null) });
        };
        let (sent_id, answer) = self.to.request(&method, params);
        self.ids.lock().insert(id.clone(), sent_id);
        let ids = self.ids.clone();
        Box::pin(async move {
            let outcome = answer.await;
            ids.lock().remove(&id);
            outcome
        })
    }
}
