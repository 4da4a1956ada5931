//! The engine. A `Hub` opens the sessions for a client. A door attaches to a `Session`, sends it commands, and gets its events.
//! Nothing here knows LSP or ACP.
//!
//! Each of these modules uses only those after it: `hub`, `open_sessions`, `session`, `turn`, `tools`, `subagents`, `briefing`,
//! `commands`, `review`, `thread`, `shared`, `client` and `services`.

mod briefing;
mod client;
mod commands;
mod hub;
mod ids;
mod open_sessions;
mod prompt;
mod review;
mod services;
mod session;
mod shared;
mod subagents;
mod thread;
mod tools;
mod trials;
mod turn;
mod wording;
mod written_calls;

pub use client::{Client, ClientKind};
pub use hub::Hub;
pub use ids::new_id;
use ids::random_id;
pub use review::changes::PastChanges;
pub use services::models::{
    Attempt, ChatGpt, KeyFile, KeySource, Model, Models, SignOut, ToolUse, Unusable, catalog_name,
};

pub use services::{Error, Services, history, images, library, mcp};
pub use session::{
    ClientCommand, Command, Expansion, PastTurn, RewindPreview, Session, SessionError, SetMcpServers,
    Subscriber, Unwatched, replay,
};
pub use shared::sandbox::Protection;
pub use subagents::Subagent;
pub use tools::tool_names;
pub use turn::{Place, SPECIAL_MENTIONS, mention_of};
