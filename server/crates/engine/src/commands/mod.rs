//! Runs commands for a thread: under which protection, as tasks, in Python, and as the project's check.

pub(crate) mod check;
pub(crate) mod quote;
pub(crate) mod repl;
pub(crate) mod search_path;
pub(crate) mod spec;
pub(crate) mod tasks;
