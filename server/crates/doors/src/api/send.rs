//! Sends the methods of `wire::methods` to a client, with the params that each must have.

use agent_client_protocol_schema::v1 as acp;
use pillion_protocol::wire::methods::{self, Method};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::rpc::{self, Peer};

pub fn notification<M: Method<Params: Serialize, Result = ()>>(peer: &Peer, params: M::Params) {
    peer.notify(M::NAME, params);
}

/// Sends at once. Returns the request's id and its answer, which need not be waited for.
pub fn request<M: Method<Params: Serialize, Result: DeserializeOwned>>(
    peer: &Peer,
    params: M::Params,
) -> (u64, impl Future<Output = Result<M::Result, rpc::Error>> + Send + use<M>) {
    peer.request(M::NAME, params)
}

pub fn update(peer: &Peer, session_id: &str, update: acp::SessionUpdate) {
    notification::<methods::Update>(peer, acp::SessionNotification::new(session_id.to_owned(), update));
}

/// Tells an ACP client that a request which it was sent needs no answer any more.
pub fn cancel_request(peer: &Peer, request_id: u64) {
    let request_id = acp::RequestId::Number(request_id.cast_signed());
    peer.notify("$/cancel_request", acp::CancelRequestNotification::new(request_id));
}
