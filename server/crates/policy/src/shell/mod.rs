//! Reads shell command lines: what they run, and what they plainly set out to do.

pub mod candidates;
pub(crate) mod effects;
pub(crate) mod exit_code;
pub mod plain;
pub(crate) mod prefix;
pub(crate) mod read_only;
pub(crate) mod windows;

pub use self::read_only::plain_commands;
