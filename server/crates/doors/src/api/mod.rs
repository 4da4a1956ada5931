//! What the LSP door and the ACP door both serve: ACP's `session/*` methods, the `_pillion/*` methods, and the
//! relay that turns a session's events into updates. The messages' types are in `pillion_protocol::wire`.

mod cancellation;
mod documents;
mod door;
pub mod error;
mod extensions;
pub mod folders;
mod options;
pub mod page;
pub mod relay;
mod routes;
pub mod send;
mod session;
pub mod to_wire;
pub mod updates;

pub use self::door::ApiDoor;
pub use self::error::Error;
pub use self::routes::{capabilities, handle};
pub use self::session::prompt::prompt_with_request_id;
