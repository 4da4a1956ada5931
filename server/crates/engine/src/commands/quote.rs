//! Puts a name into a line that Pillion writes for a shell.

use pillion_process::system::Shell;
use pillion_protocol::ShellKind;

/// The word as this shell reads it back. `None` if no quoting makes it safe there.
pub(crate) fn quote(shell: ShellKind, word: &str) -> Option<String> {
    match shell {
        ShellKind::Bash => shlex::try_quote(word).ok().map(String::from),
        ShellKind::PowerShell | ShellKind::Cmd => Shell::quote(shell, word),
    }
}
