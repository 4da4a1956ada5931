//! What single editors need beyond the specification.

pub mod helix;
pub mod neovim;
pub mod notes;
