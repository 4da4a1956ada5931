//! Combines the user's settings file, a project's, the user's trust, and a client's flags and environment into one
//! immutable `Config`.

mod commands;
mod config;
mod error;
mod files;
pub mod folders;
mod lent_keys;
mod loader;
mod mcp;
mod models;
mod provider;
mod run;
#[cfg(test)]
mod schema;
mod tables;
#[cfg(test)]
mod tests;
mod tool_names;

pub use commands::Hook;
pub use config::{Config, is_offline};
pub use error::{ConfigError, FileError};
pub use loader::{ConfigLoader, Overrides, ProviderTable};
pub use mcp::McpEntry;
pub use models::{Dollars, EditTool, InvalidValue};
pub use pillion_protocol::Project;
pub use provider::{Provider, ProviderError};
pub use run::{Run, ToolFilter, ToolPattern};
pub use tables::Notify;
pub use tool_names::{ToolNames, UnknownTool};
