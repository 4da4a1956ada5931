//! The roles in which Pillion starts its own binary as a helper process.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

/// Supervises a shell command outside any sandbox.
pub(super) const SUPERVISE_COMMAND: &str = "__supervise";
/// Supervises a program that Pillion talks to.
pub(super) const SUPERVISE_PROGRAM: &str = "__program";
/// Starts a Pillion that is nobody's child.
pub(super) const DETACH: &str = "__detach";
/// Takes a terminal as its controlling one, and becomes the shell.
pub(super) const TAKE_TERMINAL: &str = "__terminal";

/// The command that starts a helper in this role.
pub(crate) fn command(role: &str) -> io::Result<Command> {
    // Where the system has this link, it still works after an upgrade has replaced the file.
    let link = Path::new("/proc/self/exe");
    let mut command = Command::new(if link.is_symlink() { link.into() } else { std::env::current_exe()? });
    command.arg0("pillion").arg(role);
    Ok(command)
}

/// The command that starts a helper which the user's Ctrl-C does not reach. It has no variables, and holds no folder.
pub(crate) fn command_apart(role: &str) -> io::Result<Command> {
    let mut command = command(role)?;
    command.env_clear().current_dir("/").process_group(0);
    Ok(command)
}

/// How a helper ends. Its error goes to stdout, and so becomes the output of the command that it was for.
pub(crate) fn exit_code(result: io::Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    println!("Cannot start the command: {error}");
    ExitCode::FAILURE
}
