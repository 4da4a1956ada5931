//! The tools that the model sees. Each is its own arguments, says what it would touch, and knows nothing of modes
//! or approvals. They are in `builtin`.

mod awaited_command;
mod builtin;
mod context;
mod editing;
mod error;
mod faults;
mod json_schema;
pub(crate) mod lenient;
mod missing;
mod offer;
mod order;
mod outcome;
mod parse;
mod reading;
mod registry;
mod sandbox_hints;
mod searching;
mod shell_patch;
mod task_report;
mod tool;

pub(crate) use self::awaited_command::{waiting_call, waiting_card};
pub(crate) use self::builtin::mcp::effect_of;
pub(crate) use self::builtin::todo::plan_of;
pub(crate) use self::context::ToolContext;
pub(crate) use self::editing::located::LocatedEdit;
pub(crate) use self::editing::notebooks::text_as_read;
pub(crate) use self::error::ToolError;
pub(crate) use self::offer::{is_essential, offered, with_mcp_tools};
pub(crate) use self::order::{EditedFiles, may_use_disk, only_reads, run_together};
pub(crate) use self::outcome::{outcome, stored_diffs};
pub(crate) use self::parse::{Parsed, parse};
pub(crate) use self::reading::lines_shown;
pub use self::registry::tool_names;
pub(crate) use self::searching::did_you_mean;
pub(crate) use self::tool::{BuiltIn, Changes, Output, Tool};
