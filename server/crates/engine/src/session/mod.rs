//! A session as a door sees it: commands in, events out, and questions about how it stands.

mod attendance;
mod commands;
mod custom_prompts;
mod error;
mod handle;
mod idle;
mod life;
mod replay;
mod review_request;
mod rewind;
mod standing;

pub use self::commands::{ClientCommand, Command, SetMcpServers};
pub use self::custom_prompts::Expansion;
pub use self::error::SessionError;
pub use self::handle::Session;
pub(crate) use self::idle::ReadySessions;
pub(crate) use self::life::Stop;
pub use self::life::{Subscriber, Unwatched};
pub use self::replay::replay;
pub use self::rewind::{PastTurn, RewindPreview};
