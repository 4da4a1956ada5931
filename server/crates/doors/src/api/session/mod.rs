//! The handlers of ACP's `session/*` methods.

mod chat;
pub mod config;
mod content;
pub mod lifecycle;
pub mod list;
mod mcp_login;
mod opening;
pub mod prompt;
