//! Writing to a terminal or a pipe, and ending the process.

use std::io::Write;

use pillion_doors::exit::Exit;
use pillion_doors::render::json::json_line;
use pillion_text::plain_text;

/// Text from models and files must not drive the terminal, and a closed pipe is no crash.
pub fn out(text: &str) {
    write(std::io::stdout(), &plain_text(text));
}

pub fn out_json(value: &serde_json::Value) {
    out_as_is(&json_line(value));
}

/// For text that has been made harmless already.
pub fn out_as_is(text: &str) {
    write(std::io::stdout(), text);
}

pub fn err(text: &str) {
    write(std::io::stderr(), &plain_text(text));
}

fn write(mut stream: impl Write, text: &str) {
    let _ = stream.write_all(text.as_bytes()).and_then(|()| stream.flush());
}

pub fn fail(exit: Exit, message: impl std::fmt::Display) -> Exit {
    err(&format!("pillion: {message}\n"));
    exit
}
