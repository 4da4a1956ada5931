//! A thread's subagents: giving them tasks, listing them, and getting their reports.

mod assign;
mod error;
mod reader_prompt;
mod role_model;
mod roster;

pub(crate) use self::assign::{Assignment, assign, may_delegate};
pub use self::error::SubagentError;
pub(crate) use self::reader_prompt::reader_prompt;
pub use self::roster::Subagent;
pub(crate) use self::roster::{await_report, credit_edits, list, lost, running};
