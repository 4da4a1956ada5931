//! What the policy needs to know of the git repository around a workspace.

pub(crate) mod repository;
pub(crate) mod settings;
