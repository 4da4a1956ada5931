//! Stores what happens to a session's files: the steps, the review, and the bytes that commands could destroy.

mod ledger;
mod recovery;
pub(crate) mod stored;

pub(crate) use self::ledger::{FileRecords, OpenLedger, Presence};
pub use self::recovery::Recovery;
