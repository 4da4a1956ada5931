//! The client of MCP servers: keeps each one connected, and turns what it offers and answers into plain types.

mod config;
mod connection;
mod error;
mod handler;
mod health;
mod http;
mod keeper;
mod link;
mod login;
mod offer;
mod reply;
mod secrets;
mod server;
mod stdio;

pub use config::{Config, Transport};
pub use error::{LoginError, RequestError};
pub use health::Health;
pub use login::{Login, Logins};
pub use offer::{Argument, Offer, Prompt, Resource, Tool};
pub use reply::Reply;
pub use server::Server;

/// The most that one message from a server may hold.
const MESSAGE_BYTES: usize = 16 << 20;
