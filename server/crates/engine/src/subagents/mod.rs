//! A thread's subagents: giving them tasks, listing them, and getting their reports.

mod assign;
mod error;
mod roster;

pub(crate) use self::assign::{Assignment, assign, may_delegate};
pub use self::error::SubagentError;
pub use self::roster::Subagent;
pub(crate) use self::roster::{await_report, credit_edits, list, lost, running};
