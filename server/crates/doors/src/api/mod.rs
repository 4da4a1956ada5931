//! What the LSP door and the ACP door both serve: ACP's `session/*` methods, the `_pillion/*` methods, and the
//! relay that turns a session's events into updates.

mod cancellation;
mod door;
pub mod error;
mod extensions;
pub mod folders;
mod options;
pub mod page;
pub mod relay;
mod session;
pub mod updates;

pub use self::door::ApiDoor;
pub use self::session::{capabilities, handle};
