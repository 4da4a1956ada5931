//! The words that start a shell on Unix. A wrapper leads to some Unix even from Windows.

use std::io;

use pillion_protocol::ShellKind;

use super::invocation::{COMMAND_VARIABLE, powershell_arguments};
use crate::spawner::ShellCommand;

/// A script for `sh` that runs the command in bash, or in sh if there is none. The command is in a variable, since as an
/// argument it would make `pkill -f` match what stands in front of the shell.
pub(crate) fn sh_script(leads_terminal: bool) -> String {
    let run = match leads_terminal {
        // In a job of its own, what it leaves running is not hung up on when the terminal's leader ends.
        true => r#"set -m; if command -v bash >/dev/null; then bash -c "$1"; else sh -c "$1"; fi; exit $?"#,
        false => r#"command -v bash >/dev/null && exec bash -c "$1"; exec sh -c "$1""#,
    };
    format!(r#"set -- "${COMMAND_VARIABLE}"; unset {COMMAND_VARIABLE}; {run}"#)
}

pub(crate) fn is_for_powershell(command: &ShellCommand) -> io::Result<bool> {
    match command.shell.unwrap_or_default() {
        ShellKind::Bash => Ok(false),
        ShellKind::PowerShell => Ok(true),
        ShellKind::Cmd => Err(io::Error::other("only Windows has cmd. Choose another shell in the settings")),
    }
}

/// The words that follow a wrapper's own. A container inherits no variables, so they are passed as arguments of `env`.
pub(crate) fn words_for_wrapper(command: &ShellCommand) -> io::Result<Vec<String>> {
    let line = (COMMAND_VARIABLE.to_owned(), command.line.clone());
    let mut words = vec!["env".to_owned()];
    words.extend(command.variables.iter().chain([&line]).map(|(name, value)| format!("{name}={value}")));
    if is_for_powershell(command)? {
        words.push("pwsh".to_owned());
        words.extend(powershell_arguments());
    } else {
        words.extend(["sh".to_owned(), "-c".to_owned(), sh_script(false)]);
    }
    Ok(words)
}
