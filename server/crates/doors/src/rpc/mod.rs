//! JSON-RPC for both protocols, on any reader and writer. One loop takes the client's messages strictly in
//! order and survives bad ones, and one writer sends all output in order.

mod error;
mod framing;
mod message;
mod outbox;
mod peer;
mod serving;
pub mod surrogates;

pub use self::error::{Error, Outcome, params, result};
pub use self::framing::Framing;
pub(crate) use self::message::{Call, Incoming, Response};
pub use self::peer::Peer;
pub use self::serving::{Handler, serve};
