//! Runs a program of the desktop, with no input and no output.

use std::ffi::OsStr;
use std::process::{Command, Stdio};

use crate::environment::Environment;

pub(crate) fn quiet(program: impl AsRef<OsStr>, arguments: &[&str], inherited: &Environment) -> Command {
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command.env_clear().envs(inherited.iter());
    command
}
