//! Finds out what the agent's commands do to the files, and makes hunks and steps of that.
//!
//! Before a command, the workspace makes sure that it could bring back every file that is not ignored.
//! While the command runs, its `Witness` is told of each write, where the sandbox can see them. Afterwards
//! a scan compares the files, and gives each change its author.

mod displaced;
pub(crate) mod ignoring;
pub(crate) mod keeping;
mod moved_in;
mod rewrites;
mod scan;
pub(crate) mod scope;
mod tree;
mod version;
pub(crate) mod watcher;
pub(crate) mod witness;
mod writes;
