//! The engine. A door gives a `Session` commands and gets `Event`s; nothing here knows LSP or ACP.

mod announcer;
mod engine;
mod event;
mod gate;
mod hooks;
mod ids;
pub mod images;
pub mod library;
pub mod mcp;
mod models;
pub mod past;
mod prompt;
mod records;
mod session;
mod tools;
mod usage;
mod web;
mod wording;

pub use engine::{Engine, Error};
pub use event::{CallKind, Card, Ending, Event, Frontend, Outcome, Unwatched};
use ids::random_id;
pub use models::{
    Attempt, ChatGpt, KeyFile, KeySource, Model, Models, SignOut, ToolUse, Unusable, catalog_name,
};
pub use pillion_protocol::Mode;
pub use pillion_store::record::{CallStatus, ChangedFile, FileChange as ChangeKind, Standing, TurnStatus};
pub use pillion_workspace::Diff;
pub use session::{
    Answer, Approval, Goal, InlineEdit, Mention, Origin, PastChanges, PastTurn, Place, Prompt, Protection,
    Question, Queued, RewindPreview, RewindScope, RewindTo, SPECIAL_MENTIONS, Session, Subagent, mention_of,
};
pub use tools::tool_names;
pub use tools::{PlanStatus, PlanStep};
pub use usage::{Meter, Totals, dollars, tokens};
