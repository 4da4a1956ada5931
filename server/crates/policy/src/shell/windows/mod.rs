//! Reads the lines of PowerShell and cmd. As for bash, a strict reader serves allow rules, and a lenient one serves
//! deny and ask rules. Neither depends on the system that Pillion runs on.

pub(crate) mod built_ins;
mod cmd;
pub(crate) mod nested;
pub(crate) mod plain;
mod powershell;
pub(crate) mod read_only;
mod steps;

use pillion_protocol::ShellKind;

pub(crate) use self::steps::{Step, Steps};

/// All that a line of PowerShell or cmd might run. `None` for bash, which has a reader of its own.
pub(crate) fn steps(shell: ShellKind, line: &str) -> Option<Steps> {
    match shell {
        ShellKind::Bash => None,
        ShellKind::PowerShell => Some(powershell::read(line)),
        ShellKind::Cmd => Some(cmd::read(line)),
    }
}
