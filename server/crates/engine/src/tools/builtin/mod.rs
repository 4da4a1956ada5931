//! One module for each built-in tool. `registry` lists them.

pub(super) mod agent;
pub(super) mod ask;
pub(super) mod diagnostics;
pub(super) mod edit;
pub(super) mod fetch;
pub(super) mod grep;
pub(super) mod list;
pub(super) mod mcp;
pub(super) mod memory;
pub(super) mod patch;
pub(super) mod plan;
pub(super) mod read;
pub(super) mod repl;
pub(super) mod shell;
pub(super) mod skill;
pub(super) mod symbols;
pub(super) mod task;
pub(super) mod todo;
pub(super) mod write;
