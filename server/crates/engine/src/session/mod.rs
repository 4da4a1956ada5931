//! A session as a door sees it: commands in, events out, and questions about how it stands.

mod commands;
mod custom_prompts;
mod error;
mod handle;
mod idle;
mod replay;
mod rewind;

pub use self::commands::{Command, SetMcpServers};
pub use self::error::SessionError;
pub use self::handle::{Session, Subscriber, Unwatched};
pub(crate) use self::idle::ReadySessions;
pub use self::replay::replay;
pub use self::rewind::{PastTurn, RewindPreview};
