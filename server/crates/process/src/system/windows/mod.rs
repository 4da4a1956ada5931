//! Windows: each command runs in a job object, with pipes or a pseudo-console. There is no sandbox.

#![allow(unsafe_code, reason = "the standard library has no job objects, consoles or access lists")]

pub mod background;
mod busy;
mod calls;
pub mod desktop;
mod job;
mod listeners;
pub mod local_socket;
mod network_disk;
pub(super) mod owned_files;
mod process_exit;
pub(super) mod role;
mod spawner;
pub mod terminal;
mod user;

use std::os::windows::process::CommandExt;
use std::process::{Command, ExitCode};

use pillion_protocol::ShellKind;

pub use self::busy::while_busy;
pub(crate) use self::listeners::listening_sockets;
pub use self::network_disk::is_on_network;
pub use self::process_exit::process_exit;
pub(super) use self::spawner::WindowsSpawner as SystemSpawner;
use super::shells::Shell;
use crate::environment::Environment;

/// The variable that names the user's home. Only Git Bash sets `HOME`.
pub const HOME_VARIABLE: &str = "USERPROFILE";

/// The shell that commands run in unless the user has chosen one.
pub fn default_shell(environment: &Environment) -> ShellKind {
    Shell::default_on_windows(environment)
}

/// Runs a line that the user wrote in cmd, with no job.
pub fn shell(line: &str) -> Command {
    let mut shell = Command::new(desktop::system_folder().join("cmd.exe"));
    shell.args(["/d", "/s", "/c"]).raw_arg(format!("\"{line}\""));
    // Otherwise `code` would mean a `code.bat` in the working folder.
    shell.env("NoDefaultCurrentDirectoryInExePath", "1");
    shell
}

/// There is no cure, since only Linux has such namespaces.
pub fn cure_for_refused_namespaces() -> Option<String> {
    None
}

/// Every Pillion calls this first, whether it is a helper or not. None if `name` is no role of this system's.
pub(super) fn run_helper(name: &str) -> Option<ExitCode> {
    terminal::keep_streams_from_children();
    (name == role::DETACH).then(background::detach)
}
