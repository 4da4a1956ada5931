//! Combines the user's settings file, a project's, the user's trust and the flags into one immutable `Config`.

mod commands;
mod config;
mod files;
pub mod folders;
mod loader;
mod mcp;
mod models;
mod run;
#[cfg(test)]
mod schema;
mod tool_names;

pub use commands::Hook;
pub use config::{Config, Notify, Project};
pub use loader::{ConfigLoader, Overrides, ProviderTable};
pub use mcp::McpEntry;
pub use models::{Dollars, EditTool, Provider, variable};
pub use run::{Run, ToolPattern};
pub use tool_names::{ToolNames, UnknownTool};
