//! Starts the shell that runs a command.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use crate::spawner::{Input, ShellCommand};
use crate::system::shells::invocation::{COMMAND_VARIABLE, powershell_arguments};
use crate::system::shells::on_unix::{is_for_powershell, sh_script, words_for_wrapper};
use crate::system::unix::role;

/// A script for a terminal's leader. As with bash, a job of its own keeps what the program leaves running from being hung up on.
const AS_A_JOB: &str = r#"set -m; "$@"; exit $?"#;

pub(crate) fn start(command: &ShellCommand) -> io::Result<Child> {
    if is_for_powershell(command)? {
        return start_powershell(command);
    } else if command.input == Input::Terminal {
        let mut shell = program(command, "/bin/sh")?;
        return spawn(command, shell.args(["-c", &sh_script(true)]).env(COMMAND_VARIABLE, &command.line));
    }
    let start =
        |shell: &Path, name| spawn(command, program(command, shell)?.arg0(name).args(["-c", &command.line]));
    match find(command, "bash").find_map(|bash| start(&bash, "bash").ok()) {
        Some(shell) => Ok(shell),
        None => start(Path::new("/bin/sh"), "sh"),
    }
}

fn find_powershell(command: &ShellCommand) -> io::Result<PathBuf> {
    let missing = || {
        io::Error::other("`pwsh` is not on PATH. Install PowerShell, or choose another shell in the settings")
    };
    find(command, "pwsh").next().ok_or_else(missing)
}

fn start_powershell(command: &ShellCommand) -> io::Result<Child> {
    let pwsh = find_powershell(command)?;
    let mut shell = if command.input == Input::Terminal {
        let mut leader = program(command, "/bin/sh")?;
        leader.args(["-c", AS_A_JOB, "sh"]).arg(pwsh);
        leader
    } else {
        program(command, pwsh)?
    };
    spawn(command, shell.args(powershell_arguments()).env(COMMAND_VARIABLE, &command.line))
}

/// Each program of this name on the command's PATH. `Command` could look it up too, but for a changed PATH it would then fork,
/// which is much slower. Relative folders are left out, since they may lead into the workspace.
fn find(command: &ShellCommand, name: &'static str) -> impl Iterator<Item = PathBuf> {
    let path = command.variables.iter().rfind(|(name, _)| name == "PATH").map(|(_, path)| path.into());
    let path = path.or_else(|| std::env::var_os("PATH")).unwrap_or_default();
    let absolute = std::env::join_paths(std::env::split_paths(&path).filter(|folder| folder.is_absolute()));
    which::which_in_global(name, absolute.ok()).into_iter().flatten().filter(|file| file.is_absolute())
}

/// `wrapper` is a program and its arguments, which run the words that follow them somewhere else.
pub(super) fn start_in_wrapper(command: &ShellCommand, wrapper: &[String]) -> io::Result<Child> {
    let (name, arguments) = wrapper.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut wrapper = program(command, name)?;
    wrapper.args(arguments).args(words_for_wrapper(command)?);
    spawn(command, &mut wrapper).map_err(|error| io::Error::other(format!("the wrapper `{name}`: {error}")))
}

/// `launcher` takes `options`, and becomes the program that follows them, as `sandbox-exec` does.
#[cfg(any(target_os = "macos", test))]
pub(crate) fn start_through(
    command: &ShellCommand,
    launcher: &str,
    options: &[impl AsRef<OsStr>],
) -> io::Result<Child> {
    let leads_terminal = command.input == Input::Terminal;
    let mut shell = program(command, launcher)?;
    shell.args(options).args(["/bin/sh", "-c"]).env(COMMAND_VARIABLE, &command.line);
    if is_for_powershell(command)? {
        let script = if leads_terminal { AS_A_JOB } else { r#"exec "$@""# };
        shell.args([script, "sh"]).arg(find_powershell(command)?).args(powershell_arguments());
    } else {
        shell.arg(sh_script(leads_terminal));
    }
    spawn(command, &mut shell).map_err(|error| io::Error::other(format!("{launcher}: {error}")))
}

/// Prepares a program to run in a process group of its own. If the command has a terminal, the program leads it.
fn program(command: &ShellCommand, name: impl AsRef<OsStr>) -> io::Result<Command> {
    if command.input == Input::Terminal {
        let mut helper = role::command(role::TAKE_TERMINAL)?;
        helper.arg(name);
        return Ok(helper);
    }
    let mut program = Command::new(name);
    program.process_group(0);
    Ok(program)
}

fn spawn(command: &ShellCommand, program: &mut Command) -> io::Result<Child> {
    let errors = match &command.errors {
        Some(path) => File::create(path)?.into(),
        None => Stdio::from(io::stdout()),
    };
    program.envs(command.variables.iter().cloned()).current_dir(&command.folder).stderr(errors).spawn()
}

/// Makes stdin this process's controlling terminal, and becomes the program that its arguments name.
pub(super) fn take_terminal() -> io::Result<()> {
    rustix::process::setsid()?;
    rustix::process::ioctl_tiocsctty(io::stdin())?;
    let mut words = std::env::args_os().skip(2);
    Err(Command::new(words.next().unwrap_or_default()).args(words).exec())
}
