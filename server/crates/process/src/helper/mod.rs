//! The processes that Pillion starts beside a command. Each is the `pillion` binary in another role.

mod holder;
mod janitor;
mod shell;
mod supervisor;

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode, Stdio};

use tokio::net::UnixStream;
use tokio::process::Child;

pub(crate) use self::supervisor::Report;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Supervise,
    SuperviseProgram,
    SuperviseInSandbox,
    Hold,
    Janitor,
    TakeTerminal,
}

impl Role {
    const ALL: [Self; 6] = [
        Self::Supervise,
        Self::SuperviseProgram,
        Self::SuperviseInSandbox,
        Self::Hold,
        Self::Janitor,
        Self::TakeTerminal,
    ];

    pub fn argument(self) -> &'static str {
        match self {
            Self::Supervise => "__supervise",
            Self::SuperviseProgram => "__program",
            Self::SuperviseInSandbox => "__sandbox",
            Self::Hold => "__hold",
            Self::Janitor => "__janitor",
            Self::TakeTerminal => "__terminal",
        }
    }

    pub fn command(self) -> io::Result<Command> {
        // This link still works after an upgrade has replaced the file.
        let program =
            if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
        let mut command = Command::new(program);
        command.arg0("pillion").arg(self.argument());
        Ok(command)
    }

    /// Also returns Pillion's end of its control socket, on which it is sent `files` first.
    pub fn start(
        self,
        files: &[impl AsFd],
        withheld: &[String],
        [stdin, stdout]: [Stdio; 2],
    ) -> io::Result<(Child, UnixStream)> {
        let (control, their_control) = std::os::unix::net::UnixStream::pair()?;
        if !files.is_empty() {
            crate::descriptors::send(&control, files)?;
        }
        let mut command = tokio::process::Command::from(self.command()?);
        for name in withheld {
            command.env_remove(name);
        }
        let child = command.stdin(stdin).stdout(stdout).stderr(OwnedFd::from(their_control)).spawn()?;
        control.set_nonblocking(true)?;
        Ok((child, UnixStream::from_std(control)?))
    }
}

/// Plays the role that the first argument names, if it names one.
pub fn run() -> Option<ExitCode> {
    let first = std::env::args_os().nth(1)?;
    let role = Role::ALL.into_iter().find(|role| first == role.argument())?;
    let played = match role {
        Role::Supervise => supervisor::supervise(),
        Role::SuperviseProgram => supervisor::supervise_program(),
        Role::TakeTerminal => shell::take_terminal(),
        Role::Janitor => janitor::remove_folders_at_end(),
        Role::SuperviseInSandbox => supervisor::supervise_in_sandbox(),
        Role::Hold => holder::hold(),
    };
    let Err(error) = played else { return Some(ExitCode::SUCCESS) };
    match role {
        Role::Hold => eprintln!("{error}"),
        _ => println!("Cannot start the command: {error}"),
    }
    Some(ExitCode::FAILURE)
}

/// Or a write to a command that has closed its input would wait for a helper to read it.
pub(crate) fn let_go_of_input() -> io::Result<()> {
    Ok(rustix::stdio::dup2_stdin(std::fs::File::open("/dev/null")?)?)
}
