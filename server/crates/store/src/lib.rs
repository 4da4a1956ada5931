//! Session history in one SQLite file. Only this crate knows SQL.
//!
//! One thread owns the connection and runs jobs in the order that they were asked for. A method
//! queues its job when called, so a write whose future is dropped still happens.

mod columns;
mod contents;
mod error;
mod files;
mod intents;
mod lease;
mod open;
pub mod record;
mod search;
mod sessions;
mod standings;
mod store;
mod trees;
mod upkeep;

pub use contents::{StoredContent, WatchUpdate, WatchedFile};
pub use error::Error;
pub use files::{FileWrite, StoredStep};
pub use intents::Intent;
pub use lease::Lease;
pub use search::Match;
pub use sessions::{Log, Mark, Page, Summary};
pub use standings::{Standing, StandingChange};
pub use store::Store;
pub use trees::{NewTree, TreeEntry, TreeLog};
