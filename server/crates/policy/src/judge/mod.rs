//! Turns an `Access` into a `Verdict`, with one module for each kind of access.

pub(crate) mod command;
pub(crate) mod file;
pub(crate) mod input;
pub(crate) mod service;
