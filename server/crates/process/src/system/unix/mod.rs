//! What all Unix systems share: each command runs under a supervisor process, with pipes or a pseudo-terminal.

pub mod background;
pub(super) mod descriptors;
pub(super) mod helper;
pub mod local_socket;
pub(super) mod owned_files;
mod process_exit;
pub(super) mod role;
pub(super) mod server_name;
mod spawner;
mod streams;
pub(super) mod supervised;
pub mod terminal;

use std::process::Command;

use pillion_protocol::ShellKind;

pub use self::process_exit::process_exit;
pub(super) use self::spawner::UnixSpawner as SystemSpawner;
use crate::environment::Environment;

/// The variable that names the user's home.
pub const HOME_VARIABLE: &str = "HOME";

/// The shell that commands run in unless the user has chosen one.
pub fn default_shell(_: &Environment) -> ShellKind {
    ShellKind::Bash
}

/// Runs a line that the user wrote, with no supervisor.
pub fn shell(line: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", line, "sh"]);
    shell
}
