//! Decides what the sandbox lets a command reach. The `process` crate enforces it.

pub(crate) mod bounds;
mod caches;
pub(crate) mod consent;
mod needs;
