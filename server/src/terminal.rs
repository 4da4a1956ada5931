//! Writes to a terminal or a pipe.

use pillion_doors::exit::Exit;
use pillion_doors::render::json::json_line;
use pillion_text::plain_text;

use crate::caller::Caller;

/// Leaves out control characters, since text from models and files must not drive the terminal.
pub fn out(text: &str) {
    out_as_is(&plain_text(text));
}

pub fn out_json(value: &impl serde::Serialize) {
    out_as_is(&json_line(value));
}

/// For text that has been made harmless already.
pub fn out_as_is(text: &str) {
    Caller::current().write_stdout(text);
}

pub fn err(text: &str) {
    Caller::current().write_stderr(&plain_text(text));
}

/// Prints each on a line of stderr.
pub fn warn(warnings: impl IntoIterator<Item = impl std::fmt::Display>) {
    for warning in warnings {
        err(&format!("{warning}\n"));
    }
}

pub fn fail(exit: Exit, message: impl std::fmt::Display) -> Exit {
    err(&format!("pillion: {message}\n"));
    exit
}
