//! The stored sessions, and all that can be done with one without opening it.

mod archive;
mod fork;
pub(crate) mod timeline;

pub use pillion_store::record::Entry;
pub use pillion_store::{Lease, Log, Match, Summary};

pub(crate) use self::archive::OpenSession;
pub use self::archive::{History, MOST_MATCHES};
pub use self::fork::subagents_in;
