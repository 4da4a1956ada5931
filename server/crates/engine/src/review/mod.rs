//! What happens to the agent's changes: the user's decisions and comments, a `/review`, saves, changes from outside, and rewinds.
//!
//! The hunks themselves are in the workspace. These modules carry a change out there, and tell a thread's model.

pub(crate) mod changes;
pub(crate) mod command_changes;
pub(crate) mod comments;
pub(crate) mod comparison;
pub(crate) mod decisions;
pub(crate) mod failure;
pub(crate) mod findings;
pub(crate) mod handover;
pub(crate) mod outside;
pub(crate) mod saving;
