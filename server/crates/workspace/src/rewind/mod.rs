//! Takes the agent's work since a turn out of the files, and leaves the user's in them.

pub(crate) mod plan;
pub(crate) mod trail;
pub(crate) mod turn_changes;
