//! The handlers of ACP's `session/*` methods.

pub mod config;
mod content;
pub mod lifecycle;
pub mod list;
mod mcp_login;
mod opening;
pub mod prompt;
