//! All that changes files: the agent's edits, the user's decisions, saves, and the recovery after a kill.
//!
//! Edits, decisions and rewinds go through one `Transaction`. `attribution` records the changes that a
//! command or a formatter has made by itself.

pub(crate) mod attribution;
pub(crate) mod client;
pub(crate) mod decisions;
pub(crate) mod edit;
pub(crate) mod formatter;
pub(crate) mod late;
pub(crate) mod operation;
pub(crate) mod plan;
pub(crate) mod recovery;
pub(crate) mod saving;
pub(crate) mod transaction;
