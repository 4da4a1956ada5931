//! Starts the shell that runs a command, behind whatever guards it.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use super::Role;
use crate::launch::{Guard, Order};
use crate::sandbox::system::under_landlock;

/// Holds the command. As an argument it would make `pkill -f` match what stands in front of the shell.
const COMMAND_VARIABLE: &str = "PILLION_COMMAND";

/// For `sh`: runs the command in bash, or in sh if there is none.
fn script(leads_terminal: bool) -> String {
    let run = match leads_terminal {
        // In a job of its own, what it leaves running is not hung up on when the terminal's leader ends.
        true => r#"set -m; if command -v bash >/dev/null; then bash -c "$1"; else sh -c "$1"; fi; exit $?"#,
        false => r#"command -v bash >/dev/null && exec bash -c "$1"; exec sh -c "$1""#,
    };
    format!(r#"set -- "${COMMAND_VARIABLE}"; unset {COMMAND_VARIABLE}; {run}"#)
}

pub(super) fn start(order: &Order) -> io::Result<Child> {
    let plain = || {
        if order.in_terminal {
            return spawn(
                order,
                program(order, "/bin/sh")?
                    .args(["-c", &script(order.in_terminal)])
                    .env(COMMAND_VARIABLE, &order.command),
            );
        }
        let start =
            |shell: &Path, name| spawn(order, program(order, shell)?.arg0(name).args(["-c", &order.command]));
        // A program that is looked up in a changed PATH is started by a fork, which is much slower.
        let path = order.variables.iter().rfind(|(name, _)| name == "PATH").map(|(_, path)| path.into());
        let path = path.or_else(|| std::env::var_os("PATH")).unwrap_or_default();
        let mut found = std::env::split_paths(&path)
            .map(|folder| folder.join("bash"))
            .filter(|bash| bash.is_absolute() && bash.is_file());
        found.find_map(|bash| start(&bash, "bash").ok()).map_or_else(|| start(Path::new("/bin/sh"), "sh"), Ok)
    };
    match &order.guard {
        // In the full sandbox, the supervisor has confined itself.
        Guard::None | Guard::Namespaces { .. } => plain(),
        Guard::Landlock { layout, temporary, network } => under_landlock(layout, temporary, network, plain),
        Guard::Wrapper(words) => {
            let (name, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
            // A container does not inherit them.
            let command = (COMMAND_VARIABLE.to_owned(), order.command.clone());
            let variables =
                order.variables.iter().chain([&command]).map(|(name, value)| format!("{name}={value}"));
            let mut wrapper = program(order, name)?;
            wrapper.args(arguments).arg("env").args(variables).args(["sh", "-c", &script(false)]);
            spawn(order, &mut wrapper)
                .map_err(|error| io::Error::other(format!("the wrapper `{name}`: {error}")))
        }
    }
}

/// In a process group of its own, and with a terminal, as the leader of that.
fn program(order: &Order, name: impl AsRef<OsStr>) -> io::Result<Command> {
    let mut command = if order.in_terminal { Role::TakeTerminal.command()? } else { Command::new(&name) };
    match order.in_terminal {
        true => command.arg(name),
        false => command.process_group(0),
    };
    Ok(command)
}

fn spawn(order: &Order, command: &mut Command) -> io::Result<Child> {
    let errors = match &order.errors {
        Some(path) => File::create(path)?.into(),
        None => Stdio::from(io::stdout()),
    };
    command.envs(order.variables.iter().cloned()).current_dir(&order.folder).stderr(errors).spawn()
}

/// Makes stdin this process's controlling terminal, and becomes the program that its arguments name.
pub(super) fn take_terminal() -> io::Result<()> {
    rustix::process::setsid()?;
    rustix::process::ioctl_tiocsctty(io::stdin())?;
    let mut words = std::env::args_os().skip(2);
    Err(Command::new(words.next().unwrap_or_default()).args(words).exec())
}
