//! MCP servers as the engine uses them. Sessions that name the same server share it, and it ends with the last
//! of them.

mod config;
mod pool;
mod refusal;
mod schema;

pub use pillion_mcp::{Health, Login, Logins, Server, Transport};

pub use self::config::{Wanted, configured_servers};
pub use self::pool::{Connected, McpError, McpPool, login_url};
pub(crate) use self::refusal::blamed_tools;
pub(crate) use self::schema::plain_schema;
