//! Turns the engine's data into words for people and JSON for scripts. Nothing here prints, and no code reads
//! these words back.

pub mod annotations;
pub mod changed_files;
pub mod diffs;
pub mod export;
pub mod json;
pub mod mcp;
pub mod rewind;
pub mod sessions;
pub mod transcript;
pub mod usage;
pub mod wording;
