//! Writing to a terminal or a pipe, and ending the process.

use std::io::Write;
use std::process::ExitCode;

use pillion_process::plain_text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    Unavailable = 75,
    Cancelled = 130,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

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

/// JSON may hold these as they are, but a terminal acts on some, and some readers end a line at others.
pub fn json_line(value: &serde_json::Value) -> String {
    let mut line = String::new();
    for character in value.to_string().chars() {
        match character {
            '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' => {
                line += &format!("\\u{:04x}", u32::from(character))
            }
            _ => line.push(character),
        }
    }
    line + "\n"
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
